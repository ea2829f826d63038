#include "daemon/wgctl/files/unsaved.h"

#include "daemon/wgctl/cli/fields.h"
#include "daemon/wgctl/client/daemons.h"

#include <errno.h>
#include <stdlib.h>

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
	return 0;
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
