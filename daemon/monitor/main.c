/* wgd. One executable is the monitor, the engine, the doorman and the look-up of names: argv[0]
 * tells which. */
#include "base/dumps.h"
#include "config/file/canonical.h"
#include "config/file/flaws.h"
#include "crypto/init.h"
#include "daemon/doorman/doorman.h"
#include "daemon/engine/engine.h"
#include "daemon/monitor/mode/monitor.h"
#include "daemon/monitor/options.h"
#include "daemon/monitor/resolve/lookup.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static enum exit_status print(const char *text)
{
	if (fputs(text, stdout) >= 0 && fflush(stdout) == 0)
		return EXIT_OK;
	log_error("cannot write: %m");
	return EXIT_FAILED;
}

/* Without a prefix, so that editors can jump to FILE:LINE. */
static enum exit_status refuse_file(int failure, const struct error *error)
{
	fprintf(stderr, "%s\n", error->text);
	return failure == -ENOMEM || failure == -EMFILE ? EXIT_FAILED : EXIT_USAGE;
}

/* Succeeds only if a start would run every peer. */
static enum exit_status check(const struct options *options, enum config_mode mode)
{
	CLEANUP(config_fini) struct config config;
	CLEANUP(buffer_fini) struct buffer text = {0};
	struct error error;
	const int failure = config_load(&config, options->config_path, mode, NULL, &error);

	if (failure)
		return refuse_file(failure, &error);
	config_warn(&config);
	config_format_canonical(&text, &config);
	if (text.failed)
		log_error("out of memory");
	if (text.failed || print(buffer_text(&text)) != EXIT_OK)
		return EXIT_FAILED;
	if (options_check_name(options, &error))
		return config_blocks_peer(&config, &error) ? EXIT_USAGE : EXIT_OK;
	log_error("%s", error.text);
	return EXIT_USAGE;
}

/* Links are not followed: key files lie beside the name that the user gave. */
static const char *absolute(const char *path)
{
	static char whole[2 * PATH_MAX];
	char directory[PATH_MAX];

	if (path[0] == '/' || !getcwd(directory, sizeof(directory)))
		return path;
	snprintf(whole, sizeof(whole), "%s/%s", directory, path);
	return whole;
}

/* A file that cannot be loaded does not keep a tunnel up, and gives its hooks if it parses. With no
 * tunnel to take down, its fault is the news: the name may be mistyped. */
static enum exit_status down(struct monitor *m, const char *path)
{
	struct error fault, unused;
	const int failure = config_file_load(&m->file, path, m->mode, NULL, &m->keys, &fault);

	if (failure && !state_file_may_exist(&m->state) && !if_nametoindex(m->name))
		return refuse_file(failure, &fault);
	if (failure && config_read(&m->file.config, path, m->mode, &unused) < 0)
		log_warning("going on without the file's hooks: %s", fault.text);
	return tunnel_down(m);
}

/* This runs at boot, when key files may be out of reach. A slip elsewhere in the file must not open
 * the network either. */
static enum exit_status block(struct monitor *m, const char *path)
{
	struct error fault;
	const int failure = config_read(&m->file.config, path, m->mode, &fault);

	if (!failure && !m->file.config.kill_switch) {
		log_info("the file has no KillSwitch, so there is no block to put up");
		return EXIT_OK;
	}
	if (!failure)
		return tunnel_block(m);
	if (config_seems_to_set(path, "KillSwitch"))
		tunnel_block(m);
	return refuse_file(failure, &fault);
}

static enum exit_status run_with_file(struct monitor *m, const struct options *options)
{
	struct error error;

	m->config_path = absolute(options->config_path);
	log_init("wgd", m->name);
	if (options->action != ACTION_RUN)
		return (options->action == ACTION_DOWN ? down : block)(m, options->config_path);

	const int failure =
		config_file_load(&m->file, options->config_path, m->mode, NULL, &m->keys, &error);

	if (failure && !options->keys_only && state_file_exists(&m->state))
		log_warning("what an earlier run has blocked stays so until a start, or --down");
	if (failure)
		return refuse_file(failure, &error);
	return options->keys_only ? keys_only_run(m, options->socket_path) : tunnel_run(m);
}

static enum exit_status run(const struct options *options)
{
	const enum config_mode mode = options->keys_only ? CONFIG_KEYS_ONLY : CONFIG_TUNNEL;
	static struct monitor monitor;

	if (options->action == ACTION_HELP)
		return print(options_help);
	if (options->action == ACTION_VERSION)
		return print("wgd " WGD_VERSION "\n");
	if (!crypto_init() || !dumps_forbid()) {
		log_error("cannot protect secrets: %m");
		return EXIT_FAILED;
	}
	if (options->action == ACTION_CHECK)
		return check(options, mode);
	monitor_init(&monitor, options->name, mode, options->offloads);

	const enum exit_status status =
		options->config_path ? run_with_file(&monitor, options)
				     : empty_interface_run(&monitor, options->foreground);

	monitor_fini(&monitor);
	return status;
}

/* Were a standard stream closed, a device or a key file would take its number and get the log. */
static void open_standard_streams(void)
{
	int fd;

	while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO)
		;
	if (fd >= 0)
		close(fd);
}

int main(int argc, char **argv)
{
	struct options options;
	struct error error;

	if (argc == 1 && strcmp(argv[0], ENGINE_NAME) == 0)
		_exit(engine_main());
	if (argc == 1 && strcmp(argv[0], LOOKUP_NAME) == 0)
		_exit(lookup_main());
	if (argc == 1 && strcmp(argv[0], DOORMAN_NAME) == 0)
		_exit(doorman_main());
	open_standard_streams();
	log_init("wgd", NULL);
	if (options_parse(&options, argc, argv, &error))
		return (int)run(&options);
	log_error("%s (see wgd --help)", error.text);
	return EXIT_USAGE;
}
