#include "daemon/wgctl/files/unsaved.h"

#include "base/file.h"
#include "config/request/text.h"
#include "daemon/wgctl/cli/fields.h"
#include "daemon/wgctl/client/daemons.h"

#include <errno.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The reload of another edit may be under way, which makes the two agree. */
#define TRIES 10
#define RETRY_US 100000

/* Whether a reload would take this key of a `get` reply back to the file's value. */
static bool follows_file(const char *key, const struct config *file)
{
	static const char *const always[] = {"private_key", "public_key", "preshared_key",
					     "allowed_ip", "persistent_keepalive_interval"};

	for (size_t i = 0; i < ARRAY_LEN(always); i++)
		if (strcmp(key, always[i]) == 0)
			return true;
	return (file->listen_port && strcmp(key, "listen_port") == 0) ||
	       (file->fwmark && strcmp(key, "fwmark") == 0);
}

/* Returns 1, 0 or -errno. */
static int daemon_differs(struct site *site, const char *socket_path)
{
	CLEANUP(client_fini) struct client client = {0};
	CLEANUP(buffer_fini) struct buffer text = {0};
	CLEANUP(request_fini) struct request running = {0};
	int error = client_ask(&client, socket_path, "get=1\n\n", CLIENT_PATIENCE_S), result = 0;
	struct reply_line line;

	while (!error && (error = client_read(&client, &line, &result)) > 0) {
		if (follows_file(line.key, &site->edit.config))
			buffer_printf(&text, "%s=%s\n", line.key, line.value);
		error = text.failed || text.len > REQUEST_BYTES_MAX ? -ENOMEM : 0;
	}
	if (!error)
		error = result ? result
			       : request_parse(&running, buffer_text(&text), text.len,
					       &(struct request_origin){0});
	if (!error)
		return config_save_would_change(&site->edit.text, &running, &site->error);
	error_set(&site->error, "cannot ask %s for its peers: %s", site->name, strerror(-error));
	return error;
}

static int check_agreement(struct site *site, const char *socket_path)
{
	int differs = daemon_differs(site, socket_path);

	for (int tries = 1; differs > 0 && tries < TRIES; tries++) {
		usleep(RETRY_US);
		differs = daemon_differs(site, socket_path);
	}
	if (differs <= 0)
		return differs;
	return site_refuse(
		site,
		"%s differs from its file, which has SaveConfig; restart the tunnel to "
		"merge the two (the file wins a conflict), or reload to keep only the file",
		site->name);
}

static int check_daemon(struct site *site, const char *socket_path)
{
	CLEANUP(client_fini) struct client client = {0};
	json_auto_t *status = NULL;
	const int error = daemon_read_status(&status, &client, socket_path);
	const char *file = field_text(status, "config");

	if (error == -EACCES) /* Somebody else's, which happens to have the same name. */
		return 0;
	if (error && error != -ENOENT && error != -ECONNREFUSED && error != -EPROTONOSUPPORT) {
		client_complain(&client, error);
		error_set(&site->error, "%s may have changes that SaveConfig has yet to write",
			  site->name);
		return error;
	}
	if (!*file && interface_is_running(site->name))
		return site_refuse(site,
				   "%s is up, but no `wgd -c` answers for it; stop it first, or "
				   "wg-quick's SaveConfig will undo this edit",
				   site->name);
	if (!*file && if_nametoindex(site->name))
		return site_refuse(site,
				   "%s is left from a crash, or another program has it; first take "
				   "it down (wgd --down after a crash), so that SaveConfig loses "
				   "nothing",
				   site->name);
	if (site->spares_daemon || !file_is_same(file, site->edit.config.path))
		return 0;
	return check_agreement(site, socket_path);
}

int unsaved_check(struct site *site)
{
	if (!site->edit.config.save_config)
		return 0;

	char *socket_path = daemon_socket_path(site->name);
	const int result = socket_path ? check_daemon(site, socket_path) : -ENOMEM;

	free(socket_path);
	return result;
}
