#include "daemon/node/peer.h"

#include "daemon/node/describe.h"
#include "daemon/node/handover.h"
#include "daemon/node/schedule.h"
#include "daemon/node/settings.h"
#include "daemon/node/talk.h"
#include "daemon/node/ways.h"

#include <stdlib.h>

#define EXPIRY_CHECK_S 10

static void forget_failures(struct peer *peer)
{
	peer->unanswered_ns = peer->refused_ns = TIME_NEVER;
	peer->wrong_kinds = peer->lone_twins = 0;
}

static void on_wireguard_event(void *owner, enum wg_event event, const struct instant *now)
{
	struct peer *peer = owner;

	if (event == WG_EVENT_ESTABLISHED) {
		forget_failures(peer);
		talk_begin(peer);
	}
	if (event == WG_EVENT_REFUSED || event == WG_EVENT_UNCONFIRMED)
		peer->refused_ns = now->ns;
	peer->wrong_kinds += event == WG_EVENT_WRONG_KIND;
	peer->lone_twins += event == WG_EVENT_LONE_TWIN;
	if (event == WG_EVENT_UNANSWERED) {
		peer->unanswered_ns = now->ns;
		peer->unreachable = true;
	}
	if (peer->exchange) {
		handover_on_wireguard(peer->exchange, event, now);
		schedule_on_wireguard(&peer->exchange->schedule, event);
	}
	peer_wake(peer, now);
}

const struct wg_policy peer_policy = {
	.psks = handover_psks,
	.may_initiate = handover_may_initiate,
	.on_event = on_wireguard_event,
	.on_frame = talk_on_frame,
};

struct peer *peer_new(const struct dh_public *key)
{
	struct peer *peer = malloc(sizeof(*peer));

	if (!peer)
		return NULL;
	*peer = (struct peer){
		.wireguard = wg_peer_new(key, peer),
		.unanswered_ns = TIME_NEVER,
		.refused_ns = TIME_NEVER,
		.told_reason = REASON_IDLE,
		.ways = {.since_ns = TIME_NEVER, .knock_ns = TIME_NEVER},
	};
	if (!peer->wireguard) {
		free(peer);
		return NULL;
	}
	return peer;
}

void peer_attach(struct peer *peer, struct node *node, const struct instant *now)
{
	peer->node = node;
	peer->serial = ++node->last_serial;
	TAILQ_INSERT_TAIL(&node->peers, peer, link);
	node->peer_count++;
	wg_peer_attach(peer->wireguard, node->wireguard);
	peer_adopt(peer, settings_find(&node->settings, wg_peer_key(peer->wireguard)), now);
}

void peer_free(struct peer *peer)
{
	if (!peer)
		return;
	if (peer->node) {
		timer_set(&peer->node->timers, &peer->timer, TIME_NEVER);
		TAILQ_REMOVE(&peer->node->peers, peer, link);
		peer->node->peer_count--;
		desk_clear(&peer->talk.desk, &peer->node->upload_count);
	}
	wg_peer_free(peer->wireguard);
	secret_free(peer, sizeof(*peer));
}

struct peer *peer_find(const struct node *node, const struct dh_public *key)
{
	const struct wg_peer *found = wg_device_find(node->wireguard, key);

	return found ? wg_peer_owner(found) : NULL;
}

void peer_choose_handshake(struct peer *peer, const struct settings *settings,
			   const struct instant *now)
{
	static const enum wg_hybrid choices[] = {
		[HYBRID_UNSET] = WG_HYBRID_AUTO,
		[HYBRID_AUTO] = WG_HYBRID_AUTO,
		[HYBRID_TRUE] = WG_HYBRID_ONLY,
		[HYBRID_FALSE] = WG_HYBRID_NEVER,
	};
	const enum hybrid in_file =
		settings && settings->hybrid ? settings->hybrid : peer->node->settings.hybrid;
	const enum wg_hybrid choice = peer->needs_hybrid ? WG_HYBRID_ONLY : choices[in_file];
	struct wg_peer_report wireguard;

	wg_peer_report(peer->wireguard, &wireguard, now);
	if (choice == wireguard.hybrid)
		return;
	wg_peer_set_hybrid(peer->wireguard, choice, now);
	forget_failures(peer);
	peer_wake(peer, now);
}

static bool has_expired(const struct access *access, const struct instant *now)
{
	return access->expires && now->wall.tv_sec >= access->expires;
}

static void follow_access(struct peer *peer, const struct access *access, const struct instant *now)
{
	peer->access = access;
	peer->is_paused = access->is_disabled || has_expired(access, now);
	wg_peer_set_closed(peer->wireguard, peer->is_paused || access->invited_until);
	wg_peer_set_destinations(peer->wireguard,
				 &(struct wg_destinations){access->is_restricted,
							   access->destinations,
							   access->destination_count});
	if (peer->is_paused) {
		handover_stop(peer, now);
		wg_peer_revoke_psk(peer->wireguard, CLASSICAL_KEY_ID);
	}
}

void peer_adopt(struct peer *peer, const struct settings *settings, const struct instant *now)
{
	static const struct access unlimited;
	struct exchange *exchange = settings ? settings->exchange : NULL;
	const bool was_blocked = peer->blocked != NULL, was_paused = peer->is_paused;

	const bool had_tcp = peer->ways.tcp != NULL;

	peer->name = settings ? settings->name : NULL;
	peer->ways.tcp = settings && settings->has_tcp_endpoint ? &settings->tcp_endpoint : NULL;
	peer->blocked = exchange && exchange->settings.fault ? &exchange->settings : NULL;
	follow_access(peer, settings ? &settings->access : &unlimited, now);
	peer_choose_handshake(peer, settings, now);
	if (was_blocked || was_paused)
		forget_failures(peer);
	/* The other end may go on sending under a session that we have wiped. */
	peer->call_wanted |= was_paused && !peer->is_paused;
	if (exchange && !peer->blocked && !peer->is_paused && !peer->exchange)
		handover_start(peer, exchange, now);
	if (exchange && (peer->blocked || !exchange->settings.optional))
		wg_peer_revoke_psk(peer->wireguard, CLASSICAL_KEY_ID);
	if (exchange || was_blocked || was_paused || access_is_limited(peer->access) || had_tcp ||
	    peer->ways.tcp)
		peer_wake(peer, now);
}

/* Returns its next deadline. The wall clock may be set meanwhile, so that is never far off. */
static uint64_t watch_expiry(struct peer *peer, const struct instant *now)
{
	if (!peer->is_paused && has_expired(peer->access, now))
		follow_access(peer, peer->access, now);
	if (peer->is_paused || !peer->access->expires)
		return TIME_NEVER;
	return now->ns +
	       (uint64_t)MIN(peer->access->expires - now->wall.tv_sec, EXPIRY_CHECK_S) * NS_PER_S -
	       (uint64_t)now->wall.tv_nsec;
}

void peer_forget_endpoint(struct peer *peer, const struct instant *now)
{
	wg_peer_forget_endpoint(peer->wireguard);
	peer->has_endpoint = false;
	peer->told_path = (struct path){0};
	peer->ways.udp = peer->ways.other = (struct endpoint){0};
	forget_failures(peer);
	peer_wake(peer, now);
}

/* Reasons for which nothing is being tried count as one, or a link that comes up would announce
 * every one of its peers. */
static enum reason worth_telling(enum reason reason)
{
	bool resting = reason == REASON_LINK_DOWN || reason == REASON_NO_PRIVATE_KEY ||
		       reason == REASON_NO_ENDPOINT || reason == REASON_INVITED ||
		       reason == REASON_INVITATION_EXPIRED;

	return resting ? REASON_IDLE : reason;
}

/* Another connection from the same port is another path. */
static bool has_roamed(const struct path *told, const struct path *path)
{
	return !path_is_like(told, path) ||
	       (path->port == PORT_ACCEPTED && path->ifindex && path->ifindex != told->ifindex);
}

static void tell_changes(struct peer *peer, const struct instant *now)
{
	struct peer_status status;

	peer_status(peer, &status, now);

	const uint32_t path_mtu = status.wireguard.path_mtu,
		       shortfall = path_mtu < peer->node->mtu ? path_mtu : 0;

	if (!peer->ways.turns && has_roamed(&peer->told_path, &status.wireguard.path)) {
		peer->told_path = status.wireguard.path;
		peer_tell(peer, NODE_EVENT_ROAMED, NULL, now);
	}
	if (path_mtu && shortfall != peer->told_path_mtu) {
		peer->told_path_mtu = shortfall;
		peer_tell(peer, NODE_EVENT_PATH_MTU, NULL, now);
	}
	if (status.protection != peer->told_protection ||
	    worth_telling(status.reason) != peer->told_reason) {
		peer->told_protection = status.protection;
		peer->told_reason = worth_telling(status.reason);
		peer_tell(peer, NODE_EVENT_STATE, NULL, now);
	}
	if (status.wireguard.sending && peer->was_hybrid != status.wireguard.is_hybrid) {
		peer->was_hybrid = status.wireguard.is_hybrid;
		if (!peer->was_hybrid)
			peer_tell(peer, NODE_EVENT_DOWNGRADED, NULL, now);
	}
	if (peer->unreachable) {
		peer->unreachable = false;
		peer_tell(peer, NODE_EVENT_UNREACHABLE, NULL, now);
	}
}

/* With an exchange, the handshake follows the key (hand-over rule 4). An optional one may get no
 * answer, so WireGuard calls too. */
static void call(struct peer *peer, const struct instant *now)
{
	struct wg_peer_report wireguard;

	wg_peer_report(peer->wireguard, &wireguard, now);
	if (!peer->node->up || !wg_device_secret(peer->node->wireguard) || peer->blocked ||
	    !endpoint_is_set(&wireguard.path.remote))
		return;
	peer->call_wanted = false;
	if (handover_may_initiate(peer, now))
		wg_peer_call(peer->wireguard, now);
	if (peer->exchange && !wireguard.sending)
		schedule_call(&peer->exchange->schedule);
}

void peer_update(struct peer *peer, const struct instant *now)
{
	const uint64_t expiry_ns = watch_expiry(peer, now);
	const uint64_t ways_ns = ways_update(peer, now);

	if (peer->blocked)
		wg_peer_give_up(peer->wireguard);
	if (peer->call_wanted)
		call(peer, now);

	const uint64_t talk_ns = talk_update(peer, now);
	const uint64_t handover_ns =
		peer->exchange ? handover_update(peer->exchange, now) : TIME_NEVER;
	const uint64_t schedule_ns =
		peer->exchange ? schedule_update(peer->exchange, now) : TIME_NEVER;
	const uint64_t woken_ns = timer_due_ns(&peer->timer); /* By what those have done. */

	timer_set(&peer->node->timers, &peer->timer,
		  MIN(MIN(MIN(woken_ns, ways_ns), MIN(expiry_ns, talk_ns)),
		      MIN(handover_ns, schedule_ns)));
	tell_changes(peer, now);
}
