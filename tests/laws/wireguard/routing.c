/* Law T8: cryptokey routing, against a list that is searched bit by bit. */
#include "tests/laws/wireguard/common.h"

#define ROUTES_MAX 80

struct routes {
	struct route {
		struct ip_prefix prefix;
		struct remote *owner; /* NULL once it is gone. */
	} at[ROUTES_MAX];
	size_t count;
	struct ip_addr base;
};

static bool bit(const struct ip_addr *addr, size_t i)
{
	return addr->bytes[i / 8] >> (7 - i % 8) & 1;
}

static bool covers(const struct ip_prefix *prefix, const struct ip_addr *addr)
{
	for (size_t i = 0; i < prefix->len; i++) {
		if (bit(&prefix->addr, i) != bit(addr, i))
			return false;
	}
	return prefix->addr.family == addr->family;
}

static struct remote *model_owner(const struct routes *routes, const struct ip_addr *addr)
{
	const struct route *best = NULL;

	for (const struct route *r = routes->at; r < routes->at + routes->count; r++) {
		if (r->owner && covers(&r->prefix, addr) &&
		    (!best || r->prefix.len > best->prefix.len))
			best = r;
	}
	return best ? best->owner : NULL;
}

/* Both families draw near the same bytes, so that prefixes nest and only the family differs. */
static struct ip_addr draw_addr(const struct routes *routes)
{
	struct ip_addr addr = ip_addr_from(law_bool() ? AF_INET : AF_INET6, routes->base.bytes);

	for (size_t flips = law_below(3); flips; flips--)
		flip_any_bit(addr.bytes, ip_addr_len(&addr));
	return addr;
}

static struct ip_prefix draw_prefix(const struct routes *routes)
{
	if (routes->count && law_below(3) == 0)
		return routes->at[law_below(routes->count)].prefix;

	struct ip_prefix prefix = {.addr = draw_addr(routes)};
	size_t bits = 8 * ip_addr_len(&prefix.addr);

	prefix.len = (uint8_t)(law_bool() ? law_below(bits + 1) : 32 * law_below(bits / 32 + 1));
	return prefix;
}

static void change(struct routes *routes, struct remote *remote)
{
	const struct ip_prefix prefix = draw_prefix(routes);
	size_t kind = law_below(16);
	bool clear = kind == 0, add = kind > 4;

	for (struct route *r = routes->at; r < routes->at + routes->count; r++) {
		bool equal = r->prefix.len == prefix.len && covers(&r->prefix, &prefix.addr);

		if (add ? equal : r->owner == remote && (clear || equal))
			r->owner = NULL;
	}
	if (clear) {
		wg_peer_clear_prefixes(remote->peer);
	} else if (add) {
		LAW_CHECK(wg_device_reserve_prefixes(remote->rig->device, 1 + law_below(3)) == 0);
		wg_peer_add_prefix(remote->peer, &prefix);
		routes->at[routes->count++] = (struct route){prefix, remote};
	} else {
		wg_peer_remove_prefix(remote->peer, &prefix);
	}
}

static void check_listing(const struct routes *routes, const struct remote *remote)
{
	const struct ip_prefix *listed = NULL;

	for (const struct route *r = routes->at; r < routes->at + routes->count; r++) {
		if (r->owner != remote)
			continue;
		listed = wg_peer_next_prefix(remote->peer, listed);
		LAW_CHECK(listed && listed->len == r->prefix.len &&
			  covers(&r->prefix, &listed->addr));
		for (size_t i = listed->len; i < 128; i++)
			LAW_CHECK(!bit(&listed->addr, i));
	}
	LAW_CHECK(!wg_peer_next_prefix(remote->peer, listed));
}

/* In batches, because the last look-up of a batch is cached. */
#define BATCH 6

static void check_both_ways(struct rig *rig, const struct routes *routes)
{
	uint8_t rooms[BATCH][PACKET_HEADROOM + 48 + PACKET_TAILROOM], messages[BATCH][80];
	struct packet packets[BATCH];
	struct datagram datagrams[BATCH];
	struct remote *owners[BATCH], *senders[BATCH];
	struct ip_addr addrs[BATCH];
	size_t sent = 0, delivered = 0;

	for (size_t i = 0; i < BATCH; i++) {
		addrs[i] = i && law_below(3) == 0 ? addrs[i - 1] : draw_addr(routes);
		owners[i] = model_owner(routes, &addrs[i]);
		senders[i] = any_remote(rig);

		const struct ip_addr other = {.family = addrs[i].family};

		packets[i] = (struct packet){.data = rooms[i] + PACKET_HEADROOM, .len = 48};
		model_packet(packets[i].data, 48, &addrs[i], &other);
		model_seal(&senders[i]->session, messages[i], packets[i].data, 48);
		datagrams[i] =
			(struct datagram){{.data = messages[i], .len = 80}, &senders[i]->path};
		model_packet(packets[i].data, 48, &other, &addrs[i]);
	}
	wg_device_send(rig->device, packets, BATCH, &rig->now);
	wg_device_receive(rig->device, datagrams, BATCH, &rig->now);
	for (size_t i = 0; i < BATCH; i++) {
		size_t source_at = addrs[i].family == AF_INET ? 12 : 8;

		if (owners[i])
			LAW_CHECK(sent < rig->sent.count &&
				  remote_opens(&owners[i]->session, &rig->sent.at[sent++]));
		if (owners[i] == senders[i])
			LAW_CHECK(delivered < rig->delivered.count &&
				  same(rig->delivered.at[delivered++].data + source_at,
				       addrs[i].bytes, ip_addr_len(&addrs[i])));
	}
	LAW_CHECK(rig->sent.count == sent && rig->delivered.count == delivered);
	rig_clear(rig);
}

LAW(T8, the_longest_prefix_decides_both_ways, 40)
{
	OWNED_RIG rig = rig_new(law_rng());
	struct routes routes = {0};

	law_draw(routes.base.bytes, law_below(4) ? 16 : 4);
	for (size_t i = 0; i < RIG_REMOTES; i++) {
		remote_connect(&rig->remotes[i], false);
		wg_peer_clear_prefixes(rig->remotes[i].peer);
	}
	for (size_t step = 0; step < ROUTES_MAX; step++) {
		change(&routes, any_remote(rig));
		check_listing(&routes, any_remote(rig));
		check_both_ways(rig, &routes);
	}
}
