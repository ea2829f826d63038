/* wgctl: finds the command that was asked for, and runs it. */

#include "base/dumps.h"
#include "base/log.h"
#include "crypto/init.h"
#include "daemon/wgctl/cli/commands.h"
#include "daemon/wgctl/cli/memory.h"
#include "daemon/wgctl/cli/screen.h"

#include <string.h>

/* In the order of --help. */
static const struct command *const commands[] = {
	/* Files. */
	&init_command,
	&invite_command,
	&join_command,
	&set_command,
	&card_command,
	&keys_replace_command,
	&peer_add_command,
	&peer_new_command,
	&peer_set_command,
	&peer_list_command,
	&peer_remove_command,
	&upgrade_command,
	&import_command,
	&keygen_command,
	&boot_command,
	/* Running daemons. */
	&status_command,
	&events_command,
	&check_command,
	&metrics_command,
	&doctor_command,
	&rekey_command,
	&reload_command,
};

/* What follows @word in a two-word name that begins with it, or NULL. */
static const char *second_word(const struct command *command, const char *word)
{
	size_t len = strlen(word);

	if (strncmp(command->name, word, len) != 0 || command->name[len] != ' ')
		return NULL;
	return command->name + len + 1;
}

static bool is_group(const char *word)
{
	for (size_t i = 0; i < ARRAY_LEN(commands); i++) {
		if (second_word(commands[i], word))
			return true;
	}
	return false;
}

/* @second is NULL for a name of one word. */
static const struct command *find_command(const char *first, const char *second)
{
	for (size_t i = 0; i < ARRAY_LEN(commands); i++) {
		const char *rest = second ? second_word(commands[i], first) : commands[i]->name;

		if (rest && strcmp(rest, second ? second : first) == 0)
			return commands[i];
	}
	return NULL;
}

static void print_overview(FILE *out)
{
	fputs("wgctl - set up, inspect and repair post-quantum WireGuard tunnels\n\n"
	      "Usage: wgctl COMMAND [ARGUMENT]... [OPTION]...\n\nCommands:\n",
	      out);
	for (size_t i = 0; i < ARRAY_LEN(commands); i++)
		fprintf(out, "  %-12s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\nExamples:\n"
	      "  wgctl init wg0 --address 10.7.0.1/24 --endpoint vpn.example.org:51820\n"
	      "  wgctl invite wg0 laptop\n"
	      "  wgctl join wg0 --start\n"
	      "  wgctl status\n"
	      "  wgctl doctor wg0\n\n"
	      "wgctl COMMAND --help describes a command, and wgctl --version prints the version.\n",
	      out);
}

static enum exit_status run(const struct command *command, int argc, char **argv)
{
	CLEANUP(call_fini) struct call call = {0};
	enum exit_status status = call_parse(&call, command, argc, argv);

	if (status != EXIT_OK)
		return status;
	if (!call.wants_help)
		return command->run(&call);
	command_print_help(command, stdout);
	return EXIT_OK;
}

static enum exit_status dispatch(int argc, char **argv)
{
	int words = argc > 1 && is_group(argv[1]) ? 2 : 1;
	const struct command *command;

	if (argc <= words) {
		print_overview(stderr);
		return EXIT_USAGE;
	}
	if (strcmp(argv[words], "--help") == 0 || strcmp(argv[words], "-h") == 0) {
		print_overview(stdout);
		return EXIT_OK;
	}
	if (strcmp(argv[1], "--version") == 0) {
		puts("wgctl " WGD_VERSION);
		return EXIT_OK;
	}
	command = find_command(argv[1], words == 2 ? argv[2] : NULL);
	if (!command) {
		log_error("unknown command \"%s\"; see wgctl --help", show_text(argv[words]).text);
		return EXIT_USAGE;
	}
	return run(command, argc - words, argv + words);
}

int main(int argc, char **argv)
{
	enum exit_status status;

	log_init("wgctl", NULL);
	memory_init();
	screen_init();
	if (!crypto_init() || !dumps_forbid()) {
		log_error("cannot protect secrets: %m");
		return EXIT_FAILED;
	}
	status = dispatch(argc, argv);
	if (fflush(stdout) != 0 || ferror(stdout)) {
		log_error("cannot write the output: %m");
		return EXIT_FAILED;
	}
	return (int)status;
}
