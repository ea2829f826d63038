#include "daemon/monitor/file/saving.h"

#include "config/request/model.h"
#include "daemon/monitor/mode/monitor.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static void note_address(const struct ip_prefix *address, void *list)
{
	buffer_append(list, address, sizeof(*address));
}

/* Brings the model up to date, with the endpoints that peers have roamed to. */
static int learn_running(struct host *host)
{
	struct supervisor *s = &host->supervisor;

	if (s->serving) {
		s->awaits_endpoints = true;
		channel_send(&s->channel, HOST_LIST_ENDPOINTS, NULL, 0);
		supervisor_sync(host);
	}
	return request_compact(&host->state.model);
}

/* The model without an automatic mark. It borrows the peers, and is to be wiped. */
static struct request as_user_set_it(const struct state *state)
{
	struct request running = state->model;

	running.has_fwmark = !running.fwmark || running.fwmark != state->automatic_mark;
	return running;
}

static bool write_file(struct host *host, struct error *error)
{
	struct network *network = &host->network;
	struct buffer addresses = {0};
	struct link_state link;
	int failure = learn_running(host);
	struct request running = as_user_set_it(&host->state);

	if (!failure)
		failure = link_by_index(&network->netlink, &link, network->ifindex);
	if (!failure)
		failure =
			address_list(&network->netlink, network->ifindex, note_address, &addresses);
	if (!failure && addresses.failed)
		failure = -ENOMEM;
	if (failure)
		error_set(error, "%s", strerror(-failure));
	else
		failure = config_save(
			&host->file.config, &running,
			&(struct config_link){(void *)addresses.data,
					      addresses.len / sizeof(struct ip_prefix), link.mtu},
			error);
	secret_wipe(&running, sizeof(running));
	buffer_fini(&addresses);
	return !failure;
}

/* As under wg-quick, the key counts as it stands at the stop. So adding it keeps what `wg` set. */
bool saving_save(struct host *host)
{
	struct state *state = &host->state;
	CLEANUP(config_fini) struct config now = {0};
	struct error error;

	if (!state->was_up)
		return true;

	const int failure = config_read(&now, host->config_path, host->mode, &error);

	if (failure && failure != -ENOENT && !state->file_saves) {
		log_warning("cannot tell whether SaveConfig is on: %s", error.text);
		state->file_saves = 1;
		return true;
	}
	if (!host_file_is_applied(host))
		return true;
	if (!failure)
		state->file_saves = now.save_config;
	if (state->file_saves && !write_file(host, &error)) {
		log_error("cannot save the configuration: %s", error.text);
		return false;
	}
	state->rescued |= state->file_saves;
	state->file_saves = 0;
	return true;
}

/* The key may have been added to the file since the model came from it. */
static bool is_unsaved(const struct host *host)
{
	return host->state.file_saves ||
	       (host->file.config.save_config && !host_file_is_applied(host));
}

void saving_rescue(struct host *host)
{
	char path[PATH_MAX];
	struct error error;

	if (!host->state.was_up || host->state.rescued || !is_unsaved(host))
		return;
	host->state.rescued = 1;

	struct request running = as_user_set_it(&host->state);

	running.has_private_key &= !config_leaves_key_to_hook(&host->file.config);
	snprintf(path, sizeof(path), STATE_DIRECTORY "/%s.unsaved-%lld", host->name,
		 (long long)time(NULL));
	if (config_save_copy(path, &running, &error) == 0)
		log_warning("the file lacks whatever `wg` had changed; see %s", path);
	else
		log_error("whatever `wg` had changed is lost: %s", error.text);
	secret_wipe(&running, sizeof(running));
}
