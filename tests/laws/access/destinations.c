/* Law A1 on one device, against a plain search of the prefixes as they were drawn. */
#include "base/bytes.h"
#include "config/value/values.h"
#include "tests/laws/wireguard/common.h"

#define LEN 120

struct limits {
	struct config_prefixes drawn, simple;
};

static void limits_fini(struct limits *limits)
{
	free(limits->drawn.items);
	free(limits->simple.items);
}

/* From so few that they often meet. */
static struct ip_addr draw_addr(sa_family_t family)
{
	return (struct ip_addr){
		family,
		{172, (uint8_t)law_below(4), (uint8_t)(law_below(4) << 6), (uint8_t)law_below(2)}};
}

static struct remote *restrict_any(struct rig *rig, struct limits *limits)
{
	struct remote *remote = any_remote(rig);

	for (size_t count = law_below(6); count; count--) {
		const struct ip_prefix prefix = {draw_addr(law_bool() ? AF_INET : AF_INET6),
						 (uint8_t)(15 + law_below(18))};

		LAW_CHECK(!prefixes_add(&limits->drawn, &prefix) &&
			  !prefixes_add(&limits->simple, &prefix));
	}
	prefixes_simplify(&limits->simple);
	remote_is_sent(remote, LEN);
	wg_peer_set_destinations(remote->peer, &(struct wg_destinations){true, limits->simple.items,
									 limits->simple.count});
	LAW_CHECK(!remote_report(remote).staged);
	remote_connect(remote, true);
	return remote;
}

static bool is_listed(const struct limits *limits, const struct ip_addr *addr)
{
	const struct ip_prefix host = ip_prefix_of_host(addr);
	bool is_listed = false;

	for (size_t i = 0; i < limits->drawn.count; i++)
		is_listed |= ip_prefix_covers(&limits->drawn.items[i], &host);
	return is_listed;
}

LAW(A1, a_restricted_peer_sends_only_to_its_destinations, 1000)
{
	static const uint8_t headers[] = {IPPROTO_HOPOPTS, IPPROTO_ROUTING, IPPROTO_DSTOPTS,
					  IPPROTO_AH};
	CLEANUP(limits_fini) struct limits limits = {0};
	OWNED_RIG rig = rig_new(law_rng());
	struct remote *remote = restrict_any(rig, &limits);
	const bool is_v4 = law_bool(), is_fragment = law_bool(), is_routed = !law_below(4);
	const struct ip_addr to = draw_addr(is_v4 ? AF_INET : AF_INET6);
	const uint8_t next = is_routed ? headers[law_below(ARRAY_LEN(headers))] : IPPROTO_UDP;
	uint8_t packet[LEN], message[LEN + 32];

	model_packet(packet, LEN, is_v4 ? &remote->v4 : &remote->v6, &to);
	if (is_v4) {
		packet[0] += is_routed;
		store_be16(&packet[6], is_fragment ? 0x2005 : 0);
	} else {
		packet[6] = is_fragment ? IPPROTO_FRAGMENT : next;
		packet[40] = next;
	}
	model_seal(&remote->session, message, packet, LEN);
	rig_receive(rig, &remote->path, message, sizeof(message));
	LAW_CHECK(rig->delivered.count == (is_listed(&limits, &to) && !is_routed));
}

LAW(A1, a_restricted_peer_hears_only_its_destinations_and_errors_about_them, 1000)
{
	CLEANUP(limits_fini) struct limits limits = {0};
	OWNED_RIG rig = rig_new(law_rng());
	struct remote *remote = restrict_any(rig, &limits);
	const bool is_v4 = law_bool(), is_icmp = law_below(4), is_error = law_below(4),
		   is_own = law_below(4);
	const struct ip_addr *own = is_v4 ? &remote->v4 : &remote->v6;
	const struct ip_addr from = draw_addr(own->family), about = draw_addr(own->family);
	const size_t at = is_v4 ? 20 : 40;
	uint8_t packet[LEN];

	model_packet(packet, LEN, &from, own);
	model_packet(&packet[at + 8], LEN - at - 8, is_own ? own : &from, &about);
	packet[is_v4 ? 9 : 6] = !is_icmp ? IPPROTO_UDP : is_v4 ? IPPROTO_ICMP : IPPROTO_ICMPV6;
	packet[at] = is_error ? 3 : is_v4 ? 8 : 128;
	if (is_v4)
		store_be16(&packet[6], 0);
	rig_send(rig, packet, LEN);
	LAW_CHECK(rig->sent.count == (is_listed(&limits, &from) || (is_icmp && is_error && is_own &&
								    is_listed(&limits, &about))));
}
