/* wgd. One executable is the host, the engine and the look-up of a name: argv[0] tells which. */
#include "base/dumps.h"
#include "crypto/init.h"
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

static enum exit_status check(const char *path, enum config_mode mode)
{
	struct config config;
	struct buffer text = {0};
	struct error error;
	int failure = config_load(&config, path, mode, &error);

	if (failure)
		return refuse_file(failure, &error);
	config_warn(&config);
	config_format_canonical(&text, &config);
	if (text.failed)
		log_error("out of memory");

	enum exit_status status = text.failed ? EXIT_FAILED : print(buffer_text(&text));

	buffer_fini(&text);
	config_fini(&config);
	return status;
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
static enum exit_status down_despite(struct host *host, const char *path, int failure,
				     const struct error *fault)
{
	struct error unused;

	if (!state_may_exist(host->name))
		return refuse_file(failure, fault);
	if (config_read(&host->file.config, path, CONFIG_TUNNEL, &unused) < 0)
		log_warning("going on without the file's hooks: %s", fault->text);
	return tunnel_down(host);
}

static enum exit_status run_with_file(struct host *host, const struct options *options)
{
	struct error error;
	int failure = loaded_read(&host->file, options->config_path, host->mode,
				  &(struct loaded){0}, &error);

	host->config_path = absolute(options->config_path);
	log_init("wgd", host->name);
	if (options->action == ACTION_DOWN)
		return failure ? down_despite(host, options->config_path, failure, &error)
			       : tunnel_down(host);
	if (failure)
		return refuse_file(failure, &error);
	return options->keys_only ? keys_only_run(host, options->socket_path) : tunnel_run(host);
}

static enum exit_status run(const struct options *options)
{
	const enum config_mode mode = options->keys_only ? CONFIG_KEYS_ONLY : CONFIG_TUNNEL;
	static struct host host;

	if (options->action == ACTION_HELP)
		return print(options_help);
	if (options->action == ACTION_VERSION)
		return print("wgd " WGD_VERSION "\n");
	if (!crypto_init() || !dumps_forbid()) {
		log_error("cannot protect secrets: %m");
		return EXIT_FAILED;
	}
	if (options->action == ACTION_CHECK)
		return check(options->config_path, mode);

	host_init(&host, options->name);
	host.mode = mode;
	host.offloads = options->offloads;

	enum exit_status status = options->config_path ? run_with_file(&host, options)
						       : bare_run(&host, options->foreground);

	host_fini(&host);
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
	if (argc == 4 && strcmp(argv[0], LOOKUP_NAME) == 0)
		return lookup_main(argv[1], argv[2], argv[3]);
	open_standard_streams();
	log_init("wgd", NULL);
	if (options_parse(&options, argc, argv, &error))
		return (int)run(&options);
	log_error("%s (see wgd --help)", error.text);
	return EXIT_USAGE;
}
