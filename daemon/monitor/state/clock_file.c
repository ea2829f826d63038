#include "daemon/monitor/state/clock_file.h"

#include "base/file.h"
#include "base/log.h"
#include "base/number.h"
#include "base/time/now.h"
#include "config/value/times.h"

#include <inttypes.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/timex.h>
#include <sys/vfs.h>
#include <unistd.h>

#define DIRECTORY "/var/lib/wgd"
#define FILE_MAX (8U << 20)

#define HOUR_MS (UINT64_C(3600) * 1000)
#define AHEAD_MS 60000
#define RESERVE_MS (6 * HOUR_MS)
#define STAMP_MAX_MS (UINT64_C(1) << 50)

#define DAY_S INT64_C(86400)
#define EARLIEST INT64_C(1767225600) /* 2026 begins. No true clock shows less to this program. */
/* A leap of more than a year ahead, or more than a day back, is doubted until it has stood for a
 * day. */
#define LEAP_AHEAD_S (366 * DAY_S)
#define DOUBT_NS ((uint64_t)DAY_S * NS_PER_S)

static int compare_times(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) -
	       (*(const int64_t *)a < *(const int64_t *)b);
}

static void sort_times(struct buffer *times)
{
	if (times->len)
		qsort(times->data, times->len / sizeof(int64_t), sizeof(int64_t), compare_times);
}

bool clock_file_has_passed(const struct clock_file *file, int64_t deadline)
{
	return deadline &&
	       bsearch(&deadline, buffer_text(&file->passed), file->passed.len / sizeof(deadline),
		       sizeof(deadline), compare_times);
}

static void write_file(struct clock_file *file, uint64_t stamp_ms)
{
	CLEANUP(buffer_fini) struct buffer text = {0};
	struct error error;

	buffer_printf(&text,
		      "wgd-clock=1\nstamp=%" PRIu64 "\nreserve=%" PRIu64 "\ntime=%" PRId64 "\n",
		      stamp_ms, MAX(file->reserve_ms, file->old_reserve_ms), file->time);
	BUFFER_FOREACH (const int64_t, deadline, &file->passed)
		buffer_printf(&text, "passed=%" PRId64 "\n", *deadline);
	if (text.failed || file_replace(file->path, text.data, text.len, 0600, &error) == 0 ||
	    file->has_warned)
		return;
	log_info("the time will not be remembered, in case the clock is lost: %s", error.text);
	file->has_warned = true;
}

/* A line that is damaged only says nothing. Returns the stamp. */
static uint64_t read_file(struct clock_file *file)
{
	CLEANUP(buffer_fini) struct buffer text = {0};
	uint64_t stamp_ms = 0, number;

	if (file_read(&text, NULL, file->path, FILE_MAX, &(struct error){0}) < 0)
		return 0;
	for (char *rest = text.data, *value; (value = strsep(&rest, "\n"));) {
		const char *key = strsep(&value, "=");

		if (!value || !number_parse(&number, value, STAMP_MAX_MS))
			continue;
		if (strcmp(key, "stamp") == 0)
			stamp_ms = number;
		else if (strcmp(key, "reserve") == 0)
			file->old_reserve_ms = number;
		else if (strcmp(key, "time") == 0)
			file->time = (int64_t)number;
		else if (strcmp(key, "passed") == 0)
			buffer_append(&file->passed, &(int64_t){(int64_t)number}, sizeof(int64_t));
	}
	sort_times(&file->passed);
	return stamp_ms;
}

/* On many routers /var is in memory, and only the configuration is on flash. */
static void choose_path(struct clock_file *file, const char *name, const char *config_path)
{
	const char *slash = config_path ? strrchr(config_path, '/') : NULL;
	struct statfs system;

	mkdir(DIRECTORY, 0700);
	if (!config_path || (statfs(DIRECTORY, &system) == 0 && system.f_type != TMPFS_MAGIC &&
			     eaccess(DIRECTORY, W_OK) == 0))
		snprintf(file->path, sizeof(file->path), DIRECTORY "/%s.clock", name);
	else
		snprintf(file->path, sizeof(file->path), "%.*s.%s.clock",
			 slash ? (int)(slash + 1 - config_path) : 0, config_path, name);
}

/* Returns whether the wall clock may be taken to show that a deadline has passed for good. */
static bool judge_clock(struct clock_file *file, const struct instant *now)
{
	const int64_t wall = now->wall.tv_sec;
	const bool was_behind = file->is_behind;

	file->is_behind = wall < MAX(file->time - DAY_S, EARLIEST);
	if (file->is_behind || (file->time && wall > file->time + LEAP_AHEAD_S))
		file->doubted_ns = MIN(file->doubted_ns, now->ns);
	else
		file->doubted_ns = TIME_NEVER;
	if (wall >= EARLIEST &&
	    (file->doubted_ns == TIME_NEVER || age_ns(file->doubted_ns, now) >= DOUBT_NS))
		file->time = wall;
	if (file->is_behind && !was_behind)
		log_warning("the clock says %s, but it was %s already; handshakes go on from there",
			    value_format_time(MAX(wall, 0)).text,
			    value_format_time(MAX(file->time, EARLIEST)).text);
	else if (was_behind && !file->is_behind)
		log_info("the clock is no longer behind");
	return file->time == wall;
}

/* Deadlines are kept one by one, so that a clock that was ahead spoils none that is set later.
 * Returns whether they have changed. */
static bool note_deadlines(struct clock_file *file, const struct config *config, int64_t wall)
{
	CLEANUP(buffer_fini) struct buffer passed = {0};

	for (size_t i = 0; i < 2 * config->peer_count; i++) {
		const int64_t deadline =
			i % 2 ? config->peers[i / 2].expires : config->peers[i / 2].invited_until;

		if ((deadline > 0 && deadline <= wall) || clock_file_has_passed(file, deadline))
			buffer_append(&passed, &deadline, sizeof(deadline));
	}
	sort_times(&passed);
	if (passed.failed ||
	    (passed.len == file->passed.len &&
	     memcmp(buffer_text(&passed), buffer_text(&file->passed), passed.len) == 0))
		return false;
	SWAP(passed, file->passed);
	return true;
}

/* Returns whether the file is to be written. */
static bool look(struct clock_file *file, const struct config *config, const struct instant *now)
{
	return note_deadlines(file, config, judge_clock(file, now) ? now->wall.tv_sec : 0);
}

void clock_file_follow(struct clock_file *file, uint64_t stamp_ms, const struct config *config)
{
	const struct instant now = instant_now();

	if (!*file->path)
		return;
	stamps_raise(&file->stamps, MIN(stamp_ms, STAMP_MAX_MS / 2), &now);
	stamp_ms = stamps_read_ms(&file->stamps, &now);

	const bool runs_out = stamp_ms + HOUR_MS > file->reserve_ms;

	if (runs_out)
		file->reserve_ms = stamp_ms + RESERVE_MS;
	if (look(file, config, &now) || runs_out)
		write_file(file, stamp_ms);
}

/* A clock that shows less than the file is surely wrong. One that shows less than the reserve is
 * most likely right, and timestamps from the future would shut out the next program with our key.
 */
void clock_file_open(struct clock_file *file, const char *name, const struct config *config)
{
	const struct instant now = instant_now();

	*file = (struct clock_file){.doubted_ns = TIME_NEVER};
	choose_path(file, name, config->path);

	const uint64_t stamp_ms = read_file(file);

	const bool was_ahead = stamp_ms > (uint64_t)file->time * 1000 + AHEAD_MS;

	clock_file_follow(file,
			  was_ahead || stamps_read_ms(&file->stamps, &now) < stamp_ms
				  ? file->old_reserve_ms
				  : 0,
			  config);
}

bool clock_file_take_reserve(struct clock_file *file, const struct config *config)
{
	const int state = adjtimex(&(struct timex){0});

	if (clock_file_floor_ms(file) >= file->old_reserve_ms ||
	    (state >= 0 && state != TIME_ERROR))
		return false;
	clock_file_follow(file, file->old_reserve_ms, config);
	return true;
}

uint64_t clock_file_floor_ms(struct clock_file *file)
{
	const struct instant now = instant_now();

	return stamps_read_ms(&file->stamps, &now);
}

void clock_file_close(struct clock_file *file, const struct config *config)
{
	const struct instant now = instant_now();

	if (*file->path) {
		look(file, config, &now);
		file->reserve_ms = clock_file_floor_ms(file);
		write_file(file, file->reserve_ms);
	}
	buffer_fini(&file->passed);
	*file->path = '\0';
}
