/* Laws C3 and H1 to H9: the handshake, step by step against the model. */
#include "tests/laws/wireguard/common.h"

#include <sodium.h>

static void from_hex(void *out, const char *hex)
{
	LAW_CHECK(sodium_hex2bin(out, 32, hex, 64, NULL, NULL, NULL) == 0);
}

static void check_rfc_7748_section_6_1(void)
{
	struct dh_secret alice;
	struct dh_public alice_public, bob_public, got;
	struct dh_shared shared, expected;

	from_hex(&alice, "77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a");
	from_hex(&alice_public, "8520f0098930a754748b7ddcb43ef75a0dbf3a0d26381af4eba4a98eaa9b4e6a");
	from_hex(&bob_public, "de9edb7d7b7dc1b4d35b61c2ece435373f8343c85b78674dadfc7e146f882b4f");
	from_hex(&expected, "4a5d9d5ba4ce2de1728e3bf480350f25e07e21c947d19e3376f09b3c1e161742");
	dh_derive_public(&got, &alice);
	LAW_CHECK(same(&got, &alice_public, 32));
	LAW_CHECK(dh_agree(&shared, &alice, &bob_public) && same(&shared, &expected, 32));
}

static struct model_party draw_weak_party(void)
{
	struct model_party party = {0};

	model_low_order_point(party.public, law_below(MODEL_LOW_ORDER_COUNT));
	party.public[31] |= law_bool() ? 0x80 : 0; /* X25519 ignores this bit. */
	return party;
}

LAW(C3, both_sides_agree_unless_the_result_is_zero, 50)
{
	struct dh_secret a, b;
	struct dh_public a_public, b_public, weak;
	struct dh_shared ab, ba;

	check_rfc_7748_section_6_1();
	dh_generate(&a, law_rng());
	dh_generate(&b, law_rng());
	dh_derive_public(&a_public, &a);
	dh_derive_public(&b_public, &b);
	LAW_CHECK(dh_agree(&ab, &a, &b_public) && dh_agree(&ba, &b, &a_public));
	LAW_CHECK(same(&ab, &ba, 32));

	const struct model_party party = draw_weak_party();

	memcpy(weak.bytes, party.public, 32);
	LAW_CHECK(!dh_agree(&ab, &a, &weak));
}

/* Each message is what an attacker who knows the zero result would write. */
LAW(C3, a_zero_result_aborts_the_step, 60)
{
	OWNED_RIG rig = rig_new(law_rng());
	struct remote *remote = any_remote(rig);
	struct model_handshake *hs = &remote->handshake;
	size_t place = law_below(3);
	struct snapshot before;
	uint8_t message[MODEL_MESSAGE_MAX];
	size_t len = INITIATION_LEN;

	if (place == 0) { /* The peer's static key. */
		remote_replace(remote, draw_weak_party());
		LAW_CHECK(remote_is_sent(remote, 84) == WG_OK && rig->sent.count == 0);
		LAW_CHECK(wg_device_deadline_ns(rig->device) == TIME_NEVER);
		remote_write_initiation(remote, message);
	} else if (place == 1) { /* The initiator's ephemeral. */
		remote_write_initiation(remote, message);
		hs->ephemeral = draw_weak_party();
		model_write_initiation(hs, message, &remote->party);
	} else { /* The responder's. */
		wg_peer_initiate_now(remote->peer, &rig->now);
		LAW_CHECK(model_read_initiation(hs, rig_last_sent(rig)->data, &remote->party));
		hs->ephemeral = draw_weak_party();
		model_write_response(hs, message, remote->psk.bytes);
		len = RESPONSE_LEN;
	}
	rig_snapshot(rig, &before);
	LAW_CHECK(rig_receive(rig, &remote->path, message, len) == WG_DROP_WEAK_KEY);
	LAW_CHECK(rig_is_unchanged(rig, &before));
}

LAW(H1, the_keys_of_an_identity_are_the_models, 60)
{
	OWNED_RIG rig = rig_new(law_rng());
	struct remote *remote = any_remote(rig);
	const struct wg_device *device = rig->device;
	uint8_t secret[32] = {0}, expected[32];

	draw_history(rig);
	if (law_bool())
		law_draw(secret, sizeof(secret));
	else
		secret[0] = (uint8_t)law_below(3); /* Clamping would make all of these alike. */
	rig_set_identity(rig, secret);
	if (sodium_is_zero(secret, sizeof(secret))) {
		LAW_CHECK(!wg_device_secret(device) && !wg_device_public(device));
		LAW_CHECK(remote_is_sent(remote, 84) == WG_OK);
		LAW_CHECK(remote_initiates(remote) == WG_DROP_NO_IDENTITY && rig->sent.count == 0);
		return;
	}
	LAW_CHECK(same(wg_device_secret(device), rig->party.secret, 32));
	LAW_CHECK(same(wg_device_public(device), rig->party.public, 32));
	model_labelled_key(expected, "mac1----", rig->party.public);
	LAW_CHECK(same(&device->cookies.mac1_key, expected, 32));
	model_labelled_key(expected, "cookie--", rig->party.public);
	LAW_CHECK(same(&device->cookies.reply_key, expected, 32));

	remote_connect(remote, law_bool());
	LAW_CHECK(model_dh(expected, remote->party.secret, rig->party.public));
	LAW_CHECK(same(&remote->peer->static_shared, expected, 32));
}

/* The model's side of what the device has just drawn. A hybrid responder draws m after its key. */
static struct model_handshake with_last_draws(const struct rig *rig, bool initiator)
{
	const bool hybrid = rig_kind == WG_HYBRID;
	struct model_handshake hs = {
		.hybrid = hybrid,
		.ephemeral =
			model_party(hybrid && !initiator ? rig->earlier_key : rig->last_draw[32]),
		.index = (uint32_t)model_le(rig->last_draw[4], 4),
	};

	memcpy(hs.kem_seed, rig->last_draw[64], 64);
	memcpy(hs.kem_m, rig->last_draw[32], 32);
	model_timestamp(hs.timestamp, &rig->now.wall);
	if (hybrid)
		model_mark(hs.timestamp);
	return hs;
}

static void check_message(const struct record *record, const struct path *to,
			  const uint8_t *expected, size_t len)
{
	LAW_CHECK(record->len == len && same(record->data, expected, len));
	LAW_CHECK(record->tos == 0x88 && same_path(&record->path, to));
}

LAW(H2, an_initiation_is_the_models, 100)
{
	OWNED_RIG rig = rig_new(law_rng());
	struct remote *remote = any_remote(rig);
	const struct wg_pending *pending = &remote->peer->pending[rig_kind];
	uint8_t expected[MODEL_MESSAGE_MAX];

	if (law_bool())
		draw_history(rig);
	wg_peer_initiate_now(remote->peer, &rig->now);

	struct model_handshake hs = with_last_draws(rig, true);

	memcpy(hs.remote_static, remote->party.public, 32);
	model_write_initiation(&hs, expected, &rig->party);
	LAW_CHECK(rig->sent.count == 1);
	check_message(rig_last_sent(rig), &remote->path, expected, INITIATION_LEN);
	LAW_CHECK(same(&pending->noise.transcript.chaining_key, hs.c, 32));
	LAW_CHECK(same(pending->noise.transcript.hash, hs.h, 32));
	LAW_CHECK(same(&pending->noise.ephemeral, hs.ephemeral.secret, 32));
	LAW_CHECK(wg_index_value(&pending->index) == hs.index);
}

/* The device keeps no responder's state, so that is read where the device reads it. */
static void check_responder_state(const struct rig *rig, const struct wg_peer *peer,
				  const uint8_t *message, const struct model_handshake *hs)
{
	struct noise_responder state;
	struct noise_timestamp timestamp;
	struct wg_fields fields;

	wg_fields_read(&fields, message, INITIATION_LEN);
	LAW_CHECK(noise_read_static(&state, &fields, &rig->device->identity) == WG_OK);
	LAW_CHECK(noise_read_timestamp(&state, &timestamp, &fields, &peer->static_shared) == WG_OK);
	LAW_CHECK(same(&state.transcript.chaining_key, hs->c, 32));
	LAW_CHECK(same(state.transcript.hash, hs->h, 32));
	LAW_CHECK(same(&state.remote_ephemeral, hs->remote_ephemeral, 32));
	LAW_CHECK(same(&state.remote_static, hs->remote_static, 32));
	LAW_CHECK(same(&peer->greatest_timestamp, hs->timestamp, 12));
	LAW_CHECK(peer->initiation_taken_ns == rig->now.ns);
}

LAW(H2, an_initiation_gets_the_models_verdict_and_response, 150)
{
	OWNED_RIG rig = rig_new(law_rng());
	struct remote *remote = any_remote(rig);
	const struct path from = draw_path();
	uint8_t message[MODEL_MESSAGE_MAX], expected[MODEL_MESSAGE_MAX];

	if (law_bool())
		draw_history(rig);
	remote_write_initiation(remote, message);
	if (law_bool()) /* A changed index or mac2 is still a good message. */
		flip_any_bit(message + 4, law_bool() ? 4 : INITIATION_LEN - 4);
	if (law_bool())
		model_mac1(message, INITIATION_LEN, rig->party.public);

	bool taken = rig_receive(rig, &from, message, INITIATION_LEN) == WG_OK;
	struct model_handshake hs = with_last_draws(rig, false);

	LAW_CHECK(taken == model_read_initiation(&hs, message, &rig->party));
	LAW_CHECK(rig->sent.count == taken);
	if (!taken)
		return;
	check_responder_state(rig, remote->peer, message, &hs);
	model_write_response(&hs, expected, remote->psk.bytes);
	check_message(rig_last_sent(rig), &from, expected, RESPONSE_LEN);
}

LAW(H2, a_response_gets_the_models_verdict, 150)
{
	OWNED_RIG rig = rig_new(law_rng());
	struct remote *remote = any_remote(rig);
	uint8_t message[MODEL_MESSAGE_MAX];

	draw_history(rig);
	wg_peer_initiate_now(remote->peer, &rig->now);

	struct model_handshake hs = with_last_draws(rig, true);

	memcpy(hs.remote_static, remote->party.public, 32);
	model_write_initiation(&hs, message, &rig->party);
	remote_write_response(remote, message, rig_last_sent(rig));
	if (law_bool())
		flip_any_bit(message + 4, law_bool() ? 4 : RESPONSE_LEN - 4);
	if (law_bool())
		model_mac1(message, RESPONSE_LEN, rig->party.public);
	if (law_below(4) == 0) /* The key counts as it is when the response comes. */
		flip_any_bit(remote->psk.bytes, 32);

	bool taken = rig_receive(rig, &remote->path, message, RESPONSE_LEN) == WG_OK;

	LAW_CHECK(taken == model_read_response(&hs, message, &rig->party, remote->psk.bytes));
	LAW_CHECK(remote_report(remote).initiating == !taken);
	if (taken) {
		struct model_session session = model_derive(&hs, true);

		model_seal(&session, message, message, 0);
		LAW_CHECK(rig_last_sent(rig)->len == 32);
		LAW_CHECK(same(rig_last_sent(rig)->data, message, 32));
	}
}

static void check_others_unchanged(const struct remote *remote, const struct snapshot *before)
{
	const struct rig *rig = remote->rig;

	for (const struct remote *other = rig->remotes; other < rig->remotes + RIG_REMOTES; other++)
		LAW_CHECK(other == remote || remote_is_unchanged(other, before));
	LAW_CHECK(same(&rig->device->identity, &before->identity, sizeof(before->identity)));
	LAW_CHECK(rig->delivered.count == 0);
}

/* The rig itself checks that no handshake message is altered by being read. */
LAW(H3, a_step_changes_nothing_else, 80)
{
	OWNED_RIG rig = rig_new(law_rng());
	struct remote *remote = any_remote(rig);
	const struct wg_peer *peer = remote->peer;
	struct snapshot before;
	const struct wg_peer *old = &before.peers[remote - rig->remotes];

	draw_history(rig);
	rig_snapshot(rig, &before);
	wg_peer_initiate_now(remote->peer, &rig->now);
	check_others_unchanged(remote, &before);
	LAW_CHECK(same(&peer->slots, &old->slots, sizeof(old->slots)));
	LAW_CHECK(peer->rx_bytes == old->rx_bytes &&
		  peer->tx_bytes == old->tx_bytes + INITIATION_LEN);

	const struct noise_initiator pending = peer->pending[rig_kind].noise;

	if (law_bool()) {
		LAW_CHECK(remote_responds(remote, rig_last_sent(rig)) == WG_OK);
		LAW_CHECK(same(&peer->greatest_timestamp, &old->greatest_timestamp, 12));
	} else {
		LAW_CHECK(remote_initiates(remote) == WG_OK);
		LAW_CHECK(same(&peer->pending[rig_kind].noise, &pending, sizeof(pending)));
		LAW_CHECK(peer->slots.at[WG_SLOT_CURRENT] == old->slots.at[WG_SLOT_CURRENT]);
		LAW_CHECK(
			same(&peer->last_handshake, &old->last_handshake, sizeof(struct timespec)));
	}
	check_others_unchanged(remote, &before);
}

static void pass_on(struct remote *from, struct remote *to)
{
	const struct record *record = rig_last_sent(from->rig);

	LAW_CHECK(rig_receive(to->rig, &to->path, record->data, record->len) == WG_OK);
}

LAW(H4, two_devices_reach_matching_keys, 80)
{
	OWNED_RIG alice = rig_new(law_rng());
	OWNED_RIG bob = rig_new(law_rng());
	struct remote *at_alice = &alice->remotes[0], *at_bob = &bob->remotes[0];
	uint8_t timestamp[12];

	remote_replace(at_alice, bob->party);
	remote_replace(at_bob, alice->party);
	at_bob->psk = at_alice->psk;

	LAW_CHECK(remote_is_sent(at_alice, 84) == WG_OK);
	pass_on(at_alice, at_bob);
	pass_on(at_bob, at_alice);

	const struct wg_session *hers = at_alice->peer->slots.at[WG_SLOT_CURRENT];
	const struct wg_session *his = at_bob->peer->slots.at[WG_SLOT_NEXT];

	LAW_CHECK(same(&hers->keys.send, &his->keys.receive, 32));
	LAW_CHECK(same(&hers->keys.receive, &his->keys.send, 32));
	LAW_CHECK(!same(&hers->keys.send, &hers->keys.receive, 32));
	LAW_CHECK(hers->remote_index == wg_index_value(&his->index));
	LAW_CHECK(his->remote_index == wg_index_value(&hers->index));
	model_timestamp(timestamp, &alice->now.wall);
	if (rig_kind == WG_HYBRID)
		model_mark(timestamp);
	LAW_CHECK(same(&at_bob->peer->greatest_timestamp, timestamp, 12));
}

LAW(H5, an_index_is_the_first_free_draw, 80)
{
	OWNED_RIG rig = rig_new(law_rng());
	const struct table *indices = &rig->device->indices;
	struct remote *remote = &rig->remotes[0];
	bool initiator = law_bool();
	uint8_t taken[2][4], wanted[4];

	remote_connect(&rig->remotes[1], law_bool());
	model_put_le(taken[0], 4, rig->remotes[1].session.remote_index);
	wg_peer_initiate_now(rig->remotes[2].peer, &rig->now);
	memcpy(taken[1], rig_last_sent(rig)->data + 4, 4);
	do
		model_put_le(wanted, 4, law_bool() ? law_u64() : law_below(2) - 1);
	while (same(wanted, taken[0], 4) || same(wanted, taken[1], 4));
	for (size_t collisions = law_below(RIG_SCRIPT_MAX); collisions; collisions--)
		rig_script(rig, taken[law_below(2)], 4);
	rig_script(rig, wanted, 4);

	if (initiator)
		wg_peer_initiate_now(remote->peer, &rig->now);
	else
		LAW_CHECK(remote_initiates(remote) == WG_OK);
	LAW_CHECK(same(rig_last_sent(rig)->data + 4, wanted, 4));
	LAW_CHECK(indices->count == 3 + TWINS * (1 + initiator));
	if (initiator)
		LAW_CHECK(remote_responds(remote, rig_last_sent(rig)) == WG_OK);

	const struct wg_session *session =
		remote->peer->slots.at[initiator ? WG_SLOT_CURRENT : WG_SLOT_NEXT];

	LAW_CHECK(wg_index_find(indices, (uint32_t)model_le(wanted, 4)) == &session->index);
	LAW_CHECK(indices->count == 3 + TWINS && !table_next(&session->index.entry));
}

LAW(H6, a_new_session_is_fresh_and_in_its_slot, 80)
{
	OWNED_RIG rig = rig_new(law_rng());
	struct remote *remote = any_remote(rig);
	bool initiator = law_bool();

	draw_history(rig);
	remote->psks[0].id = law_u64();
	if (initiator)
		remote_connect(remote, true);
	else
		LAW_CHECK(remote_initiates(remote) == WG_OK);

	const struct wg_session *session =
		remote->peer->slots.at[initiator ? WG_SLOT_CURRENT : WG_SLOT_NEXT];

	LAW_CHECK(same(&session->keys.send, remote->session.receive, 32));
	LAW_CHECK(same(&session->keys.receive, remote->session.send, 32));
	LAW_CHECK(session->initiator == initiator &&
		  session->remote_index == remote->session.index);
	LAW_CHECK(session->born_ns == rig->now.ns && session->psk_id == remote->psks[0].id);
	LAW_CHECK(session->send_counter == initiator); /* Its keepalive has gone out. */
	LAW_CHECK(sodium_is_zero((const void *)&session->replay, sizeof(session->replay)));
}

LAW(H7, no_secret_outlives_its_handshake, 80)
{
	OWNED_RIG rig = rig_new(law_rng());
	struct remote *remote = any_remote(rig);

	wg_peer_initiate_now(remote->peer, &rig->now);

	const struct noise_initiator secrets = remote->peer->pending[rig_kind].noise;
	uint32_t index = (uint32_t)model_le(rig->last_draw[4], 4);

	LAW_CHECK(meter_finds(secrets.ephemeral.bytes));
	meter.watched = secrets.ephemeral.bytes;
	switch (law_below(7)) {
	case 0:
		LAW_CHECK(remote_responds(remote, rig_last_sent(rig)) == WG_OK);
		break;
	case 1:
		wg_device_set_up(rig->device, false, &rig->now);
		break;
	case 2:
		rig_set_identity(rig, remote->party.secret);
		break;
	case 3:
		remote_replace(remote, remote->party);
		break;
	case 4: /* Abandoned, because the peer's own handshake came first. */
		remote_connect(remote, false);
		rig_advance(rig, MILLIS(5333 - 30));
		break;
	case 5: /* Abandoned for want of a key. */
		remote->may_initiate = false;
		rig_advance(rig, MILLIS(5333));
		break;
	default: /* The responder's ephemeral goes at once. */
		LAW_CHECK(remote_initiates(remote) == WG_OK);

		const struct model_party ephemeral = with_last_draws(rig, false).ephemeral;

		LAW_CHECK(!meter_finds(ephemeral.secret) && !meter_finds(remote->handshake.c));
		remote->may_initiate = false;
		rig_advance(rig, MILLIS(5333));
	}
	meter.watched = NULL;

	const struct wg_index *found = wg_index_find(&rig->device->indices, index);

	LAW_CHECK(!meter_finds(secrets.ephemeral.bytes) && meter.unwiped == 0);
	LAW_CHECK(!meter_finds(secrets.transcript.chaining_key.bytes));
	LAW_CHECK(rig_kind == WG_CLASSICAL || !meter_finds(secrets.kem.d));
	LAW_CHECK(sodium_is_zero((const void *)&remote->peer->pending,
				 sizeof(remote->peer->pending)));
	LAW_CHECK(!found || found->is_session);
}

LAW(H8, only_the_latest_initiation_takes_a_response, 50)
{
	OWNED_RIG rig = rig_new(law_rng());
	struct remote *remote = any_remote(rig);
	size_t count = 1 + law_below(3);
	uint8_t responses[3][MODEL_MESSAGE_MAX];
	bool open = true;

	for (size_t i = 0; i < count; i++) {
		rig_advance(rig, MILLIS(30));
		wg_peer_initiate_now(remote->peer, &rig->now);
		remote_write_response(remote, responses[i], rig_last_sent(rig));
	}
	if (law_below(4) == 0) { /* Suspended until the initiation is overdue. */
		rig_jump(rig, MILLIS(5333));
		open = false;
	}
	for (size_t tries = 0; tries < 5; tries++) {
		size_t i = law_below(count);
		bool due = open && i == count - 1;

		LAW_CHECK(rig_receive(rig, &remote->path, responses[i], RESPONSE_LEN) ==
			  (due ? WG_OK : WG_DROP_UNKNOWN_INDEX));
		open &= !due;
	}
}

LAW(H9, an_initiation_must_be_the_newest_and_20_ms_on, 40)
{
	OWNED_RIG rig = rig_new(law_rng());
	struct remote *remote = any_remote(rig);
	uint8_t messages[12][MODEL_MESSAGE_MAX], timestamps[12][12], greatest[12] = {0};
	uint64_t taken_ns = 0;
	bool any_taken = false;

	for (size_t count = 0; count < ARRAY_LEN(messages); count++) {
		rig_advance(rig, draw_around(MILLIS(20)));
		rig->now.wall.tv_sec = (time_t)(count + law_below(4)); /* It also steps back. */
		remote_write_initiation(remote, messages[count]);
		if (law_bool()) { /* Other senders do not round. */
			remote->handshake.timestamp[11] = (uint8_t)law_below(3);
			model_write_initiation(&remote->handshake, messages[count], &remote->party);
		}
		memcpy(timestamps[count], remote->handshake.timestamp, 12);
		if (law_below(4) == 0) { /* Which forgets no timestamp. */
			wg_device_set_up(rig->device, false, &rig->now);
			wg_device_set_up(rig->device, true, &rig->now);
		}

		size_t i = law_below(3) ? count : law_below(count + 1);
		int order = memcmp(timestamps[i], greatest, 12);
		bool too_soon = any_taken && rig->now.ns - taken_ns < MILLIS(20);
		enum wg_verdict verdict =
			rig_receive(rig, &remote->path, messages[i], INITIATION_LEN);

		LAW_CHECK(verdict == (order <= 0 ? WG_DROP_OLD_TIMESTAMP
				      : too_soon ? WG_DROP_TOO_SOON
						 : WG_OK));
		if (order < 0)
			LAW_CHECK(remote_report(remote).old_timestamp_ns == rig->now.ns);
		if (verdict == WG_OK) {
			memcpy(greatest, timestamps[i], 12);
			taken_ns = rig->now.ns;
			any_taken = true;
		}
	}
}
