/* What a wgctl command is, and how its command line reaches it.
 *
 * A command is one `const struct command` beside the code that runs it, declared in commands.h and
 * listed in main.c. Its help text and its option parser both come from that struct. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stdio.h>

enum exit_status {
	EXIT_OK = 0,
	EXIT_FAILED = 1,
	EXIT_USAGE = 2, /* Wrong usage or configuration. */
};

struct command_option {
	const char *name;  /* Without the dashes. */
	const char *value; /* What help calls its value, such as "PATH", or "[PORT]" if it may be
			      left out. NULL for a flag. */
	const char *help;
	bool repeats; /* May be given more than once; see call_nth_value(). */
};

#define COMMAND_OPTIONS_MAX 24

#define JSON_OPTION                               \
	{                                         \
		"json", NULL, "print JSON", false \
	}

struct call;

struct command {
	const char *name;     /* One word, or two such as "peer add". */
	const char *operands; /* For the usage line: "NAME [PEER]". */
	size_t operands_min, operands_max;
	const char *summary;  /* One short line, with no full stop. */
	const char *details;  /* Whole lines, or NULL. */
	const char *examples; /* Whole lines, indented by two spaces. */
	struct command_option options[COMMAND_OPTIONS_MAX];
	enum exit_status (*run)(const struct call *call);
};

struct given_option {
	const char *name;
	const char *value; /* Empty for a flag. */
};

/* One command line. The strings are borrowed from argv. */
struct call {
	const struct command *command;
	char **operands;
	size_t operand_count;
	struct given_option *options;
	size_t option_count;
	bool wants_help;
};

/* Reads the words after the command's name, which is @argv[0]. Options may stand anywhere before a
 * "--". Says what is wrong, if anything. Call it once, and call_fini() whatever the result. */
MUST_USE enum exit_status call_parse(struct call *call, const struct command *command, int argc,
				     char **argv);
void call_fini(struct call *call);

/* These three return NULL for what was not given. */
const char *call_operand(const struct call *call, size_t index);
const char *call_value(const struct call *call, const char *option);
const char *call_nth_value(const struct call *call, const char *option, size_t index);
bool call_has(const struct call *call, const char *option);

/* Reports wrong usage, points to the command's help and returns EXIT_USAGE. */
PRINTF_LIKE(2, 3) enum exit_status call_refuse(const struct call *call, const char *format, ...);

void command_print_help(const struct command *command, FILE *out);
