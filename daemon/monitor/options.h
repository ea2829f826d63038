/* wgd's command line and environment (wgd(8)). */
#pragma once

#include "base/error.h"

#include <limits.h>
#include <stdbool.h>

enum action {
	ACTION_RUN,
	ACTION_CHECK,
	ACTION_DOWN,
	ACTION_BLOCK,
	ACTION_HELP,
	ACTION_VERSION,
};

struct options {
	enum action action;
	const char *config_path; /* NULL for an empty interface. */
	char name[NAME_MAX + 1]; /* Of the interface, or with keys only of the instance. */
	bool keys_only, foreground;
	const char *socket_path, *interface;
	unsigned offloads;
};

extern const char options_help[];

/* Also sets the log's level and the cipher's path. */
MUST_USE bool options_parse(struct options *options, int argc, char **argv, struct error *error);
/* Whether the name will do. Under --check, options_parse() leaves this to the caller. */
MUST_USE bool options_check_name(const struct options *options, struct error *error);
