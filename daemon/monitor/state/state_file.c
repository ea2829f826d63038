#include "daemon/monitor/state/state_file.h"

#include "base/file.h"
#include "base/log.h"
#include "base/number.h"
#include "base/time/now.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define VERSION_KEY "wgd-state="
#define VERSION 2
#define FRESH_HEAD VERSION_KEY "2\nstale=0\n"
#define STALE_HEAD VERSION_KEY "2\nstale=1\n"
#define STATE_FILE_MAX (1U << 29)
#define WRITE_SHARE 10
#define RETRY_S 1

struct state_path {
	char text[sizeof(STATE_DIRECTORY "/.state") + IFNAMSIZ];
};

static struct state_path path_of(const struct state_file *state)
{
	struct state_path path;

	snprintf(path.text, sizeof(path.text), STATE_DIRECTORY "/%s.state", state->name);
	return path;
}

static void on_write_due(struct ev_loop *ev, ev_timer *watcher, int events)
{
	(void)ev, (void)events;
	state_file_write(CONTAINER_OF(watcher, struct state_file, timer));
}

void state_file_add(struct state_file *state, struct state_field field)
{
	assert(state->field_count < STATE_FIELDS_MAX);
	state->fields[state->field_count++] = field;
}

const char *state_take_word(char **rest)
{
	return *rest ? strsep(rest, " ") : "";
}

bool state_take_number(uint32_t *out, char **rest)
{
	uint64_t number;

	if (!number_parse(&number, state_take_word(rest), UINT32_MAX))
		return false;
	*out = (uint32_t)number;
	return true;
}

static void write_number(struct buffer *out, const char *key, const void *number)
{
	buffer_printf(out, "%s=%" PRIu32 "\n", key, *(const uint32_t *)number);
}

static bool read_number(void *number, char *value)
{
	return state_take_number(number, &value);
}

void state_file_init(struct state_file *state, struct main_loop *loop, const char *name)
{
	*state = (struct state_file){.loop = loop, .name = name, .is_behind = true};
	ev_init(&state->timer, on_write_due);
	state_file_add(state, (struct state_field){"stale", &state->was_stale, NULL, read_number});
}

void state_file_add_number(struct state_file *state, const char *key, uint32_t *number)
{
	state_file_add(state, (struct state_field){key, number, write_number, read_number});
}

static void write_text(struct buffer *out, const char *key, const void *text)
{
	buffer_printf(out, "%s=%s\n", key, buffer_text(text));
}

static bool read_text(void *owner, char *value)
{
	struct buffer *text = owner;

	buffer_append_text(text, value);
	return !text->failed;
}

void state_file_add_text(struct state_file *state, const char *key, struct buffer *text)
{
	state_file_add(state, (struct state_field){key, text, write_text, read_text});
}

static const struct state_field *find_field(const struct state_file *state, const char *key)
{
	for (const struct state_field *f = state->fields; f < state->fields + state->field_count;
	     f++)
		if (key && f->key ? strcmp(key, f->key) == 0 : key == f->key)
			return f;
	return NULL;
}

void state_file_format(const struct state_file *state, struct buffer *out)
{
	const struct state_field *body = find_field(state, NULL);

	buffer_append_text(out, FRESH_HEAD);
	for (const struct state_field *f = state->fields; f < state->fields + state->field_count;
	     f++)
		if (f->key && f->write)
			f->write(out, f->key, f->owner);
	buffer_append_text(out, "\n");
	body->write(out, NULL, body->owner);
}

static bool parse_line(const struct state_file *state, char *value)
{
	const struct state_field *field = find_field(state, strsep(&value, "="));

	return value && (!field || field->read(field->owner, value));
}

unsigned state_file_parse(struct state_file *state, struct buffer *file)
{
	const struct state_field *body = find_field(state, NULL);
	char *text = file->data;
	unsigned number = 2;
	uint64_t version;

	if (!text || strlen(text) != file->len ||
	    strncmp(text, VERSION_KEY, strlen(VERSION_KEY)) != 0 ||
	    !number_parse(&version, strsep(&text, "\n") + strlen(VERSION_KEY), VERSION) || !version)
		return 1;
	state->version = (unsigned)version;
	for (char *line; (line = strsep(&text, "\n")) && *line; number++)
		if (!parse_line(state, line))
			return number;
	return text && body->read(body->owner, text) ? 0 : number;
}

int state_file_read(struct state_file *state, struct error *error)
{
	const struct state_path path = path_of(state);
	CLEANUP(buffer_fini) struct buffer text = {0};
	const int failure = file_read(&text, NULL, path.text, STATE_FILE_MAX, error);
	const unsigned line = failure ? 0 : state_file_parse(state, &text);

	if (!line)
		return failure;
	error_set(error, "%s:%u: damaged: remove this file, and start again", path.text, line);
	return -EINVAL;
}

/* Writing in place takes no room. */
static void mark_stale(const struct state_file *state)
{
	const struct state_field *body = find_field(state, NULL);
	const int fd = open(path_of(state).text, O_RDWR | O_CLOEXEC | O_NOFOLLOW);

	if (fd < 0)
		return;

	const size_t len = (size_t)lseek(fd, 0, SEEK_END), head_len = strlen(STALE_HEAD);
	char *text = mmap(NULL, len, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	close(fd);
	if (text == MAP_FAILED)
		return;
	if (strncmp(text, FRESH_HEAD, head_len) == 0)
		memcpy(text, STALE_HEAD, head_len);
	state->strike(body->owner, text, len);
	munmap(text, len);
}

static int write_now(struct state_file *state, struct error *error)
{
	const uint64_t start_ns = instant_now().ns;
	CLEANUP(buffer_fini) struct buffer text = {0};

	state_file_format(state, &text);
	error_set(error, "out of memory");
	mkdir(STATE_DIRECTORY, 0700);

	const int failure =
		text.failed ? -ENOMEM
			    : file_replace(path_of(state).text, text.data, text.len, 0600, error);

	state->next_write_ns = start_ns + WRITE_SHARE * (instant_now().ns - start_ns);
	state->is_behind = failure != 0;
	if (failure && !state->has_warned)
		log_warning("cannot save the state, and will keep trying: %s", error->text);
	else if (!failure && state->has_warned)
		log_info("the state is saved again");
	state->has_warned = failure != 0;
	ev_timer_stop(state->loop->ev, &state->timer);
	if (failure) {
		mark_stale(state);
		main_loop_set_timer(state->loop, &state->timer, RETRY_S);
	}
	return failure;
}

void state_file_write(struct state_file *state)
{
	struct error logged;

	if (state->is_kept)
		write_now(state, &logged);
}

void state_file_write_soon(struct state_file *state)
{
	const uint64_t now_ns = instant_now().ns;

	if (state->is_kept && !ev_is_active(&state->timer))
		main_loop_set_timer(state->loop, &state->timer,
				    (double)(MAX(state->next_write_ns, now_ns) - now_ns) /
					    NS_PER_S);
}

int state_file_append(struct state_file *state, const struct buffer *text, struct error *error)
{
	if (!state->is_kept)
		return 0;
	if (!state->is_behind && !text->failed &&
	    file_append(path_of(state).text, text->data, text->len, error) == 0)
		return 0;
	return write_now(state, error);
}

void state_file_remove(struct state_file *state)
{
	ev_timer_stop(state->loop->ev, &state->timer);
	state->is_kept = false;
	unlink(path_of(state).text);
}

bool state_file_exists(const struct state_file *state)
{
	return access(path_of(state).text, F_OK) == 0;
}

bool state_file_may_exist(const struct state_file *state)
{
	return state_file_exists(state) || errno != ENOENT;
}
