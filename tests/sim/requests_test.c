/* What a node refuses, and what it reports. */
#include "tests/sim/world.h"

#include <errno.h>
#include <string.h>

static uint64_t drops(struct sim *sim, size_t host, const char *protocol, const char *reason)
{
	struct node_drop drop;
	size_t matches = 0;
	uint64_t count = 0;

	for (size_t i = 0; node_drop(sim->hosts[host].node, i, &drop); i++) {
		assert_non_null(drop.reason);
		if (strcmp(drop.protocol, protocol) == 0 && strcmp(drop.reason, reason) == 0) {
			matches++;
			count = drop.count;
		}
	}
	assert_int_equal(matches, 1);
	return count;
}

static void each_drop_is_counted_under_one_name(void **state)
{
	struct sim *sim = *state;
	const struct endpoint from = sim_outsider(0);
	const uint8_t ack[64] = {EMPTY_DATA}, data[32] = {TRANSPORT};

	sim->hosts[BOB].second_port = true;
	world_start(sim);
	sim_inject(sim, &from, sim_endpoint(BOB, SIM_PORT), ack, sizeof(ack));
	assert_int_equal(drops(sim, BOB, "rosenpass", "bad_mac"), 1);
	sim_inject(sim, &from, sim_endpoint(BOB, SIM_PORT), ack, 0);
	assert_int_equal(drops(sim, BOB, "wireguard", "bad_length"), 1);
	sim_inject(sim, &from, sim_endpoint(BOB, SIM_SECOND_PORT), data, sizeof(data));
	assert_int_equal(drops(sim, BOB, "wireguard", "wrong_port"), 1);
	sim_set_link(sim, BOB, false);
	sim_inject(sim, &from, sim_endpoint(BOB, SIM_PORT), ack, sizeof(ack));
	assert_int_equal(drops(sim, BOB, "rosenpass", "link_down"), 1);
}

static void R4_a_peer_that_is_added_again_takes_no_replayed_init_conf(void **state)
{
	struct sim *sim = *state;
	const struct endpoint from = sim_endpoint(ALICE, SIM_PORT);
	struct request_prefix prefix;
	struct request_peer block = sim_block(sim, BOB, ALICE, &prefix);
	uint8_t conf[176];

	sim_start(sim, BOB);
	sim_start(sim, ALICE);
	sim_advance(sim, MS(120));
	assert_int_equal(TAILQ_FIRST(&sim->flying)->data[0], INIT_CONF);
	memcpy(conf, TAILQ_FIRST(&sim->flying)->data, sizeof(conf));
	sim_advance(sim, SECONDS(1));

	sim_set(sim, BOB,
		&(struct request){.replace_peers = true, .peers = &block, .peer_count = 1});
	sim_inject(sim, &from, sim_endpoint(BOB, SIM_PORT), conf, sizeof(conf));
	assert_int_equal(drops(sim, BOB, "rosenpass", "old_biscuit"), 1);
	assert_int_equal(sim_status(sim, BOB, ALICE).exchanges, 0);
}

static void a_rekey_that_cannot_begin_says_why(void **state)
{
	struct sim *sim = *state;
	const struct dh_public *alice = &sim->hosts[ALICE].public,
			       *carol = &sim->hosts[CAROL].public;
	const struct instant now = {0};

	sim_start(sim, BOB);

	struct node *node = sim->hosts[BOB].node;

	assert_int_equal(node_rekey(node, carol, &now), -ENOENT);
	sim->hosts[BOB].peers[CAROL].present = true;
	assert_int_equal(sim_reload(sim, BOB), 0);
	assert_int_equal(node_rekey(node, carol, &now), -ENOTSUP);
	assert_int_equal(node_rekey(node, alice, &now), -EDESTADDRREQ);
	sim_set_link(sim, BOB, false);
	assert_int_equal(node_rekey(node, alice, &now), -ENETDOWN);
}

static void settings_that_contradict_themselves_are_refused(void **state)
{
	static struct mceliece_secret secret;
	struct sim *sim = *state;
	struct request_settings settings = {0};
	struct request_peer blocks[2] = {{.settings = &settings}, {.settings = &settings}};
	struct request request = {.replace_settings = true, .peers = blocks, .peer_count = 2};

	world_start(sim);

	struct node *node = sim->hosts[BOB].node;
	const struct instant now = sim_now(&sim->hosts[BOB]);

	assert_int_equal(node_apply(node, &request, &now), -EINVAL); /* One peer twice. */
	request.peer_count = 1;
	settings.rosenpass = true;
	assert_int_equal(node_apply(node, &request, &now), -EINVAL); /* No key pair of ours. */
	request.rosenpass_secret = &secret;
	settings.key.bytes[KEY_LEN - 1] = 1;
	assert_int_equal(node_apply(node, &request, &now), -ENOKEY);
	request.rosenpass_public = settings.key;
	assert_int_equal(node_apply(node, &request, &now), -ENOKEY);
	assert_true(world_carries_traffic(sim));
}

static void a_file_without_rosenpass_ends_the_post_quantum_sessions(void **state)
{
	struct sim *sim = *state;

	world_start(sim);
	sim_set(sim, BOB, &(struct request){.replace_settings = true});
	assert_null(sim_status(sim, BOB, ALICE).rosenpass);
	assert_string_equal(protection_name(sim_status(sim, BOB, ALICE).protection), "none");
	assert_int_equal(sim->hosts[BOB].tally[ALICE].events[NODE_EVENT_KEY_STALE], 1);
}

static void a_missing_private_key_is_named(void **state)
{
	struct sim *sim = *state;

	world_start(sim);
	sim_set(sim, ALICE, &(struct request){.has_private_key = true});

	const struct peer_status status = sim_status(sim, ALICE, BOB);

	assert_string_equal(reason_name(status.reason), "no_private_key");
	assert_string_equal(reason_explain(&status).text, "the interface has no private key");
}

static void a_request_can_take_one_prefix_away(void **state)
{
	struct sim *sim = *state;
	struct request_prefix prefix;
	struct request_peer block = sim_block(sim, BOB, ALICE, &prefix);

	world_start(sim);
	prefix.remove = true;
	block.replace_prefixes = block.has_preshared_key = block.has_keepalive = false;
	sim_set(sim, BOB, &(struct request){.peers = &block, .peer_count = 1});
	assert_null(wg_peer_next_prefix(sim_status(sim, BOB, ALICE).prefixes, NULL));
	world_assert_rosenpass(sim, true);
}

static void padding_stops_at_the_mtu(void **state)
{
	struct sim *sim = *state;

	world_start(sim);
	sim_send(sim, ALICE, BOB);
	node_set_mtu(sim->hosts[ALICE].node, 30);
	sim_send(sim, ALICE, BOB);
	assert_int_equal(TAILQ_FIRST(&sim->flying)->len, 32 + 32);
	assert_int_equal(TAILQ_NEXT(TAILQ_FIRST(&sim->flying), link)->len, 32 + 30);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WORLD_TEST(each_drop_is_counted_under_one_name),
		WORLD_TEST(R4_a_peer_that_is_added_again_takes_no_replayed_init_conf),
		WORLD_TEST(a_rekey_that_cannot_begin_says_why),
		WORLD_TEST(settings_that_contradict_themselves_are_refused),
		WORLD_TEST(a_file_without_rosenpass_ends_the_post_quantum_sessions),
		WORLD_TEST(a_missing_private_key_is_named),
		WORLD_TEST(a_request_can_take_one_prefix_away),
		WORLD_TEST(padding_stops_at_the_mtu),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
