#include "daemon/wgctl/cli/command.h"

#include "base/log.h"
#include "daemon/wgctl/cli/screen.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* What getopt_long() returns for a command's first option: past every short one. */
#define FIRST_OPTION_CODE 256
#define OPERAND_CODE 1

static size_t count_options(const struct command *command)
{
	size_t count = 0;

	while (count < COMMAND_OPTIONS_MAX && command->options[count].name)
		count++;
	return count;
}

enum exit_status call_refuse(const struct call *call, const char *format, ...)
{
	char why[LOG_LINE_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(why, sizeof(why), format, args);
	va_end(args);
	log_error("%s; see wgctl %s --help", show_text(why).text, call->command->name);
	return EXIT_USAGE;
}

/* An optional value is a port or an endpoint, so it can be told from an operand. */
static const char *take_value(const struct command_option *option, char **argv)
{
	const char *next = argv[optind];

	if (!option->value || optarg)
		return option->value ? optarg : "";
	return next && *next && (strchr(next, ':') || !next[strspn(next, "0123456789")])
		       ? argv[optind++]
		       : "";
}

static enum exit_status take_option(struct call *call, int code, char **argv)
{
	const char *word = argv[optind - 1];
	const struct command_option *option;

	if (code == 'h') {
		call->wants_help = true;
		return EXIT_OK;
	}
	if (code == ':')
		return call_refuse(call, "%s needs a value", word);
	if (code == '?' && optopt >= FIRST_OPTION_CODE)
		return call_refuse(call, "--%s takes no value",
				   call->command->options[optopt - FIRST_OPTION_CODE].name);
	if (code == '?' && optopt)
		return call_refuse(call, "unknown option -%c", optopt);
	if (code == '?')
		return call_refuse(call, "unknown option %s", word);

	option = &call->command->options[code - FIRST_OPTION_CODE];
	if (!option->repeats && call_has(call, option->name))
		return call_refuse(call, "--%s is given twice", option->name);
	call->options[call->option_count++] =
		(struct given_option){option->name, take_value(option, argv)};
	return EXIT_OK;
}

/* Operands come in their turn. musl would stop at the one that stands for standard input. */
static int next_code(int argc, char **argv, const struct option *known)
{
	if (optind == argc || strcmp(argv[optind], "-") != 0)
		return getopt_long(argc, argv, "-:h", known, NULL);
	optarg = argv[optind++];
	return OPERAND_CODE;
}

static enum exit_status take_options(struct call *call, int argc, char **argv)
{
	struct option known[COMMAND_OPTIONS_MAX + 2] = {{"help", no_argument, NULL, 'h'}};
	enum exit_status status = EXIT_OK;
	int code;

	for (size_t i = 0; i < count_options(call->command); i++) {
		const struct command_option *option = &call->command->options[i];

		const int argument = !option->value	     ? no_argument
				     : *option->value == '[' ? optional_argument
							     : required_argument;

		known[i + 1] =
			(struct option){option->name, argument, NULL, FIRST_OPTION_CODE + (int)i};
	}
	while (status == EXIT_OK && (code = next_code(argc, argv, known)) != -1) {
		if (code == OPERAND_CODE)
			call->operands[call->operand_count++] = optarg;
		else
			status = take_option(call, code, argv);
	}
	while (optind < argc)
		call->operands[call->operand_count++] = argv[optind++];
	return status;
}

enum exit_status call_parse(struct call *call, const struct command *command, int argc, char **argv)
{
	enum exit_status status;

	*call = (struct call){
		.command = command,
		.operands = calloc((size_t)argc, sizeof(*call->operands)),
		.options = calloc((size_t)argc, sizeof(*call->options)),
	};

	status = take_options(call, argc, argv);
	if (status != EXIT_OK || call->wants_help)
		return status;

	if (call->operand_count < command->operands_min)
		return call_refuse(call, "%s takes %s", command->name, command->operands);
	if (call->operand_count > command->operands_max)
		return call_refuse(call, "unexpected argument \"%s\"",
				   call->operands[command->operands_max]);
	return EXIT_OK;
}

void call_fini(struct call *call)
{
	free(call->options);
	free(call->operands);
}

const char *call_operand(const struct call *call, size_t index)
{
	return index < call->operand_count ? call->operands[index] : NULL;
}

const char *call_nth_value(const struct call *call, const char *option, size_t index)
{
	for (size_t i = 0; i < call->option_count; i++) {
		if (strcmp(call->options[i].name, option) == 0 && index-- == 0)
			return call->options[i].value;
	}
	return NULL;
}

const char *call_value(const struct call *call, const char *option)
{
	return call_nth_value(call, option, 0);
}

bool call_has(const struct call *call, const char *option)
{
	return call_value(call, option) != NULL;
}

void command_print_help(const struct command *command, FILE *out)
{
	size_t count = count_options(command);

	fprintf(out, "wgctl %s - %s\n\n", command->name, command->summary);
	fprintf(out, "Usage: wgctl %s %s%s\n", command->name, command->operands,
		count ? " [OPTION]..." : "");
	if (command->details)
		fprintf(out, "\n%s", command->details);
	if (count)
		fputs("\nOptions:\n", out);
	for (size_t i = 0; i < count; i++) {
		const struct command_option *option = &command->options[i];
		char usage[64];

		snprintf(usage, sizeof(usage), "--%s %s", option->name,
			 option->value ? option->value : "");
		fprintf(out, "  %-25s %s\n", usage, option->help);
	}
	fprintf(out, "\nExamples:\n%s", command->examples);
}
