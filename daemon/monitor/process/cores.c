#include "daemon/monitor/process/cores.h"

#include "base/file.h"

#include <limits.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TEXT_MAX 65536

/* Appends a file of the group at @path. */
static void read_setting(struct buffer *out, const char *root, const char *path, const char *name)
{
	char whole[PATH_MAX];
	struct error absent;

	snprintf(whole, sizeof(whole), "%s%s/%s", root, path, name);
	if (file_read(out, NULL, whole, TEXT_MAX, &absent) < 0)
		buffer_append_text(out, "none");
}

/* Both versions of control groups give a quota, or something that is none, and then its period. */
static size_t quota_of(const char *path, bool is_unified)
{
	CLEANUP(buffer_fini) struct buffer text = {0};
	char *rest;

	if (is_unified) {
		read_setting(&text, "/sys/fs/cgroup", path, "cpu.max");
	} else {
		read_setting(&text, "/sys/fs/cgroup/cpu", path, "cpu.cfs_quota_us");
		read_setting(&text, "/sys/fs/cgroup/cpu", path, "cpu.cfs_period_us");
	}

	const long quota = strtol(buffer_text(&text), &rest, 10), period = strtol(rest, NULL, 10);

	return quota > 0 && period > 0 ? (size_t)(quota / period) : SIZE_MAX;
}

/* @line is "number:controllers:path". Any group above ours may have the quota. */
static size_t least_quota(char *line)
{
	size_t least = SIZE_MAX;

	strsep(&line, ":");

	const char *controllers = strsep(&line, ":");
	const bool is_unified = line && !*controllers;

	if (!line ||
	    (!is_unified && strcmp(controllers, "cpu") != 0 && !strstr(controllers, "cpu,")))
		return least;
	for (char *end = strchr(line, '\0'); end; end = strrchr(line, '/')) {
		*end = '\0';

		const size_t quota = quota_of(line, is_unified);

		least = MIN(least, quota);
	}
	return least;
}

size_t cores_count(void)
{
	CLEANUP(buffer_fini) struct buffer groups = {0};
	struct error absent;
	cpu_set_t allowed;
	/* It fails only on a machine with more processors than the set has room for. */
	size_t count = sched_getaffinity(0, sizeof(allowed), &allowed) == 0
			       ? (size_t)CPU_COUNT(&allowed)
			       : CPU_SETSIZE;
	char *rest = file_read(&groups, NULL, "/proc/self/cgroup", TEXT_MAX, &absent) == 0
			     ? groups.data
			     : NULL;

	for (char *line; (line = strsep(&rest, "\n"));) {
		const size_t quota = least_quota(line);

		count = MIN(count, quota);
	}
	return MAX(count, 1);
}
