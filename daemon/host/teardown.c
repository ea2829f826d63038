#include "daemon/host/teardown.h"

#include "config/request_model.h"
#include "daemon/host/dns.h"
#include "daemon/host/hooks.h"
#include "daemon/host/host.h"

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

/* The state file is about to go, and with it the only record of what `wg` has changed. */
static void rescue_config(const struct host *host)
{
	char path[PATH_MAX];
	struct error error;

	snprintf(path, sizeof(path), STATE_DIRECTORY "/%s.unsaved-%lld", host->name,
		 (long long)time(NULL));
	if (config_save_copy(path, &host->state.model, &error) == 0)
		log_warning("what the interface had is in %s, for `wg addconf`", path);
	else
		log_error("what `wg` has changed is lost: %s", error.text);
}

static bool save_config(struct host *host, struct error *error)
{
	struct network *network = &host->network;
	struct request *running = &host->state.model;
	struct buffer addresses = {0};
	struct link_state link;
	int failure = learn_running(host);

	if (!failure)
		failure = link_by_index(&network->netlink, &link, network->ifindex);
	if (!failure)
		failure =
			address_list(&network->netlink, network->ifindex, note_address, &addresses);
	if (!failure && addresses.failed)
		failure = -ENOMEM;
	running->has_fwmark = !running->fwmark || running->fwmark != host->state.automatic_mark;
	if (failure)
		error_set(error, "%s", strerror(-failure));
	else
		failure = config_save(
			&host->file.config, running,
			&(struct config_link){(void *)addresses.data,
					      addresses.len / sizeof(struct ip_prefix), link.mtu},
			error);
	if (failure)
		error_set(error, "cannot save the configuration: %s", error->text);
	buffer_fini(&addresses);
	return !failure;
}

static bool save_or_rescue(struct host *host)
{
	struct error error;

	/* The model stands for the file only if that has not been edited since a crash. */
	if (!secret_equal(&host->state.file_digest, &host->file.digest, sizeof(struct key_id))) {
		log_warning("the configuration is not saved, since the file changed after a crash");
		rescue_config(host);
		return true;
	}
	if (save_config(host, &error))
		return true;
	log_error("%s", error.text);
	rescue_config(host);
	return false;
}

static void remove_link(struct host *host)
{
	struct network *network = &host->network;
	int failure = 0;

	if (host->tun.fd >= 0)
		failure = tun_set_persistent(&host->tun, false);
	else if (network->ifindex)
		failure = link_delete(&network->netlink, network->ifindex);
	tun_close(&host->tun);
	if (failure && failure != -EBADFD && failure != -ENODEV)
		log_warning("cannot delete the interface: %s", strerror(-failure));
	network->ifindex = 0;
}

static bool report(bool done, const struct error *error)
{
	if (!done)
		log_error("%s", error->text);
	return done;
}

bool teardown(struct host *host, bool as_user_asked)
{
	struct error error;
	bool done = !as_user_asked || report(hooks_run(host, CONFIG_PRE_DOWN, &error), &error);

	if (as_user_asked && host->file.config.save_config && host->state.was_up)
		done &= save_or_rescue(host);
	resolver_stop(host);
	link_watch_stop(host);
	supervisor_stop(host);
	control_socket_close(&host->control);
	control_socket_remove_stale(host->name);
	remove_link(host);
	network_remove(&host->network, &host->state.owned, &(struct plan){0});
	dns_clear(host);
	if (as_user_asked)
		done &= report(hooks_run(host, CONFIG_POST_DOWN, &error), &error);
	ev_timer_stop(host->loop, &host->save_timer);
	host->keeps_state = false;
	state_remove(host->name);
	state_fini(&host->state);
	return done;
}
