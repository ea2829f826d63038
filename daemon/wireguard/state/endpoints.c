#include "daemon/wireguard/state/endpoints.h"
#include "daemon/wireguard/state/timers.h"

/* What is still on its way in a stream must not draw the peer back into it. */
#define STREAM_DRAINS_NS (3 * NS_PER_S)

static uint64_t hash_of(const struct wg_device *device, const struct endpoint *endpoint)
{
	return short_hash(&device->hash_key, endpoint, sizeof(*endpoint));
}

struct wg_peer *wg_endpoints_find(const struct wg_device *device, const struct endpoint *endpoint)
{
	for (struct table_entry *e = table_first(&device->by_endpoint, hash_of(device, endpoint));
	     e; e = table_next(e)) {
		struct wg_peer *peer = CONTAINER_OF(e, struct wg_peer, by_endpoint);

		if (endpoint_equal(&peer->path.remote, endpoint))
			return peer;
	}
	return NULL;
}

void wg_endpoints_forget_limit(struct wg_peer *peer)
{
	wg_search_init(&peer->prober.search,
		       MIN(peer->device->mtu, WG_DATAGRAM_MAX - WG_TRANSPORT_OVERHEAD));
	peer->prober.large_count = 0;
	peer->prober.ended_ns = 0;
}

void wg_endpoints_set(struct wg_peer *peer, const struct path *path)
{
	struct wg_device *device = peer->device;

	if (peer->endpoint_listed)
		table_remove(&device->by_endpoint, &peer->by_endpoint);
	if (!path_is_like(&peer->path, path))
		wg_endpoints_forget_limit(peer);
	peer->path = *path;
	peer->endpoint_listed =
		endpoint_is_set(&path->remote) && !wg_endpoints_find(device, &path->remote);
	if (peer->endpoint_listed)
		table_insert(&device->by_endpoint, &peer->by_endpoint,
			     hash_of(device, &path->remote));
}

void wg_endpoints_heard(struct wg_peer *peer, const struct path *from, const struct instant *now)
{
	const bool moved = !path_is_like(&peer->path, from) ||
			   ip_addr_compare(&peer->path.local, &from->local) != 0 ||
			   peer->path.ifindex != from->ifindex;

	peer->heard_ns = now->ns;
	if (path_is_stream(from) && !path_is_stream(&peer->path) &&
	    age_ns(peer->left_stream_ns, now) < STREAM_DRAINS_NS)
		return;
	if (!path_is_stream(from) && path_is_stream(&peer->path)) {
		peer->left_stream_ns = now->ns;
		wg_timers_arm(peer, WG_TIMER_KEEPALIVE, now->ns); /* So that the peer follows. */
	}
	/* An endpoint that was listed for another peer may have become free. */
	if (moved || !peer->endpoint_listed)
		wg_endpoints_set(peer, from);
	if (moved)
		wg_tell(peer, WG_EVENT_ROAMED, now);
}

struct wg_peer *wg_device_find(const struct wg_device *device, const struct dh_public *key)
{
	for (struct table_entry *e = table_first(&device->by_key, wg_hash_of_key(device, key)); e;
	     e = table_next(e)) {
		struct wg_peer *peer = CONTAINER_OF(e, struct wg_peer, by_key);

		if (secret_equal(&peer->key, key, sizeof(*key)))
			return peer;
	}
	return NULL;
}
