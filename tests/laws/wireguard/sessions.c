/* Laws H10 to H12, K1 and G2: what a peer's state does, and does not do, as things happen to it. */
#include "tests/laws/wireguard/common.h"

#include <errno.h>

/* Writes a message that the device would take, and returns its length. */
static size_t draw_good_message(struct remote *remote, uint8_t *out)
{
	struct rig *rig = remote->rig;
	uint8_t plain[84], nonce[24], cookie[16];
	size_t type = 1 + law_below(4);

	if (type == 1) {
		remote_write_initiation(remote, out);
		return INITIATION_LEN;
	}
	if (type == 4) {
		LAW_CHECK(remote_initiates(remote) == WG_OK);
		model_packet(plain, sizeof(plain), &remote->v4, &remote->v4);
		model_seal(&remote->session, out, plain, sizeof(plain));
		return sizeof(plain) + 32;
	}
	wg_peer_initiate_now(remote->peer, &rig->now);
	if (type == 2) {
		remote_write_response(remote, out, rig_last_sent(rig));
		return RESPONSE_LEN;
	}
	law_draw(nonce, sizeof(nonce));
	law_draw(cookie, sizeof(cookie));
	model_write_cookie_reply(out, rig_last_sent(rig)->data, INITIATION_LEN,
				 remote->party.public, nonce, cookie);
	return 64;
}

LAW(H10, a_refused_message_changes_nothing, 120)
{
	OWNED_RIG rig = rig_new(law_rng());
	struct remote *remote = any_remote(rig);
	const struct path elsewhere = draw_path();
	uint8_t good[MODEL_MESSAGE_MAX], bad[MODEL_MESSAGE_MAX + 12] = {0};
	struct snapshot before;

	draw_history(rig);

	size_t len = draw_good_message(remote, good);
	bool has_macs = good[0] <= 2;

	rig_snapshot(rig, &before);
	for (size_t tries = 0; tries < 6; tries++) {
		size_t bad_len = law_below(4) ? len : law_below(sizeof(bad));

		memcpy(bad, good, len);
		if (bad_len == len && has_macs && law_bool()) {
			flip_any_bit(bad + 8, len - 40);
			model_mac1(bad, len, rig->party.public);
		} else if (bad_len == len) {
			flip_any_bit(bad, has_macs ? len - 16 : len);
		}
		LAW_CHECK(rig_receive(rig, &elsewhere, bad, bad_len) != WG_OK);
		LAW_CHECK(rig_is_unchanged(rig, &before));
	}

	LAW_CHECK(rig_receive(rig, &remote->path, good, len) == WG_OK);
	rig_snapshot(rig, &before);
	LAW_CHECK(rig_receive(rig, &elsewhere, good, len) != WG_OK);
	LAW_CHECK(rig_is_unchanged(rig, &before));
}

LAW(G1, any_wireguard_datagram_or_packet_is_survived, 200)
{
	OWNED_RIG rig = rig_new(law_rng());
	struct remote *remote = &rig->remotes[0];
	static uint8_t input[2048], message[sizeof(input) + 32];
	size_t way = law_below(4);
	struct snapshot before;

	remote_connect(remote, true);

	size_t len = law_rest(input, sizeof(input));

	if (len == 0) {
		len = law_bool() ? INITIATION_LEN : 4 + law_below(200);
		law_draw(input, len);
		model_put_le(input, 4, way < 2 ? law_below(5) : 0x45 + 0x1b * law_below(2));
	}
	if (way == 1 && (len == INITIATION_LEN || len == RESPONSE_LEN))
		model_mac1(input, len, rig->party.public);
	rig_snapshot(rig, &before);
	if (way < 2) {
		LAW_CHECK(rig_receive(rig, &remote->path, input, len) == WG_OK ||
			  rig_is_unchanged(rig, &before));
	} else if (way == 2) {
		model_seal(&remote->session, message, input, len);
		LAW_CHECK((rig_receive(rig, &remote->path, message, len + 32) == WG_OK) ==
			  (rig->delivered.count == 1));
	} else {
		LAW_CHECK((rig_send(rig, input, len) == WG_OK) == (rig->sent.count == 1));
	}
}

/* The model of the slots: every session that there ever was, and where it stands. */
enum place {
	GONE,
	PREVIOUS,
	CURRENT,
	NEXT,
	RETIRED,
	RETIRED_EARLIER
};

#define HISTORY_MAX 24

struct history {
	struct past {
		struct model_session far;
		enum place place;
		uint64_t ends_ns, psk_id;
	} at[HISTORY_MAX];
	size_t count;
};

static struct past *find(struct history *history, enum place place)
{
	for (size_t i = 0; i < history->count; i++) {
		if (history->at[i].place == place)
			return &history->at[i];
	}
	return NULL;
}

static void move(struct history *history, enum place from, enum place to, uint64_t now_ns)
{
	struct past *mover = find(history, from);

	if (!mover)
		return;
	if (to == RETIRED) {
		struct past *retired = find(history, RETIRED);
		struct past *earlier = find(history, RETIRED_EARLIER);

		if (retired && earlier)
			earlier->place = GONE;
		if (retired)
			retired->place = RETIRED_EARLIER;
		mover->ends_ns = MIN(mover->ends_ns, now_ns + SECONDS(5));
	}
	mover->place = to;
}

static void derive(struct history *history, struct remote *remote, bool initiator)
{
	struct rig *rig = remote->rig;
	uint64_t now_ns = rig->now.ns;
	bool has_next = find(history, NEXT);

	remote->psks[0].id = law_below(3);
	if (initiator) {
		wg_peer_initiate_now(remote->peer, &rig->now);
		LAW_CHECK(remote_responds(remote, rig_last_sent(rig)) == WG_OK);
		move(history, PREVIOUS, RETIRED, now_ns);
		move(history, CURRENT, has_next ? RETIRED : PREVIOUS, now_ns);
		move(history, NEXT, PREVIOUS, now_ns);
	} else {
		LAW_CHECK(remote_initiates(remote) == WG_OK);
		move(history, PREVIOUS, RETIRED, now_ns);
		move(history, NEXT, RETIRED, now_ns);
	}
	history->at[history->count++] = (struct past){remote->session, initiator ? CURRENT : NEXT,
						      now_ns + SECONDS(180), remote->psks[0].id};
}

static void hear(struct history *history, struct remote *remote)
{
	struct past *past = &history->at[history->count - 1 - law_below(MIN(history->count, 5))];

	LAW_CHECK(remote_sends(remote, &past->far, 0) ==
		  (past->place == GONE ? WG_DROP_UNKNOWN_INDEX : WG_OK));
	if (past->place == NEXT) {
		move(history, CURRENT, PREVIOUS, 0);
		past->place = CURRENT;
	}
}

static void check_places(struct history *history, const struct remote *remote, size_t idle_blocks)
{
	static const enum wg_slot slots[] = {
		[PREVIOUS] = WG_SLOT_PREVIOUS,
		[CURRENT] = WG_SLOT_CURRENT,
		[NEXT] = WG_SLOT_NEXT,
		[RETIRED] = WG_SLOT_RETIRED,
		[RETIRED_EARLIER] = WG_SLOT_RETIRED_EARLIER,
	};
	const struct table *indices = &remote->rig->device->indices;
	size_t alive = 0;

	for (enum place place = PREVIOUS; place <= RETIRED_EARLIER; place++) {
		const struct wg_session *session = remote->peer->slots.at[slots[place]];
		const struct past *past = find(history, place);

		LAW_CHECK(!session == !past);
		if (past)
			LAW_CHECK(wg_index_find(indices, past->far.remote_index) ==
				  &session->index);
		alive += past != NULL;
	}
	LAW_CHECK(indices->count == alive + (1 + TWINS) * remote_report(remote).initiating);
	LAW_CHECK(meter.live == idle_blocks + alive + (indices->buckets != NULL));
}

LAW(H11, slots_and_indices_follow_any_events, 50)
{
	size_t blocks = meter.live;
	struct rig *rig = rig_new(law_rng());
	struct remote *remote = any_remote(rig);
	size_t idle_blocks = meter.live;
	struct history history = {0};

	for (size_t step = 0; step < HISTORY_MAX; step++) {
		size_t event = history.count ? law_below(8) : 0;
		uint64_t revoked_id = event == 7 ? law_below(3) : UINT64_MAX;

		rig_advance(rig, MILLIS(30) + (law_below(4) ? 0 : law_below(SECONDS(7))) +
					 (law_below(12) ? 0 : SECONDS(175)));
		wg_peer_revoke_psk(remote->peer, revoked_id);
		for (struct past *past = history.at; past < history.at + history.count; past++) {
			if (past->ends_ns <= rig->now.ns || past->psk_id == revoked_id)
				past->place = GONE;
		}
		remote->may_initiate = true;
		if (event < 4)
			derive(&history, remote, law_bool());
		else
			hear(&history, remote);
		remote->may_initiate = false; /* So that only this harness begins handshakes. */
		check_places(&history, remote, idle_blocks);
	}
	wg_device_set_up(rig->device, false, &rig->now);
	check_places(&(struct history){0}, remote, idle_blocks);
	LAW_CHECK(wg_device_deadline_ns(rig->device) == TIME_NEVER);
	rig_free(rig);
	LAW_CHECK(meter.live == blocks);
}

LAW(H12, a_responder_waits_for_confirmation, 50)
{
	OWNED_RIG rig = rig_new(law_rng());
	struct remote *remote = any_remote(rig);
	bool had_session = law_bool();

	if (had_session)
		remote_connect(remote, law_bool());
	rig_advance(rig, MILLIS(30));
	LAW_CHECK(remote_initiates(remote) == WG_OK);
	wg_peer_set_keepalive(remote->peer, (uint16_t)law_below(3), &rig->now);
	for (size_t i = 0; i < 4; i++) {
		struct model_session forger = remote->session;

		flip_any_bit(forger.send, 32);
		LAW_CHECK(remote_sends(remote, &forger, 0) == WG_DROP_BAD_TAG);
		LAW_CHECK(remote_is_sent(remote, 84) == WG_OK);
		rig_advance(rig, law_below(SECONDS(8)));
	}
	for (size_t i = 0; i < rig->sent.count; i++)
		LAW_CHECK(!remote_opens(&remote->session, &rig->sent.at[i]));
	LAW_CHECK(remote->events[WG_EVENT_ESTABLISHED] == had_session);

	rig_clear(rig);
	LAW_CHECK(remote_sends(remote, &remote->session, 0) == WG_OK);
	LAW_CHECK(remote_is_sent(remote, 84) == WG_OK);
	LAW_CHECK(rig->sent.count == (had_session ? 1 : 5));
	for (size_t i = 0; i < rig->sent.count; i++)
		LAW_CHECK(remote_opens(&remote->session, &rig->sent.at[i]));
	LAW_CHECK(remote->events[WG_EVENT_ESTABLISHED] == had_session + 1U);
}

LAW(K1, a_session_ends_at_180_s_or_with_its_psk, 100)
{
	OWNED_RIG rig = rig_new(law_rng());
	struct remote *remote = any_remote(rig);
	uint64_t life_ns = SECONDS(180);
	bool suspended = law_bool();

	if (law_bool()) {
		uint64_t psk_life_ns = 1 + law_below(SECONDS(200));

		remote->psks[0].expires_ns = rig->now.ns + MILLIS(30) + psk_life_ns;
		life_ns = MIN(life_ns, psk_life_ns);
	}
	remote_connect(remote, law_bool());

	struct model_session session = remote->session;
	uint64_t age = draw_around(life_ns);
	bool alive = age < life_ns;

	meter.watched = law_bool() ? session.send : session.receive;
	(suspended ? rig_jump : rig_advance)(rig, age);
	LAW_CHECK(remote_report(remote).sending == alive);
	LAW_CHECK(wg_peer_uses_psk(remote->peer, 1, &rig->now) == alive);
	LAW_CHECK(!wg_peer_uses_psk(remote->peer, 2, &rig->now));
	LAW_CHECK(meter_finds(meter.watched) == (alive || suspended));
	LAW_CHECK(remote_is_sent(remote, 84) == WG_OK);
	LAW_CHECK(remote_opens(&session, &rig->sent.at[0]) == alive);

	/* This also ticks, as the first wake-up after a suspend does. */
	LAW_CHECK(remote_sends(remote, &session, 84) == (alive	     ? WG_OK
							 : suspended ? WG_DROP_EXPIRED
								     : WG_DROP_UNKNOWN_INDEX));
	LAW_CHECK(meter_finds(meter.watched) == alive && meter.unwiped == 0);
	LAW_CHECK(remote->events[WG_EVENT_EXPIRED] == !alive);
	meter.watched = NULL;
}

static bool failure_is_past(void)
{
	return meter.allocations >= meter.fail_at;
}

/* Whatever failed changed nothing, so the very same message is taken at the second try. */
static void receive_despite_failure(struct remote *remote, const uint8_t *message, size_t len)
{
	struct snapshot before;

	rig_snapshot(remote->rig, &before);

	enum wg_verdict verdict = rig_receive(remote->rig, &remote->path, message, len);

	if (verdict == WG_OK)
		return;
	LAW_CHECK(verdict == WG_DROP_NO_MEMORY && failure_is_past());
	LAW_CHECK(rig_is_unchanged(remote->rig, &before));
	LAW_CHECK(rig_receive(remote->rig, &remote->path, message, len) == WG_OK);
}

static void configure_despite_failure(struct rig *rig)
{
	struct wg_device *device = wg_device_new(&rig->wire, &rig->rng, rig->device->policy);
	struct wg_peer *peers[3];

	LAW_CHECK(device || failure_is_past());
	wg_device_free(device);
	for (size_t i = 0; i < ARRAY_LEN(peers); i++) {
		const struct dh_public key = {{9, (uint8_t)i}};
		const struct ip_prefix prefix = {{AF_INET, {172, 16, (uint8_t)i}}, 24};
		int error = wg_device_reserve_prefixes(rig->device, 2);

		peers[i] = wg_peer_new(&key, NULL);
		if (error || !peers[i]) {
			LAW_CHECK(failure_is_past() && (!error || error == -ENOMEM));
			continue;
		}
		wg_peer_attach(peers[i], rig->device);
		wg_peer_set_endpoint(peers[i], &(struct endpoint){.addr = prefix.addr});
		wg_peer_add_prefix(peers[i], &prefix);
		LAW_CHECK(wg_device_find(rig->device, &key) == peers[i]);
		LAW_CHECK(ip_prefix_compare(wg_peer_next_prefix(peers[i], NULL), &prefix) == 0);
	}
	for (size_t i = 0; i < ARRAY_LEN(peers); i++)
		wg_peer_free(peers[i]);
}

static void work_despite_failure(struct rig *rig)
{
	struct remote *first = &rig->remotes[0], *second = &rig->remotes[1];
	uint8_t message[MODEL_MESSAGE_MAX];

	configure_despite_failure(rig);
	LAW_CHECK(wg_ratelimit_allow(&rig->device->ratelimit, &first->v4, &rig->now) ||
		  failure_is_past());

	enum wg_verdict staged = remote_is_sent(first, 84);

	LAW_CHECK(staged == WG_OK || (staged == WG_DROP_NO_MEMORY && failure_is_past()));
	remote_write_response(first, message, rig_last_sent(rig));
	receive_despite_failure(first, message, RESPONSE_LEN);
	LAW_CHECK(rig_last_sent(rig)->len == (staged == WG_OK ? 128 : 32));

	remote_write_initiation(second, message);
	receive_despite_failure(second, message, INITIATION_LEN);
	LAW_CHECK(remote_read_response(second, rig_last_sent(rig)));

	size_t allocations = meter.allocations;

	LAW_CHECK(remote_sends(second, &second->session, 84) == WG_OK);
	LAW_CHECK(remote_is_sent(second, 84) == WG_OK);
	LAW_CHECK(remote_opens(&second->session, rig_last_sent(rig)));
	LAW_CHECK(meter.allocations == allocations); /* The packet path makes none. */
}

LAW(G2, each_allocation_of_wireguard_may_fail, 2)
{
	size_t blocks = meter.live;
	size_t turn = 0;

	for (bool failed = true; failed;) {
		struct rig *rig = rig_new(law_rng());

		meter.fail_at = meter.allocations + ++turn;
		work_despite_failure(rig);
		failed = failure_is_past();
		meter.fail_at = 0;
		rig_free(rig);
		LAW_CHECK(meter.live == blocks);
	}
	LAW_CHECK(turn > 10);
}
