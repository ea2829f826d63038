/* What changes of configuration do to a running device, and what it asks and tells its owner. */
#include "tests/unit/wireguard/fixture.h"

static void the_same_private_key_again_changes_nothing(void **state)
{
	struct rig *rig = *state;
	struct model_party party = rig->party;
	struct snapshot before;

	remote_connect(&rig->remotes[0], true);
	rig_snapshot(rig, &before);
	party.secret[0] |= 7; /* Clamping clears these. */
	rig_set_identity(rig, party.secret);
	assert_true(rig_is_unchanged(rig, &before));
}

static void after_a_new_private_key_old_sessions_only_receive(void **state)
{
	struct rig *rig = *state;
	struct remote *remote = &rig->remotes[0];
	const struct model_party party = rig_draw_party(rig);

	remote_connect(remote, false);
	rig_set_identity(rig, party.secret);
	assert_int_equal(remote_sends(remote, &remote->session, 84), WG_OK);
	assert_int_equal(remote_is_sent(remote, 84), WG_OK);
	assert_int_equal(rig->sent.count, 1);
	assert_int_equal(remote_responds(remote, rig_last_sent(rig)), WG_OK);
	assert_true(remote_opens(&remote->session, rig_last_sent(rig)));
}

static void the_first_private_key_sends_what_waited(void **state)
{
	struct rig *rig = *state;
	const struct model_party party = rig->party;

	rig_set_identity(rig, (const uint8_t[32]){0});
	assert_int_equal(remote_is_sent(&rig->remotes[0], 84), WG_OK);
	wg_peer_set_keepalive(rig->remotes[1].peer, 25, &rig->now);
	rig_advance(rig, SECONDS(60));
	assert_int_equal(rig->sent.count, 0);
	rig_set_identity(rig, party.secret);
	rig_advance(rig, 0);
	assert_int_equal(rig->sent.count, 2);
}

static void a_link_that_is_down_is_deaf_and_mute(void **state)
{
	struct rig *rig = *state;
	struct remote *remote = &rig->remotes[0];
	uint8_t message[148];

	remote_write_initiation(remote, message);
	assert_int_equal(rig_offer(rig, &remote->path, (struct packet){message, 148, 0}), WG_OK);
	wg_device_set_up(rig->device, false, &rig->now);
	wg_device_set_up(rig->device, false, &rig->now);
	assert_int_equal(wg_device_drops(rig->device, WG_DROP_LINK_DOWN), 1);
	assert_int_equal(remote_initiates(remote), WG_DROP_LINK_DOWN);
	assert_int_equal(remote_is_sent(remote, 84), WG_DROP_LINK_DOWN);
	wg_peer_set_keepalive(remote->peer, 25, &rig->now);
	wg_peer_initiate_now(remote->peer, &rig->now);
	rig_advance(rig, SECONDS(60));
	assert_int_equal(rig->sent.count, 0);

	wg_device_set_up(rig->device, true, &rig->now);
	rig_advance(rig, 0);
	assert_int_equal(rig->sent.count, 1);
}

static void a_removed_peer_leaves_nothing(void **state)
{
	struct rig *rig = *state;
	struct remote *remote = &rig->remotes[0];
	const struct dh_public key = *wg_peer_key(remote->peer);
	uint8_t message[148];

	remote_connect(remote, true);
	assert_ptr_equal(wg_peer_owner(wg_device_find(rig->device, &key)), remote);
	wg_peer_free(remote->peer);
	remote->peer = NULL;
	assert_null(wg_device_find(rig->device, &key));
	assert_int_equal(remote_sends(remote, &remote->session, 84), WG_DROP_UNKNOWN_INDEX);
	assert_int_equal(remote_is_sent(remote, 84), WG_DROP_NO_ROUTE);
	remote_write_initiation(remote, message);
	assert_int_equal(rig_receive(rig, &remote->path, message, 148), WG_DROP_UNKNOWN_PEER);
	assert_int_equal(wg_device_deadline_ns(rig->device), TIME_NEVER);
}

static void a_response_may_use_any_key_on_offer(void **state)
{
	static const struct sym_key other = {{1}};
	struct rig *rig = *state;
	struct remote *remote = &rig->remotes[0];
	uint8_t message[92];

	remote->psks[1] = remote->psks[0];
	remote->psks[0] = (struct wg_psk){&other, 7, TIME_NEVER};
	wg_peer_initiate_now(remote->peer, &rig->now);
	remote_write_response(remote, message, rig_last_sent(rig));
	assert_int_equal(rig_receive(rig, &remote->path, message, 92), WG_DROP_WRONG_PSK);
	assert_int_equal(remote->events[WG_EVENT_REFUSED], 1);

	remote->psk_count = 2;
	assert_int_equal(rig_receive(rig, &remote->path, message, 92), WG_OK);
	assert_int_equal(remote_report(remote).psk_id, 1);
}

static void without_a_key_an_initiation_only_shows_where_the_peer_is(void **state)
{
	struct rig *rig = *state;
	struct remote *remote = &rig->remotes[0];

	remote->psk_count = 0;
	remote->path = rig_path("198.51.100.7", 7);
	assert_int_equal(remote_initiates(remote), WG_DROP_NO_PSK);
	assert_int_equal(remote->events[WG_EVENT_KEYLESS], 1);
	assert_int_equal(remote_report(remote).path.remote.port, 7);
	assert_int_equal(rig->sent.count + rig->device->indices.count, 0);
}

static void packets_wait_until_the_owner_allows_a_handshake(void **state)
{
	struct rig *rig = *state;
	struct remote *remote = &rig->remotes[0];

	remote->may_initiate = false;
	assert_int_equal(remote_is_sent(remote, 84), WG_OK);
	assert_int_equal(remote->events[WG_EVENT_KEY_WANTED], 1);
	assert_int_equal(rig->sent.count, 0);
	remote->may_initiate = true;
	wg_peer_flush(remote->peer, &rig->now);
	assert_int_equal(remote_responds(remote, rig_last_sent(rig)), WG_OK);
	assert_int_equal(rig_last_sent(rig)->len, 128);
}

static void forced_initiations_keep_25_ms_apart(void **state)
{
	struct rig *rig = *state;

	for (size_t i = 0; i < 3; i++)
		wg_peer_initiate_now(rig->remotes[0].peer, &rig->now);
	rig_advance(rig, SECONDS(1));
	assert_int_equal(rig->sent.count, 2);
	assert_int_equal(rig->sent.at[1].at_ns - rig->sent.at[0].at_ns, MILLIS(25));
}

static void silence_clears_the_sticky_source(void **state)
{
	struct rig *rig = *state;
	struct remote *remote = &rig->remotes[0];

	remote->path.local = rig_addr("192.0.2.200");
	remote_connect(remote, true);
	assert_int_equal(remote_is_sent(remote, 84), WG_OK);
	assert_int_equal(rig_last_sent(rig)->path.local.family, AF_INET);
	rig_advance(rig, MILLIS(15333));
	assert_int_equal(remote->events[WG_EVENT_SILENT], 1);
	assert_int_equal(rig_last_sent(rig)->len, 148);
	assert_int_equal(rig_last_sent(rig)->path.local.family, AF_UNSPEC);

	assert_int_equal(remote_responds(remote, rig_last_sent(rig)), WG_OK);
	assert_int_equal(remote_report(remote).path.local.family, AF_INET);
	wg_peer_forget_source(remote->peer);
	assert_int_equal(remote_report(remote).path.local.family, AF_UNSPEC);
}

static void two_to_the_60_messages_bring_a_handshake(void **state)
{
	struct rig *rig = *state;
	struct remote *remote = &rig->remotes[0];

	remote_connect(remote, false);
	rig_advance(rig, SECONDS(5));
	remote->peer->slots.at[WG_SLOT_CURRENT]->send_counter = (UINT64_C(1) << 60) - 1;
	assert_int_equal(remote_is_sent(remote, 84), WG_OK);
	assert_false(remote_report(remote).initiating);
	assert_int_equal(remote_is_sent(remote, 84), WG_OK);
	assert_true(remote_report(remote).initiating);
}

static void only_what_the_socket_took_is_counted(void **state)
{
	struct rig *rig = *state;
	struct remote *remote = &rig->remotes[0];

	remote_connect(remote, true);
	assert_int_equal(remote_is_sent(remote, 84), WG_OK);
	rig->socket_full = true;
	assert_int_equal(remote_is_sent(remote, 84), WG_OK);
	assert_int_equal(remote_report(remote).tx_bytes, 148 + 32 + 128);
}

static void a_full_rate_limiter_refuses_new_sources(void **state)
{
	struct rig *rig = *state;
	struct wg_ratelimit *limit = &rig->device->ratelimit;
	struct ip_addr addr = {.family = AF_INET};

	for (uint32_t i = 0; i <= 65536; i++) {
		store_be32(addr.bytes, i);
		assert_int_equal(wg_ratelimit_allow(limit, &addr, &rig->now), i < 65536);
	}
	rig_advance(rig, SECONDS(1) + 1);
	assert_true(wg_ratelimit_allow(limit, &addr, &rig->now));
}

static void each_verdict_has_a_name_of_its_own(void **state)
{
	(void)state;
	for (enum wg_verdict a = 0; a < WG_VERDICT_COUNT; a++) {
		assert_non_null(wg_verdict_name(a));
		for (enum wg_verdict b = 0; b < a; b++)
			assert_string_not_equal(wg_verdict_name(a), wg_verdict_name(b));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(the_same_private_key_again_changes_nothing),
		RIG_TEST(after_a_new_private_key_old_sessions_only_receive),
		RIG_TEST(the_first_private_key_sends_what_waited),
		RIG_TEST(a_link_that_is_down_is_deaf_and_mute),
		RIG_TEST(a_removed_peer_leaves_nothing),
		RIG_TEST(a_response_may_use_any_key_on_offer),
		RIG_TEST(without_a_key_an_initiation_only_shows_where_the_peer_is),
		RIG_TEST(packets_wait_until_the_owner_allows_a_handshake),
		RIG_TEST(forced_initiations_keep_25_ms_apart),
		RIG_TEST(silence_clears_the_sticky_source),
		RIG_TEST(two_to_the_60_messages_bring_a_handshake),
		RIG_TEST(only_what_the_socket_took_is_counted),
		RIG_TEST(a_full_rate_limiter_refuses_new_sources),
		cmocka_unit_test(each_verdict_has_a_name_of_its_own),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
