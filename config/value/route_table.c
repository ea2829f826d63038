#include "config/value/route_table.h"

#include "base/file.h"

#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <linux/rtnetlink.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TABLES_FILE_MAX (1U << 20)

static const struct {
	const char *name;
	uint32_t id;
} built_in[] = {
	{"default", RT_TABLE_DEFAULT},
	{"main", RT_TABLE_MAIN},
	{"local", RT_TABLE_LOCAL},
};

/* A line is a decimal or 0x number, blanks, and a name. */
static bool line_names(uint32_t *out, char *line, const char *name)
{
	line += strspn(line, " \t");

	char *rest;
	const unsigned long long id = strtoull(line, &rest, strncmp(line, "0x", 2) == 0 ? 16 : 10);

	rest += strspn(rest, " \t");
	rest[strcspn(rest, " \t\r#")] = '\0';
	if (id == RT_TABLE_UNSPEC || id > UINT32_MAX || strcmp(rest, name) != 0)
		return false;
	*out = (uint32_t)id;
	return true;
}

static int search_file(uint32_t *out, const char *name, const char *path)
{
	struct buffer text = {0};
	struct error ignored;
	const int read = file_read(&text, NULL, path, TABLES_FILE_MAX, &ignored);
	int result = read == -ENOMEM ? read : -ENOENT;
	char *rest = read ? NULL : text.data;

	for (char *line; result && (line = strsep(&rest, "\n"));)
		if (line_names(out, line, name))
			result = 0;
	buffer_fini(&text);
	return result;
}

int route_table_find(uint32_t *out, const char *name, const char *const *directories)
{
	char pattern[PATH_MAX];
	glob_t files = {0};

	for (size_t i = 0; i < ARRAY_LEN(built_in); i++) {
		if (strcmp(name, built_in[i].name) == 0) {
			*out = built_in[i].id;
			return 0;
		}
	}

	int result = -ENOENT;

	for (size_t i = 0; directories[i / 2]; i++) {
		snprintf(pattern, sizeof(pattern), "%s/rt_tables%s", directories[i / 2],
			 i % 2 ? ".d/*.conf" : "");
		if (glob(pattern, i ? GLOB_APPEND : 0, NULL, &files) == GLOB_NOSPACE)
			result = -ENOMEM;
	}
	for (size_t i = 0; result == -ENOENT && i < files.gl_pathc; i++)
		result = search_file(out, name, files.gl_pathv[i]);
	globfree(&files);
	return result;
}
