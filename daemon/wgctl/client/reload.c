#include "daemon/wgctl/client/reload.h"

#include "base/file.h"
#include "base/log.h"
#include "config/request/socket.h"
#include "daemon/wgctl/cli/commands.h"
#include "daemon/wgctl/cli/fields.h"
#include "daemon/wgctl/cli/stopwatch.h"
#include "daemon/wgctl/client/daemons.h"
#include "tun/kernel/network/link.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A reload may wait for an engine to be replaced, and for resolvconf. */
#define REQUEST_PATIENCE_S 120
/* The monitor replaces an engine that hangs well within this. */
#define FIND_PATIENCE_NS (40 * NS_PER_S)
#define RETRY_US 50000
#define REQUEST_TRIES 3

/* Whether a `wgd -c` for @name is alive, though it may not be answering. */
static bool has_monitor(const char *name)
{
	struct flock lock = {.l_type = F_WRLCK};
	char path[PATH_MAX];

	snprintf(path, sizeof(path), STATE_DIRECTORY "/%s.lock", name);

	const int fd = open(path, O_RDONLY | O_CLOEXEC);
	const bool is_held = fd >= 0 && fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;

	if (fd >= 0)
		close(fd);
	return is_held;
}

/* Whether a link of this name carries traffic, and is no remnant of a `wgd -c`. */
static bool is_run_by_another(const char *name)
{
	CLEANUP(netlink_close) struct netlink netlink = {0};
	struct link_state link;

	return interface_is_running(name) &&
	       !(netlink_open(&netlink, NETLINK_ROUTE, 0) == 0 &&
		 link_by_name(&netlink, &link, name) == 0 && link.is_labelled);
}

struct owner {
	char name[NAME_MAX + 1];
	struct sockaddr_un address;
	bool is_found;
	/* Of the daemon that has the file's name. */
	bool answers, has_file;
};

/* Returns 0, or -errno after a complaint if a monitor is alive and does not answer. */
static int ask_for_file(struct owner *owner, const char *config_path)
{
	const uint64_t deadline_ns = stopwatch_ns() + FIND_PATIENCE_NS;

	owner->address = control_address(owner->name);
	for (;; usleep(RETRY_US)) {
		CLEANUP(client_fini) struct client client = {0};
		json_auto_t *status = NULL;
		const int error = daemon_read_status(&status, &client, owner->address.sun_path);

		owner->answers = !error;
		owner->has_file = *field_text(status, "config");
		owner->is_found = file_is_same(field_text(status, "config"), config_path);
		if (!error || !has_monitor(owner->name))
			return 0;
		if (error == -EACCES || stopwatch_ns() > deadline_ns) {
			client_complain(&client, error);
			return error;
		}
	}
}

/* With --interface, a daemon has another name than its file. */
static int find_owner(struct owner *owner, const char *name, const char *config_path)
{
	CLEANUP(buffer_fini) struct buffer paths = {0};

	snprintf(owner->name, sizeof(owner->name), "%s", name);

	const int error = ask_for_file(owner, config_path);

	if (error || owner->is_found || daemons_list_sockets(&paths) < 0)
		return error;
	for (size_t at = 0; at < paths.len && !owner->is_found; at += strlen(paths.data + at) + 1) {
		const char *file = file_name_of(paths.data + at);
		struct owner other = {0};

		memcpy(other.name, file, strlen(file) - strlen(".sock"));
		if (strcmp(other.name, name) != 0 && has_monitor(other.name) &&
		    ask_for_file(&other, config_path) == 0 && other.is_found)
			*owner = other;
	}
	return 0;
}

struct answer {
	int result;
	struct error why; /* May be empty. */
};

/* Returns false, after a complaint, if there was none. An engine may die over a request, and both
 * requests are safe to repeat. */
static bool ask(struct answer *answer, const char *socket_path, const char *request)
{
	for (int tries = 1;; tries++) {
		CLEANUP(client_fini) struct client client = {0};
		int error = client_ask(&client, socket_path, request, REQUEST_PATIENCE_S);
		struct reply_line line;

		*answer = (struct answer){0};
		while (!error && (error = client_read(&client, &line, &answer->result)) > 0) {
			if (strcmp(line.key, "error") == 0)
				error_set(&answer->why, "%s", show_text(line.value).text);
			else if (strcmp(line.key, "warning") == 0)
				log_warning("%s", show_text(line.value).text);
			error = 0;
		}
		if (!error)
			return true;
		if (tries == REQUEST_TRIES ||
		    (error != -EPROTONOSUPPORT && error != -ECONNRESET && error != -EPIPE)) {
			client_complain(&client, error);
			return false;
		}
	}
}

static void explain_refusal(const struct answer *answer, const char *name)
{
	const struct shown shown = show_text(name);

	if (*answer->why.text) {
		log_error("%s", answer->why.text);
		log_error("%s was not reloaded", shown.text);
	} else if (answer->result == -ENOTSUP) {
		log_error("%s has no file to reload: it was not started with -c", shown.text);
	} else {
		log_error("%s was not reloaded: %s", shown.text, strerror(-answer->result));
	}
}

enum reload_outcome reload_if_running(const char *name, const char *config_path)
{
	struct owner owner;
	struct answer answer;

	if (find_owner(&owner, name, config_path) < 0)
		return RELOAD_UNANSWERED;
	/* Such as one under wg-quick. A peer that was removed from the file is still let in. */
	if (!owner.is_found && !owner.has_file && (owner.answers || is_run_by_another(name)))
		log_warning("%s was not reloaded: no `wgd -c` that answers us runs it",
			    show_text(name).text);
	if (!owner.is_found)
		return RELOAD_NOBODY;
	if (!ask(&answer, owner.address.sun_path, "reload=1\n\n"))
		return RELOAD_UNANSWERED;
	if (answer.result == -ENOKEY || answer.result == -EBUSY)
		log_warning("%s", answer.why.text);
	if (answer.result == -EBUSY)
		return RELOAD_NOBODY;
	if (!answer.result || answer.result == -ENOKEY)
		return RELOAD_DONE;
	explain_refusal(&answer, owner.name);
	return answer.result == -EINVAL ? RELOAD_REFUSED : RELOAD_FAILED;
}

/* A save that fails loses nothing: the daemon keeps the changes, and merges them later. */
int save_if_running(const char *name, const char *config_path, struct error *error)
{
	struct owner owner;
	struct answer answer;

	if (find_owner(&owner, name, config_path) < 0)
		return 0;
	if (owner.is_found && ask(&answer, owner.address.sun_path, "save=1\n\n") && answer.result &&
	    answer.result != -EBUSY && *answer.why.text)
		log_warning("%s", answer.why.text);
	if (owner.has_file || !is_run_by_another(name))
		return 0;
	error_set(error,
		  "%s is up, but no `wgd -c` answers for it; stop it first, or wg-quick's "
		  "SaveConfig will undo this edit",
		  name);
	return -EINVAL;
}

static enum exit_status run_reload(const struct call *call)
{
	CLEANUP(daemons_fini) struct daemons daemons = {0};
	const enum exit_status status = daemons_ask_one(&daemons, call);
	struct answer answer;

	if (status != EXIT_OK)
		return status;
	if (!ask(&answer, daemons.items[0].path, "reload=1\n\n"))
		return EXIT_FAILED;
	if (!answer.result || answer.result == -ENOKEY)
		printf("%s: reloaded\n", show_text(daemons.items[0].name).text);
	if (answer.result == -ENOKEY)
		log_error("%s", answer.why.text);
	else if (answer.result)
		explain_refusal(&answer, daemons.items[0].name);
	if (answer.result == -EINVAL || answer.result == -ENOKEY)
		return EXIT_USAGE;
	return answer.result ? EXIT_FAILED : EXIT_OK;
}

const struct command reload_command = {
	.name = "reload",
	.operands = "NAME",
	.operands_max = 1,
	.summary = "apply an interface's file again",
	.details = "Waits until the file is applied. A file with a fault changes nothing, except "
		   "that\n"
		   "peers which it no longer has are removed. A peer whose key file cannot be used "
		   "is\n"
		   "blocked, the rest is applied, and the exit status is 2.\n",
	.examples = "  wgctl reload wg0\n",
	.options = {SOCKET_OPTION},
	.run = run_reload,
};
