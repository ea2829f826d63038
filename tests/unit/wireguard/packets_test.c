/* What becomes of a packet beside being sealed: ECN, ICMP errors, staging and refusal. */
#include "tests/unit/wireguard/fixture.h"

enum {
	NOT_ECT,
	ECT1,
	ECT0,
	CE
};

static uint8_t packet[65536];

/* With a DSCP that must stay inside the tunnel. */
static void make_marked(uint8_t out[60], const struct ip_addr *addr, uint8_t ecn)
{
	uint8_t class = 0xb8 | ecn;

	model_packet(out, 60, addr, addr);
	if (addr->family == AF_INET6) {
		out[0] |= class >> 4;
		out[1] = (uint8_t)(class << 4 | 0x5);
		return;
	}
	out[1] = class;
	store_be16(&out[10], 0);
	store_be16(&out[10], model_sum(out, 20, 0) ^ 0xffffU);
}

static void the_outer_class_is_the_inner_ecn_but_never_ce(void **state)
{
	static const uint8_t outer[] = {NOT_ECT, ECT1, ECT0, ECT0};
	struct rig *rig = *state;
	struct remote *remote = &rig->remotes[0];

	remote_connect(remote, true);
	for (uint8_t i = 0; i < 8; i++) {
		make_marked(packet, i < 4 ? &remote->v4 : &remote->v6, i % 4);
		assert_int_equal(rig_send(rig, packet, 60), WG_OK);
		assert_int_equal(rig_last_sent(rig)->tos, outer[i % 4]);
	}
}

/* RFC 6040's figure 4, except that CE over Not-ECT is delivered: the outer header can be forged. */
static void congestion_marks_pass_inwards(void **state)
{
	static const uint8_t result[4][4] = {
		[NOT_ECT] = {NOT_ECT, NOT_ECT, NOT_ECT, NOT_ECT},
		[ECT1] = {ECT1, ECT1, ECT1, CE},
		[ECT0] = {ECT0, ECT1, ECT0, CE},
		[CE] = {CE, CE, CE, CE},
	};
	struct rig *rig = *state;
	struct remote *remote = &rig->remotes[0];
	uint8_t message[92];

	remote_connect(remote, true);
	for (uint8_t i = 0; i < 32; i++) {
		const struct ip_addr *addr = i < 16 ? &remote->v4 : &remote->v6;
		uint8_t inner = i / 4 % 4, outer = i % 4;

		make_marked(packet, addr, inner);
		model_seal(&remote->session, message, packet, 60);
		assert_int_equal(
			rig_offer(rig, &remote->path, (struct packet){message, 92, 0x20 | outer}),
			WG_OK);
		make_marked(packet, addr, result[inner][outer]);
		assert_memory_equal(rig->delivered.at[i].data, packet, 60);
	}
}

static void make_packet(size_t len, const char *source, const char *destination)
{
	const struct ip_addr from = rig_addr(source), to = rig_addr(destination);

	model_packet(packet, len, &from, &to);
}

/* Sends the packet, which has no route. */
static const struct record *error_for(struct rig *rig, size_t len)
{
	rig_clear(rig);
	assert_int_equal(rig_send(rig, packet, len), WG_DROP_NO_ROUTE);
	assert_int_equal(rig->sent.count, 0);
	return rig->delivered.count ? &rig->delivered.at[0] : NULL;
}

static void an_ipv4_error_quotes_what_fits_in_576_bytes(void **state)
{
	for (size_t len = 547; len <= 549; len++) {
		make_packet(len, "10.9.0.1", "172.16.0.1");

		const struct record *error = error_for(*state, len);
		const uint8_t *ip = error->data;

		assert_int_equal(error->len, MIN(28 + len, 576));
		assert_int_equal(load_be16(&ip[2]), error->len);
		assert_true(ip[0] == 0x45 && ip[8] > 1 && ip[9] == 1 && ip[20] == 3 && ip[21] == 1);
		assert_memory_equal(&ip[12], &packet[16], 4);
		assert_memory_equal(&ip[16], &packet[12], 4);
		assert_memory_equal(&ip[28], packet, error->len - 28);
		assert_int_equal(model_sum(ip, 20, 0), 0xffff);
		assert_int_equal(model_sum(&ip[20], error->len - 20, 0), 0xffff);
	}
}

static void an_ipv6_error_quotes_what_fits_in_1280_bytes(void **state)
{
	for (size_t len = 1231; len <= 1233; len++) {
		make_packet(len, "fd09::1", "fd08::1");

		const struct record *error = error_for(*state, len);
		const uint8_t *ip = error->data;

		assert_int_equal(error->len, MIN(48 + len, 1280));
		assert_int_equal(load_be16(&ip[4]), error->len - 40);
		assert_true(ip[0] == 0x60 && ip[6] == 58 && ip[7] > 1 && ip[40] == 1 &&
			    ip[41] == 3);
		assert_memory_equal(&ip[8], &packet[24], 16);
		assert_memory_equal(&ip[24], &packet[8], 16);
		assert_memory_equal(&ip[48], packet, error->len - 48);
		assert_int_equal(model_sum(&ip[8], error->len - 8, 58 + load_be16(&ip[4])), 0xffff);
	}
}

static void only_traffic_between_two_hosts_earns_an_error(void **state)
{
	static const char *const pairs[][2] = {
		{"0.0.0.0", "172.16.0.1"},	 {"10.9.0.1", "224.0.0.251"},
		{"10.9.0.1", "255.255.255.255"}, {"::", "fd08::1"},
		{"fd09::1", "ff02::2"},
	};

	for (size_t i = 0; i < ARRAY_LEN(pairs); i++) {
		make_packet(60, pairs[i][0], pairs[i][1]);
		assert_null(error_for(*state, 60));
	}
}

static void no_error_answers_an_error_or_a_later_fragment(void **state)
{
	static const struct {
		size_t len;
		bool answered;
		uint8_t bytes[64]; /* All but the version and the addresses. */
	} cases[] = {
		{28, true, {[9] = 1, [20] = 8}},
		{28, false, {[9] = 1, [20] = 3}},
		{28, false, {[9] = 1, [20] = 4}},
		{28, false, {[9] = 1, [20] = 5}},
		{28, false, {[9] = 1, [20] = 11}},
		{28, false, {[9] = 1, [20] = 12}},
		{20, false, {[9] = 1}},
		{28, true, {[6] = 0x20, [9] = 17}},
		{28, false, {[7] = 1, [9] = 17}},
		{48, true, {[6] = 58, [40] = 128}},
		{48, false, {[6] = 58, [40] = 1}},
		{48, false, {[6] = 58, [40] = 137}},
		{40, false, {[6] = 58}},
		{47, false, {[6] = 0, [40] = 17}},
		{64, true, {[6] = 0, [40] = 58, [41] = 1, [56] = 128}},
		{64, false, {[6] = 43, [40] = 60, [48] = 58, [56] = 1}},
		{56, true, {[6] = 44, [40] = 17, [43] = 1}},
		{56, false, {[6] = 44, [40] = 17, [43] = 8}},
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		bool v6 = cases[i].len >= 40;

		memcpy(packet, cases[i].bytes, sizeof(cases[i].bytes));
		packet[0] = v6 ? 0x60 : 0x45;
		memset(&packet[v6 ? 8 : 12], 0x20, v6 ? 32 : 8);
		if ((error_for(*state, cases[i].len) != NULL) != cases[i].answered)
			fail_msg("case %zu", i);
	}
}

static void errors_come_50_at_once_and_1000_a_second(void **state)
{
	make_packet(60, "10.9.0.1", "172.16.0.1");
	for (size_t i = 0; i < 50; i++)
		assert_non_null(error_for(*state, 60));
	rig_advance(*state, MILLIS(1) - 1);
	assert_null(error_for(*state, 60));
	rig_advance(*state, 1);
	assert_non_null(error_for(*state, 60));
}

static void a_peer_without_an_endpoint_is_unreachable(void **state)
{
	struct rig *rig = *state;
	struct remote *remote = &rig->remotes[0];

	wg_peer_set_endpoint(remote->peer, &(struct endpoint){0});
	assert_int_equal(remote_is_sent(remote, 84), WG_DROP_NO_ENDPOINT);
	wg_peer_initiate_now(remote->peer, &rig->now);
	assert_int_equal(rig->delivered.count, 1);
	assert_int_equal(rig->sent.count + remote_report(remote).staged, 0);
}

static void what_no_datagram_can_carry_is_refused(void **state)
{
	struct rig *rig = *state;
	struct remote *remote = &rig->remotes[0];

	remote_connect(remote, true);
	wg_device_set_mtu(rig->device, 0);
	assert_int_equal(remote_is_sent(remote, 65488), WG_OK);
	assert_int_equal(remote_is_sent(remote, 65496), WG_DROP_TOO_BIG);
	make_packet(40, "fd09::1", "fd00::1");
	assert_int_equal(rig_send(rig, packet, 39), WG_DROP_NOT_IP);
	assert_int_equal(rig->sent.count, 1);
}

static void our_own_datagram_is_not_sealed_for_its_peer_again(void **state)
{
	static const struct {
		size_t payload_at;
		bool loops;
		uint8_t bytes[48]; /* All but the addresses. */
	} cases[] = {
		{28, true, {0x45, [9] = 17}},
		{32, true, {0x46, [9] = 17}},
		{28, true, {0x45, [6] = 0x20, [9] = 17}},
		{28, false, {0x45, [7] = 1, [9] = 17}},
		{28, false, {0x45, [9] = 6}},
		{48, true, {0x60, [6] = 17}},
		{48, false, {0x60, [6] = 6}},
		{56, true, {0x60, [6] = 44, [40] = 17, [43] = 1}},
		{56, false, {0x60, [6] = 44, [40] = 17, [43] = 8}},
		{56, false, {0x60, [6] = 44, [40] = 6, [43] = 1}},
	};
	struct rig *rig = *state;
	uint8_t own[32];

	remote_connect(&rig->remotes[1], true);
	remote_connect(&rig->remotes[0], true);
	assert_int_equal(remote_is_sent(&rig->remotes[0], 84), WG_OK);
	memcpy(own, rig_last_sent(rig)->data, sizeof(own));
	for (size_t i = 0; i < 2 * ARRAY_LEN(cases); i++) {
		/* One peer may be reached through another. */
		const struct remote *to = &rig->remotes[i % 2];
		size_t at = cases[i / 2].payload_at;
		bool loops = cases[i / 2].loops && i % 2 == 0;

		memcpy(packet, cases[i / 2].bytes, sizeof(cases[0].bytes));
		if (packet[0] == 0x60)
			memcpy(&packet[24], to->v6.bytes, 16);
		else
			memcpy(&packet[16], to->v4.bytes, 4);
		memcpy(&packet[at], own, sizeof(own));
		assert_int_equal(rig_send(rig, packet, at + 32),
				 loops ? WG_DROP_ROUTING_LOOP : WG_OK);
		assert_int_equal(rig_send(rig, packet, at - 1), WG_OK);
		packet[at] = 1;
		assert_int_equal(rig_send(rig, packet, at + 32), WG_OK);
	}
	assert_int_equal(rig->delivered.count, 0);
}

static void the_newest_128_packets_wait_in_order(void **state)
{
	struct rig *rig = *state;
	struct remote *remote = &rig->remotes[0];

	for (size_t i = 0; i < 130; i++)
		assert_int_equal(remote_is_sent(remote, 32 + 16 * i),
				 i < 128 ? WG_OK : WG_DROP_STAGE_FULL);
	wg_device_set_mtu(rig->device, 9000);
	assert_int_equal(remote_responds(remote, rig_last_sent(rig)), WG_OK);
	assert_int_equal(rig->sent.count, 1 + 128);
	for (size_t i = 2; i < 130; i++)
		assert_int_equal(rig->sent.at[i - 1].len, 64 + 16 * i);
	assert_int_equal(rig->device->staged_len, 0);
}

static void all_peers_together_stage_16_mib(void **state)
{
	struct rig *rig = *state;

	for (size_t i = 0; i < 256; i++)
		assert_int_equal(remote_is_sent(&rig->remotes[i % 2], 65400), WG_OK);
	assert_int_equal(remote_is_sent(&rig->remotes[2], 65400), WG_DROP_STAGE_FULL);
	assert_int_equal(remote_report(&rig->remotes[2]).staged, 0);

	rig_advance(rig, SECONDS(107));
	assert_int_equal(wg_device_drops(rig->device, WG_DROP_GAVE_UP), 256);
	assert_int_equal(remote_is_sent(&rig->remotes[2], 65400), WG_OK);
}

static void a_foreign_source_is_kept_for_the_diagnosis(void **state)
{
	struct rig *rig = *state;
	struct remote *remote = &rig->remotes[0];

	remote_connect(remote, true);
	remote->v4 = rig->remotes[1].v4;
	assert_int_equal(remote_sends(remote, &remote->session, 84), WG_DROP_FOREIGN_SOURCE);

	const struct wg_peer_report report = remote_report(remote);

	assert_int_equal(ip_addr_compare(&report.foreign_source, &remote->v4), 0);
	assert_int_equal(report.foreign_source_ns, rig->now.ns);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(the_outer_class_is_the_inner_ecn_but_never_ce),
		RIG_TEST(congestion_marks_pass_inwards),
		RIG_TEST(an_ipv4_error_quotes_what_fits_in_576_bytes),
		RIG_TEST(an_ipv6_error_quotes_what_fits_in_1280_bytes),
		RIG_TEST(only_traffic_between_two_hosts_earns_an_error),
		RIG_TEST(no_error_answers_an_error_or_a_later_fragment),
		RIG_TEST(errors_come_50_at_once_and_1000_a_second),
		RIG_TEST(a_peer_without_an_endpoint_is_unreachable),
		RIG_TEST(what_no_datagram_can_carry_is_refused),
		RIG_TEST(our_own_datagram_is_not_sealed_for_its_peer_again),
		RIG_TEST(the_newest_128_packets_wait_in_order),
		RIG_TEST(all_peers_together_stage_16_mib),
		RIG_TEST(a_foreign_source_is_kept_for_the_diagnosis),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
