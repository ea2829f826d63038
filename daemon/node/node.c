#include "daemon/node/node.h"

#include "daemon/node/describe.h"
#include "daemon/node/handover.h"
#include "daemon/node/peer.h"
#include "daemon/node/schedule.h"
#include "daemon/node/settings.h"

#include <errno.h>
#include <stdlib.h>

/* Peers updated in one tick. An update may cost an initiation, which is two DHs. */
#define UPDATES_PER_TICK 8

struct node *node_new(const struct node_setup *setup)
{
	struct node *node = malloc(sizeof(*node));

	if (!node)
		return NULL;
	*node = (struct node){
		.setup = *setup,
		.wireguard = wg_device_new(setup->wire, setup->rng, &peer_policy),
		.rosenpass = rp_server_new(setup->wire, setup->rng, handover_on_rosenpass),
		.up = setup->keys_only,
	};
	TAILQ_INIT(&node->peers);
	if (!node->wireguard || !node->rosenpass) {
		node_free(node);
		return NULL;
	}
	return node;
}

void node_free(struct node *node)
{
	if (!node)
		return;
	for (struct peer *peer = TAILQ_FIRST(&node->peers), *next; peer; peer = next) {
		next = TAILQ_NEXT(peer, link);
		peer_free(peer);
	}
	settings_fini(&node->settings);
	rp_server_free(node->rosenpass);
	wg_device_free(node->wireguard);
	public_keys_fini(&node->public_keys);
	free(node);
}

int node_offer_key(struct node *node, const struct key_id *id, const struct mceliece_public *bytes,
		   void (*release)(const struct mceliece_public *bytes))
{
	return public_keys_offer(&node->public_keys, id, bytes, release);
}

void node_set_link(struct node *node, bool up, const struct instant *now)
{
	struct peer *peer;

	if (node->setup.keys_only || node->up == up)
		return;
	node->up = up;
	wg_device_set_up(node->wireguard, up, now);
	TAILQ_FOREACH (peer, &node->peers, link)
		peer_wake(peer, now);
}

void node_set_mtu(struct node *node, uint32_t mtu)
{
	node->mtu = mtu;
	wg_device_set_mtu(node->wireguard, mtu);
}

void node_forget_source(struct node *node, const struct dh_public *key)
{
	struct peer *peer;

	if (key) {
		peer = peer_find(node, key);
		if (peer)
			peer_forget_source(peer);
		return;
	}
	TAILQ_FOREACH (peer, &node->peers, link)
		peer_forget_source(peer);
}

void node_send(struct node *node, struct packet *packets, size_t count, const struct instant *now)
{
	wg_device_send(node->wireguard, packets, count, now);
}

struct wg_device *node_device(struct node *node)
{
	return node->wireguard;
}

size_t node_sift(struct node *node, struct datagram *datagrams, size_t count,
		 const struct instant *now)
{
	size_t kept = 0; /* WireGuard's, gathered at the front to stay one batch. */

	for (size_t i = 0; i < count; i++) {
		const struct datagram *datagram = &datagrams[i];
		bool rosenpass = datagram->packet.len && rp_claims(datagram->packet.data[0]);

		if (rosenpass && node->up)
			rp_server_receive(node->rosenpass, datagram, now);
		else if (rosenpass)
			node->drops[NODE_DROP_LINK_DOWN]++;
		else if (datagram->from->port != PORT_ROSENPASS)
			datagrams[kept++] = *datagram;
		else
			node->drops[NODE_DROP_WRONG_PORT]++;
	}
	return kept;
}

void node_receive(struct node *node, struct datagram *datagrams, size_t count,
		  const struct instant *now)
{
	wg_device_receive(node->wireguard, datagrams, node_sift(node, datagrams, count, now), now);
}

void node_tick(struct node *node, const struct instant *now)
{
	rp_server_tick(node->rosenpass, now);
	wg_device_tick(node->wireguard, now);
	for (size_t i = 0; i < UPDATES_PER_TICK; i++) {
		struct timer *timer = timer_take_due(&node->timers, now->ns);

		if (!timer)
			break;
		peer_update(CONTAINER_OF(timer, struct peer, timer), now);
	}
}

uint64_t node_deadline_ns(const struct node *node)
{
	uint64_t wireguard_ns = wg_device_deadline_ns(node->wireguard);
	uint64_t rosenpass_ns = rp_server_deadline_ns(node->rosenpass);

	return MIN(timer_next_ns(&node->timers), MIN(wireguard_ns, rosenpass_ns));
}

struct rp_job *node_take_job(struct node *node, const struct instant *now)
{
	return rp_job_take(node->rosenpass, now);
}

void node_finish_job(struct node *node, struct rp_job *job, const struct instant *now)
{
	rp_job_finish(node->rosenpass, job, now);
}

int node_rekey(struct node *node, const struct dh_public *key, const struct instant *now)
{
	struct peer *peer = peer_find(node, key);

	if (!peer)
		return -ENOENT;
	if (!peer->exchange)
		return peer->blocked || peer->is_paused ? -ENOKEY : -ENOTSUP;
	if (!node->up)
		return -ENETDOWN;

	const struct path path = schedule_path(peer->exchange, now);

	if (!endpoint_is_set(&path.remote))
		return -EDESTADDRREQ;
	schedule_begin(peer->exchange, RP_PERSIST, now);
	peer_wake(peer, now);
	return 0;
}

void node_judge(struct node *node, const struct dh_public *key, enum join_verdict verdict,
		const struct instant *now)
{
	struct peer *peer = peer_find(node, key);
	struct channel_frame news;

	if (!peer || !desk_judge(&peer->talk.desk, &news, verdict, now))
		return;
	wg_peer_send_frame(peer->wireguard, &news, now);
	peer_wake(peer, now);
}

const struct dh_secret *node_private_key(const struct node *node)
{
	return wg_device_secret(node->wireguard);
}

const struct dh_public *node_public_key(const struct node *node)
{
	return wg_device_public(node->wireguard);
}

bool node_next_peer(const struct node *node, struct node_cursor *cursor, struct peer_status *out,
		    const struct instant *now)
{
	const struct peer *peer = peer_find(node, &cursor->key);

	/* Only a cursor whose peer has been removed needs the walk from the start. */
	if (!peer || peer->serial != cursor->serial)
		peer = TAILQ_FIRST(&node->peers);
	while (peer && peer->serial <= cursor->serial)
		peer = TAILQ_NEXT(peer, link);
	if (!peer)
		return false;
	*cursor = (struct node_cursor){peer->serial, *wg_peer_key(peer->wireguard)};
	peer_status(peer, out, now);
	return true;
}

bool node_find_peer(const struct node *node, const struct dh_public *key, struct peer_status *out,
		    const struct instant *now)
{
	const struct peer *peer = peer_find(node, key);

	if (peer)
		peer_status(peer, out, now);
	return peer != NULL;
}

bool node_drop(const struct node *node, size_t index, struct node_drop *out)
{
	static const struct node_drop own[NODE_VERDICT_COUNT] = {
		[NODE_DROP_WRONG_PORT] = {"wireguard", "wrong_port", 0},
		[NODE_DROP_LINK_DOWN] = {"rosenpass", "link_down", 0},
	};
	/* Each protocol's first verdict is "OK", which is no drop. */
	size_t wg = index + 1;
	size_t rp = wg - (WG_VERDICT_COUNT - 1);
	size_t ours = rp - RP_VERDICT_COUNT;

	if (wg < WG_VERDICT_COUNT)
		*out = (struct node_drop){"wireguard", wg_verdict_name((enum wg_verdict)wg),
					  wg_device_drops(node->wireguard, (enum wg_verdict)wg)};
	else if (rp < RP_VERDICT_COUNT)
		*out = (struct node_drop){"rosenpass", rp_verdict_name((enum rp_verdict)rp),
					  rp_server_drops(node->rosenpass, (enum rp_verdict)rp)};
	else if (ours < NODE_VERDICT_COUNT)
		*out = (struct node_drop){own[ours].protocol, own[ours].reason, node->drops[ours]};
	else
		return false;
	return true;
}
