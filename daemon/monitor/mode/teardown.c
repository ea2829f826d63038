#include "daemon/monitor/mode/teardown.h"

#include "daemon/monitor/file/saving.h"
#include "daemon/monitor/mode/monitor.h"
#include "daemon/monitor/process/hooks.h"
#include "daemon/monitor/resolve/dns.h"

#include <errno.h>
#include <string.h>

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

	if (as_user_asked)
		done &= saving_save(host);
	saving_rescue(host);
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
