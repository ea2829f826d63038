#include "daemon/monitor/mode/saving.h"

#include "base/file.h"
#include "config/edit/save.h"

#include <string.h>

#define SYNC_LIMIT_S 2
#define PAUSE_S 0.02

static int merge(struct monitor *m, struct config_edit *edit, struct error *error)
{
	CLEANUP(buffer_fini) struct buffer addresses = {0};
	const struct link_state link = interface_look(&m->interface);
	int failure = interface_addresses(&m->interface, link.ifindex, &addresses);
	const struct save_link now = {
		{(void *)addresses.data, addresses.len / sizeof(struct ip_prefix), 0},
		link.mtu,
		m->marks.automatic};

	if (failure)
		error_set(error, "cannot list the addresses: %s", strerror(-failure));
	else
		failure = config_save(edit, &m->running.baseline, &m->running.model, &now, error);
	if (edit->replaced) {
		m->news.config_id = (struct key_id){0};
		state_file_write(&m->state);
	}
	return failure;
}

/* As under wg-quick, the key counts as it stands now. So adding it keeps what `wg` has set. A file
 * that has been deleted is not brought back. */
int saving_merge(struct monitor *m, struct error *error)
{
	CLEANUP(config_edit_fini) struct config_edit edit = {0};

	if ((!m->was_up && !m->running.is_unsaved) || !m->running.model.listen_port)
		return 0; /* There is no model to speak of. */
	if (!m->running.saves && !config_seems_to_set(m->config_path, "SaveConfig"))
		return 0;
	changes_sync(&m->changes, SYNC_LIMIT_S); /* For where peers have roamed to. */

	int failure = config_edit_try_open(&edit, m->config_path, m->mode, error);

	if (!failure && edit.config.save_config)
		failure = merge(m, &edit, error);
	if (failure && failure != -ENOENT)
		return failure;
	m->running.is_unsaved = 0;
	return 0;
}

bool saving_finish(struct monitor *m)
{
	struct error error;
	int failure;

	for (int tries = 0; (failure = saving_merge(m, &error)) == -EWOULDBLOCK &&
			    tries < FILE_LOCK_WAIT_S / PAUSE_S;
	     tries++)
		main_loop_wait(&m->loop, &(bool){false}, PAUSE_S);
	m->running.is_unsaved = failure != 0;
	if (failure)
		log_error("cannot save the configuration, which is kept until the next start: %s",
			  error.text);
	return !failure;
}
