/* wgctl boot: the first process of a container. It finds the file or joins, and then becomes wgd.
 */
#include "base/file.h"
#include "base/log.h"
#include "daemon/wgctl/cli/commands.h"
#include "daemon/wgctl/container/resolvconf.h"
#include "daemon/wgctl/files/interface_dir.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define SECRETS_DIRECTORY "/run/secrets"

static struct dir_path path_of(const char *directory, const char *name, const char *suffix)
{
	struct dir_path path;

	snprintf(path.text, sizeof(path.text), "%s/%s%s", directory, name, suffix);
	return path;
}

static bool exists(struct dir_path path)
{
	return access(path.text, F_OK) == 0;
}

/* Process 1 gets no signal that it has no handler for. A join may be cut short at any moment. */
static void on_stop(int number)
{
	(void)number;
	_exit(EXIT_OK);
}

/* In a child, so that the secret leaves with it. */
static bool join(const char *name, const char *token_path)
{
	const pid_t pid = fork();
	int status = -1;

	if (pid == 0) {
		if (freopen(token_path, "r", stdin))
			execlp("wgctl", "wgctl", "join", name, NULL);
		log_error("cannot join with %s: %m", token_path);
		_exit(EXIT_FAILED);
	}
	return pid > 0 && waitpid(pid, &status, 0) == pid && status == 0;
}

/* A file may be there before its join has ended, so the end is marked. */
static bool join_once(const char *name)
{
	const struct dir_path token = path_of(SECRETS_DIRECTORY, name, ".token"),
			      mark = path_of(CONFIG_DIRECTORY, name, ".joined");
	struct error error;

	if (!exists(token))
		return true;
	if (exists(mark) && exists(path_of(CONFIG_DIRECTORY, name, ".conf"))) {
		log_info("%s has joined already; to use another token, remove the volume first",
			 name);
		return true;
	}
	if (!join(name, token.text))
		return false;
	if (file_replace(mark.text, "", 0, 0644, &error))
		log_warning("%s", error.text);
	return true;
}

static enum exit_status run_boot(const struct call *call)
{
	const char *name = call_operand(call, 0);
	const bool is_secret = exists(path_of(SECRETS_DIRECTORY, name, ".conf"));
	const struct dir_path file =
		path_of(is_secret ? SECRETS_DIRECTORY : CONFIG_DIRECTORY, name, ".conf");

	if (!value_is_interface_name(name))
		return call_refuse(call, "that is not an interface name");
	signal(SIGTERM, on_stop);
	signal(SIGINT, on_stop);
	signal(SIGUSR2, on_stop);
	if (!resolvconf_restore() || (!is_secret && !join_once(name)))
		return EXIT_FAILED;
	if (!exists(file)) {
		log_error("there is no %s, and no secret %s.conf or %s.token; run wgctl init first",
			  file.text, name, name);
		return EXIT_USAGE;
	}
	execlp("wgd", "wgd", "-c", file.text, NULL);
	log_error("cannot run wgd: %m");
	return EXIT_FAILED;
}

const struct command boot_command = {
	.name = "boot",
	.operands = "NAME",
	.operands_min = 1,
	.operands_max = 1,
	.summary = "run a tunnel as a container's first process",
	.details = "Runs wgd with " SECRETS_DIRECTORY
		   "/NAME.conf, or else with the file in " CONFIG_DIRECTORY ".\n"
		   "If there is a token in " SECRETS_DIRECTORY
		   "/NAME.token, it first joins with that, once.\n",
	.examples = "  wgctl boot wg0\n",
	.run = run_boot,
};
