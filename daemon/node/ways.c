#include "daemon/node/ways.h"

/* Enough for two initiations, and for Rosenpass's first five InitHellos. */
#define TURN_NS (7 * NS_PER_S)
/* A family that is dead usually is so from the start. */
#define FIRST_TURN_NS (750 * NS_PER_MS)
#define KNOCK_GAP_NS (60 * NS_PER_S)
/* Some networks pass only the start of a flow. From the second on, each return to UDP that ends so
 * soon doubles the gap. */
#define RELAPSE_NS (60 * NS_PER_S)
#define RELAPSES_MAX 5U

/* Those by UDP come first. */
struct list {
	struct path paths[3];
	size_t count, udp_count;
};

static struct list list_of(const struct ways *ways)
{
	const struct endpoint *all[] = {&ways->udp, &ways->other, ways->tcp};
	struct list list = {0};

	for (size_t i = 0; i < ARRAY_LEN(all); i++) {
		if (!all[i] || !endpoint_is_set(all[i]))
			continue;
		list.paths[list.count++] = (struct path){
			.remote = *all[i], .port = all[i] == ways->tcp ? PORT_DIALLED : PORT_MAIN};
		list.udp_count += all[i] != ways->tcp;
	}
	return list;
}

static bool lists(const struct list *list, const struct path *path)
{
	for (size_t i = 0; i < list->count; i++)
		if (path_is_like(&list->paths[i], path))
			return true;
	return false;
}

void ways_configure(struct peer *peer, const struct request_peer *block, const struct instant *now)
{
	struct wg_peer_report wireguard;

	wg_peer_report(peer->wireguard, &wireguard, now);
	if (!block->call) { /* Or else it is one that was once learned. */
		peer->ways.udp = block->endpoint;
		peer->ways.other = block->other_endpoint;
	}
	if (path_is_stream(&wireguard.path)) {
		peer->ways.knock_ns = now->ns;
		peer_wake(peer, now);
		return;
	}
	wg_peer_set_endpoint(peer->wireguard, &block->endpoint);
	peer->told_path = (struct path){.remote = block->endpoint};
}

/* Or NULL, if Rosenpass goes its own way. */
static struct rp_peer *rosenpass_of(const struct peer *peer)
{
	const struct exchange *exchange = peer->exchange;

	return exchange && !exchange->settings.has_endpoint &&
			       !endpoint_is_set(&exchange->handover.caller.remote)
		       ? exchange->rosenpass
		       : NULL;
}

static void turn_to(struct peer *peer, const struct path *path, const struct instant *now)
{
	wg_peer_redirect(peer->wireguard, path, now);
	peer_wake(peer, now);
	if (rosenpass_of(peer)) {
		rp_peer_set_path(rosenpass_of(peer), path);
		rp_peer_resend(rosenpass_of(peer), now);
	}
}

static uint64_t seek(struct peer *peer, const struct list *list,
		     const struct wg_peer_report *wireguard, const struct instant *now)
{
	const struct rp_peer *rosenpass = rosenpass_of(peer);
	struct ways *ways = &peer->ways;
	const bool is_calling = wireguard->is_calling ||
				(rosenpass && rp_peer_report(rosenpass)->phase == RP_GREETING &&
				 peer->exchange->schedule.effort == RP_PERSIST);
	const uint64_t handshake_ns = (uint64_t)wireguard->last_handshake.tv_sec * NS_PER_S +
				      (uint64_t)wireguard->last_handshake.tv_nsec;
	const bool has_choice =
		list->count > 1 || (list->count && wireguard->path.port == PORT_ACCEPTED);

	/* Only an answer counts, since a way may work in one direction. One that carries Rosenpass
	 * and not WireGuard is no good either. */
	if ((endpoint_is_set(&ways->answered_by.remote) && !wireguard->is_calling) ||
	    handshake_ns != ways->handshake_ns) {
		ways->handshake_ns = handshake_ns;
		ways->since_ns = TIME_NEVER;
		ways->turns = 0;
	}
	ways->since_ns = is_calling && has_choice ? MIN(ways->since_ns, now->ns) : TIME_NEVER;
	if (ways->since_ns == TIME_NEVER)
		return TIME_NEVER;

	const bool hurries = !ways->turns && list->udp_count > 1 && !wireguard->sending;
	const uint64_t due_ns = ways->since_ns + (hurries ? FIRST_TURN_NS : TURN_NS);

	if (due_ns > now->ns)
		return due_ns;
	if (path_is_like(&list->paths[++ways->turns % list->count], &wireguard->path))
		ways->turns++;
	ways->since_ns = now->ns;
	turn_to(peer, &list->paths[ways->turns % list->count], now);
	return now->ns + TURN_NS;
}

static uint64_t knock(struct peer *peer, const struct list *list,
		      const struct wg_peer_report *wireguard, const struct instant *now)
{
	struct ways *ways = &peer->ways;

	if (!path_is_stream(&wireguard->path) && ways->knock_ns != TIME_NEVER && !ways->turns)
		ways->returned_ns = now->ns;
	if (!path_is_stream(&wireguard->path) || !list->udp_count || !wireguard->sending)
		return ways->knock_ns = TIME_NEVER;
	if (ways->returned_ns)
		ways->relapses = age_ns(ways->returned_ns, now) < RELAPSE_NS
					 ? MIN(ways->relapses + 1, RELAPSES_MAX)
					 : 0;
	ways->returned_ns = 0;
	if (ways->knock_ns <= now->ns) {
		/* Without a channel a knock is a handshake, of which there is one at a time. */
		for (size_t i = 0; i < (wireguard->has_channel ? list->udp_count : 1); i++)
			wg_peer_knock(peer->wireguard,
				      &list->paths[ways->knocks++ % list->udp_count], now);
		ways->knock_ns = TIME_NEVER;
	}
	return ways->knock_ns = MIN(ways->knock_ns,
				    now->ns + (KNOCK_GAP_NS << (MAX(ways->relapses, 1) - 1)));
}

uint64_t ways_update(struct peer *peer, const struct instant *now)
{
	const struct list list = list_of(&peer->ways);
	const struct path *answered_by = &peer->ways.answered_by;
	struct wg_peer_report wireguard;

	wg_peer_report(peer->wireguard, &wireguard, now);

	const bool is_lost = wireguard.path.port == PORT_DIALLED
				     ? !lists(&list, &wireguard.path)
				     : list.count && !endpoint_is_set(&wireguard.path.remote);

	if (is_lost)
		turn_to(peer, list.paths, now);
	else if (peer->ways.turns && !wireguard.is_calling && lists(&list, answered_by) &&
		 !path_is_like(answered_by, &wireguard.path))
		turn_to(peer, answered_by, now);
	if (is_lost)
		wg_peer_flush(peer->wireguard, now);

	const uint64_t seek_ns = seek(peer, &list, &wireguard, now),
		       knock_ns = knock(peer, &list, &wireguard, now);

	peer->ways.answered_by = (struct path){0};
	return MIN(seek_ns, knock_ns);
}
