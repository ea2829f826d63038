#include "daemon/monitor/mode/reconcile.h"

#include "daemon/monitor/mode/apply_file.h"
#include "daemon/monitor/mode/monitor.h"
#include "daemon/monitor/resolve/dns.h"

#include <errno.h>
#include <string.h>

/* IPv6, UDP and WireGuard's own headers. */
#define TUNNEL_OVERHEAD 80
#define USUAL_PATH_MTU 1500
#define IPV6_MTU_MIN 1280

/* What the tunnel is to become, and what it was. */
struct transition {
	struct loaded *file;
	bool is_reload;
	uint32_t mark, automatic_mark;
	uint32_t old_mtu; /* 0 unless it has been changed. */
	struct plan plan, sorted_plan, old_plan;
};

/* The file's mark; else one that a hook or `wg` has set; else, for a default route, our own. */
static bool choose_mark(struct host *host, struct transition *t, struct error *error)
{
	const struct state *state = &host->state;
	const uint32_t running = host->sockets.mark;

	t->mark = t->file->config.fwmark;
	if (!t->mark && running != state->file_mark && running != state->automatic_mark)
		t->mark = running;
	if (t->file->config.fwmark || !plan_needs_mark(&t->file->config))
		return true;
	/* The mark names the default route's table, and this one may be the engine's choice. */
	if (t->mark)
		return network_check_table(&host->network, t->mark, error);
	t->mark = state->automatic_mark;
	if (!t->mark && !network_free_table(&host->network, &t->mark, error))
		return false;
	t->automatic_mark = t->mark;
	return true;
}

static bool prepare(struct host *host, struct transition *t, struct error *error)
{
	struct plan *owned = &host->state.owned;

	plan_from_config(&t->plan, &t->file->config, t->mark);
	plan_add_all(&t->sorted_plan, &t->plan);
	plan_sort(&t->sorted_plan);
	plan_add_all(&t->old_plan, owned);
	if (!t->old_plan.failed)
		plan_add_all(owned, &t->plan);
	plan_sort(owned);
	if (t->automatic_mark)
		host->state.automatic_mark = t->automatic_mark;
	if (t->plan.failed || t->sorted_plan.failed || t->old_plan.failed || owned->failed) {
		owned->failed = false;
		error_set(error, "out of memory");
		return false;
	}
	return host_save(host, error);
}

static void narrow_to_path(struct host *host, uint32_t *mtu, const struct endpoint *to,
			   uint32_t mark)
{
	uint32_t path_mtu = endpoint_is_set(to) && !to->scope_id
				    ? network_path_mtu(&host->network, &to->addr, mark)
				    : 0;

	if (path_mtu && (!*mtu || path_mtu < *mtu))
		*mtu = path_mtu;
}

/* What fits the narrowest way to any peer. */
static uint32_t automatic_mtu(struct host *host, const struct transition *t)
{
	const struct loaded *file = t->file;
	uint32_t mtu = 0;

	for (size_t i = 0; i < file->config.peer_count; i++) {
		const struct config_peer *peer = &file->config.peers[i];
		const struct name *name = names_find(&file->names, &peer->public_key, false);

		narrow_to_path(host, &mtu, name ? &name->current : &peer->endpoint.numeric,
			       t->mark);
	}
	if (!mtu)
		mtu = network_default_mtu(&host->network);
	if (mtu < TUNNEL_OVERHEAD + CONFIG_MTU_MIN)
		mtu = USUAL_PATH_MTU;
	return MIN(mtu - TUNNEL_OVERHEAD, CONFIG_MTU_MAX);
}

static bool has_ipv6_address(const struct plan *plan)
{
	for (size_t i = 0; i < plan->count; i++)
		if (plan->items[i].kind == ITEM_ADDRESS &&
		    plan->items[i].prefix.addr.family == AF_INET6)
			return true;
	return false;
}

/* An automatic MTU is chosen once, and an MTU that somebody has set by hand stays until the file's
 * changes. */
static bool set_link(struct host *host, struct transition *t, struct error *error)
{
	struct network *network = &host->network;
	uint32_t mtu = t->file->config.mtu;
	struct link_state link;
	int failure = link_by_index(&network->netlink, &link, network->ifindex);

	if (!failure && (!host->state.was_up || mtu != host->state.file_mtu)) {
		mtu = mtu ? mtu : automatic_mtu(host, t);
		if (mtu < IPV6_MTU_MIN && has_ipv6_address(&t->plan)) {
			error_set(error,
				  "the MTU would be %u, and an IPv6 address needs %d: set MTU = %d",
				  mtu, IPV6_MTU_MIN, IPV6_MTU_MIN);
			return false;
		}
		t->old_mtu = link.mtu;
		failure = link_set_mtu(&network->netlink, network->ifindex, mtu);
	}
	if (!failure && !t->is_reload)
		failure = link_set_up(&network->netlink, network->ifindex);
	if (failure)
		error_set(error, "cannot set the link's MTU and bring it up: %s",
			  strerror(-failure));
	return !failure;
}

/* Removing an address can take others, and routes, along with it. So all is added once more. With
 * @undoing that is needed anyway, because the firewall has followed the other plan. */
static void settle(struct host *host, const struct plan *plan, struct plan *sorted, bool undoing)
{
	struct plan *owned = &host->state.owned;
	struct error error;

	network_remove(&host->network, owned, sorted);
	if ((undoing || owned->count != sorted->count) &&
	    !network_add(&host->network, plan, &error))
		log_warning("%s", error.text);
	plan_fini(owned);
	*owned = *sorted;
	*sorted = (struct plan){0};
}

static void undo(struct host *host, struct transition *t)
{
	struct error error;

	if (t->old_mtu &&
	    link_set_mtu(&host->network.netlink, host->network.ifindex, t->old_mtu) < 0)
		log_warning("cannot restore the MTU");
	if (!t->old_plan.failed)
		settle(host, &t->old_plan, &t->old_plan, true);
	if (!dns_set(host, &host->file.config, &error))
		log_warning("%s", error.text);
	sockets_premark(&host->sockets, host->sockets.mark);
}

/* After a crash, a file that has not changed leaves alone what hooks and `wg` have set. */
static int follow(struct host *host, struct transition *t, struct error *error)
{
	const struct key_id *applied = &host->state.file_digest;

	if (!t->is_reload && secret_equal(applied, &t->file->digest, sizeof(*applied)) &&
	    t->mark == host->sockets.mark)
		return 0;
	return follow_file(host, t->file, t->mark ? t->mark : host->sockets.mark,
			   !secret_is_zero(applied, sizeof(*applied)), error);
}

/* A mark goes only after the rules that look for it, or our datagrams would fall into the tunnel.
 */
static void drop_mark(struct host *host)
{
	int failure = supervisor_ask(host, &(struct request){.has_fwmark = true}, NULL, NULL, NULL);

	if (failure)
		log_warning("cannot take the mark off the sockets: %s", strerror(-failure));
}

static int carry_out(struct host *host, struct transition *t, struct error *error)
{
	if (!prepare(host, t, error))
		return -EIO;
	/* Before the rules, or our own datagrams would fall into the tunnel. */
	if (t->mark)
		sockets_premark(&host->sockets, t->mark);
	if (!set_link(host, t, error) || !network_add(&host->network, &t->plan, error) ||
	    !dns_set(host, &t->file->config, error))
		return -EIO;
	return follow(host, t, error);
}

int reconcile(struct host *host, struct loaded *file, struct error *error)
{
	struct transition t = {.file = file, .is_reload = file != &host->file};

	if (!choose_mark(host, &t, error))
		return -EIO;

	int failure = carry_out(host, &t, error);

	if (!failure) {
		settle(host, &t.plan, &t.sorted_plan, false);
		if (!t.mark && host->sockets.mark)
			drop_mark(host);
		host->state.file_mtu = host->file.config.mtu;
		host->state.file_mark = host->file.config.fwmark;
		host->state.file_saves = host->file.config.save_config;
		host->state.rescued = 0;
		host->state.automatic_mark = t.automatic_mark;
	} else if (t.is_reload) {
		undo(host, &t);
	}
	host_save_soon(host);
	plan_fini(&t.plan);
	plan_fini(&t.sorted_plan);
	plan_fini(&t.old_plan);
	return failure;
}
