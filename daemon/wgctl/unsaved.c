#include "daemon/wgctl/unsaved.h"

#include "base/file.h"
#include "config/index.h"
#include "crypto/encoding.h"
#include "daemon/wgctl/daemons.h"
#include "daemon/wgctl/fields.h"

#include <errno.h>
#include <stdlib.h>

/* The reload that follows an edit removes every peer that the file lacks. */
static int check_peers(struct site *site, const json_t *peers)
{
	CLEANUP(config_index_fini) struct config_index index = {0};
	int result = config_index_init(&index, &site->edit.config);

	for (size_t i = 0; !result && i < json_array_size(peers); i++) {
		const json_t *peer = json_array_get(peers, i);
		struct dh_public key;

		if (key_from_base64(key.bytes, field_text(peer, "public_key")) &&
		    !config_index_find(&index, &key))
			result = site_refuse(
				site,
				"%s has the peer %s, which SaveConfig has not yet written; "
				"restart the tunnel to keep it, or reload to drop it",
				site->name, peer_label(peer).text);
	}
	return result;
}

static int check_daemon(struct site *site, const char *socket_path)
{
	CLEANUP(client_fini) struct client client = {0};
	json_auto_t *status = NULL;
	const int error = daemon_read_status(&status, &client, socket_path);
	const char *file = field_text(status, "config");

	if (error == -ENOMEM)
		return error;
	if (!*file && interface_is_running(site->name))
		return site_refuse(site,
				   "%s is up, but no `wgd -c` answers for it; stop it first, or "
				   "wg-quick's SaveConfig will undo this edit",
				   site->name);
	if (site->spares_daemon || !file_is_same(file, site->edit.config.path))
		return 0;
	return check_peers(site, interface_peers(status));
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
