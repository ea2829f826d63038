#include "daemon/monitor/mode/monitor.h"
#include "daemon/monitor/network/mtu.h"

/* A network comes up in several steps, and each peer costs a look at the routes. */
#define MTU_PAUSE_S 0.2
#define MTU_PAUSE_PER_PEER_S 0.0005

static void on_mtu_check(struct ev_loop *ev, ev_timer *watcher, int events)
{
	struct monitor *m = CONTAINER_OF(watcher, struct monitor, mtu_check);
	const struct link_state link = interface_look(&m->interface);

	(void)ev, (void)events;
	if (!link.ifindex || link.mtu != m->auto_mtu)
		return;

	const uint32_t fit =
		mtu_automatic(&m->interface, &m->file.config, &m->resolver.names, m->sockets.mark);

	/* Below that, the kernel would take away the link's IPv6, whoever has set it up. */
	const uint32_t mtu = MAX(fit, MIN(link.mtu, IPV6_MTU_MIN));

	if (!fit || mtu == link.mtu || link_set_mtu(&m->interface.netlink, link.ifindex, mtu) < 0)
		return;
	log_info("the MTU follows the route, and is now %u", mtu);
	m->auto_mtu = mtu;
	state_file_write_soon(&m->state);
}

static bool has_endpoint(const struct config *config)
{
	for (size_t i = 0; i < config->peer_count; i++)
		if (config->peers[i].endpoint.host)
			return true;
	return false;
}

void monitor_check_mtu(struct monitor *m)
{
	if (m->auto_mtu && !ev_is_active(&m->mtu_check) && has_endpoint(&m->file.config))
		main_loop_set_timer(&m->loop, &m->mtu_check,
				    MTU_PAUSE_S + MTU_PAUSE_PER_PEER_S *
							  (double)m->file.config.peer_count);
}

/* A name's new address may lie within the tunnel, or no longer. */
static void on_address(struct resolver *resolver, const struct name *name,
		       const struct endpoint *before)
{
	struct monitor *m = CONTAINER_OF(resolver, struct monitor, resolver);
	const struct ip_prefix old = ip_prefix_of_host(&before->addr),
			       new = ip_prefix_of_host(&name->current.addr);
	struct change change = {.kind = CHANGE_DECIDED};
	struct request_peer *block = request_add_peer(&change.request, &name->peer);

	if (!endpoint_equal(before, &name->current))
		m->chores.replan |= m->keeper.has_proposal ||
				    intent_claim(&m->keeper.intent, &old) ||
				    intent_claim(&m->keeper.intent, &new);
	monitor_check_mtu(m);
	if (!block)
		return;
	block->update_only = true;
	name_fill_block(name, block);
	changes_submit(&m->changes, &change);
}

static void on_new_routes(struct link_watch *watch)
{
	struct monitor *m = CONTAINER_OF(watch, struct monitor, link_watch);

	resolver_on_new_routes(&m->resolver);
	monitor_check_mtu(m);
}

void monitor_init(struct monitor *m, const char *name, enum config_mode mode, unsigned offloads)
{
	*m = (struct monitor){
		.name = name,
		.mode = mode,
		.control.fd = -1,
		.status.fd = -1,
		.changes = {.supervisor = &m->supervisor,
			    .sockets = &m->sockets,
			    .running = &m->running,
			    .keys = &m->keys},
		.link_watch = {.loop = &m->loop,
			       .interface = &m->interface,
			       .engine = &m->supervisor.channel,
			       .on_new_routes = on_new_routes},
	};
	state_file_init(&m->state, &m->loop, name);
	state_file_add_number(&m->state, "was_up", &m->was_up);
	state_file_add_number(&m->state, "blocks_all", &m->blocks_all);
	state_file_add_number(&m->state, "file_id", &m->file_id);
	state_file_add_number(&m->state, "file_mtu", &m->file_mtu);
	state_file_add_number(&m->state, "auto_mtu", &m->auto_mtu);
	state_file_add_number(&m->state, "port_is_drawn", &m->sockets.is_drawn);
	ev_init(&m->mtu_check, on_mtu_check);
	item_list_keep_in(&m->pre_up_prefixes, &m->state, "from_pre_up");
	hooks_init(&m->hooks, &m->state, keeper_on_hooks_route, &m->keeper);
	sidecar_init(&m->sidecar, &m->loop);
	interface_init(&m->interface, &m->state, offloads);
	marks_init(&m->marks, &m->state);
	keeper_init(&m->keeper, &m->state, &m->interface);
	dns_init(&m->dns, &m->state);
	resolver_init(&m->resolver, &m->dns);
	m->resolver.on_address = on_address;
	running_init(&m->running, &m->state);
	sockets_init(&m->sockets, offloads);
	changes_init(&m->changes);
}

/* The engine's keys expire with it, and another device must hear of that before we go. */
void monitor_stop_engine(struct monitor *m)
{
	struct error error;

	if (!m->loop.ev)
		return;
	ev_prepare_stop(m->loop.ev, &m->before_sleep);
	ev_stat_stop(m->loop.ev, &m->control.waker);
	ev_stat_stop(m->loop.ev, &m->status.waker);
	resolver_stop(&m->resolver);
	link_watch_stop(&m->link_watch);
	ev_timer_stop(m->loop.ev, &m->mtu_check);
	door_stop(&m->door, m->loop.ev);
	supervisor_stop(&m->supervisor);
	clock_file_close(&m->clock, &m->file.config);
	control_socket_close(&m->control);
	control_socket_leave(&m->status);
	if (!sidecar_flush(&m->sidecar, &error))
		log_error("%s", error.text);
	sidecar_fini(&m->sidecar);
}

void monitor_fini(struct monitor *m)
{
	monitor_stop_engine(m);
	control_socket_close(&m->control);
	control_socket_leave(&m->status);
	sockets_fini(&m->sockets);
	keeper_fini(&m->keeper);
	interface_fini(&m->interface);
	item_list_fini(&m->pre_up_prefixes);
	names_fini(&m->resolver.names);
	dns_fini(&m->dns);
	config_file_fini(&m->file);
	offers_fini(&m->offers);
	key_store_fini(&m->keys);
	running_fini(&m->running);
}

enum exit_status monitor_fail(const struct error *error)
{
	log_error("%s", error->text);
	return EXIT_FAILED;
}
