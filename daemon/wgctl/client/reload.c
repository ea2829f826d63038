#include "daemon/wgctl/client/reload.h"

#include "base/file.h"
#include "base/log.h"
#include "daemon/wgctl/cli/commands.h"
#include "daemon/wgctl/cli/fields.h"
#include "daemon/wgctl/client/daemons.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* A reload may wait for names to resolve. */
#define RELOAD_PATIENCE_S 120

static enum exit_status reload(const char *socket_path, const char *name)
{
	CLEANUP(client_fini) struct client client = {0};
	int error = client_ask(&client, socket_path, "reload=1\n\n", RELOAD_PATIENCE_S), result = 0;
	struct shown shown = show_text(name);
	struct reply_line line;
	bool explained = false;

	while (!error && (error = client_read(&client, &line, &result)) > 0) {
		if (strcmp(line.key, "error") == 0) {
			log_error("%s", show_text(line.value).text);
			explained = true;
		}
		error = 0;
	}
	if (error) {
		client_complain(&client, error);
		return EXIT_FAILED;
	}
	if (!result) {
		printf("%s: reloaded\n", shown.text);
		return EXIT_OK;
	}
	if (explained)
		log_error("%s was not reloaded, and keeps the peers that it had", shown.text);
	else if (result == -ENOTSUP)
		log_error("%s has no file to reload: it was not started with -c", shown.text);
	else
		log_error("%s was not reloaded: %s", shown.text, strerror(-result));
	return result == -EINVAL ? EXIT_USAGE : EXIT_FAILED;
}

static enum exit_status reload_at(const char *socket_path, const char *name,
				  const char *config_path)
{
	CLEANUP(client_fini) struct client client = {0};
	json_auto_t *status = NULL;
	int error = daemon_read_status(&status, &client, socket_path);

	if (error == -ENOENT || error == -ECONNREFUSED) {
		if (interface_is_running(name)) /* Such as the kernel's, which has no socket. */
			log_warning("%s was not reloaded: wgd does not run it",
				    show_text(name).text);
		return EXIT_OK;
	}
	/* Somebody else's daemon, which happens to have the same name. */
	if (error == -EACCES || error == -EPROTONOSUPPORT) {
		client_complain(&client, error);
		log_warning("%s was not reloaded", show_text(name).text);
		return EXIT_OK;
	}
	if (error) {
		client_complain(&client, error);
		return EXIT_FAILED;
	}
	/* Such as one under wg-quick. A peer that was removed from the file is still let in. */
	if (!*field_text(status, "config"))
		log_warning("%s was not reloaded: its daemon names no file", show_text(name).text);
	if (!file_is_same(field_text(status, "config"), config_path))
		return EXIT_OK;
	client_fini(&client);
	return reload(socket_path, name);
}

enum exit_status reload_if_running(const char *name, const char *config_path)
{
	char *socket_path = daemon_socket_path(name);
	enum exit_status status;

	if (!socket_path)
		return out_of_memory();
	status = reload_at(socket_path, name, config_path);
	free(socket_path);
	return status;
}

static enum exit_status run_reload(const struct call *call)
{
	CLEANUP(daemons_fini) struct daemons daemons = {0};
	enum exit_status status = daemons_ask_one(&daemons, call);

	return status == EXIT_OK ? reload(daemons.items[0].path, daemons.items[0].name) : status;
}

const struct command reload_command = {
	.name = "reload",
	.operands = "NAME",
	.operands_max = 1,
	.summary = "apply an interface's file again",
	.details = "Waits until the file is applied. A file with a fault changes nothing.\n",
	.examples = "  wgctl reload wg0\n",
	.options = {SOCKET_OPTION},
	.run = run_reload,
};
