/* What an exchange computes, and what it refuses. */
#include "rosenpass/state.h"
#include "tests/laws/rosenpass/common.h"

static const struct {
	const char *text;
	const char *parts[5];
} labels[] = {
	{"", {"rosenpass.eu", "wireguard psk"}},
	{"example.org,a b", {"example.org", "a b"}},
	{"example.org,,gr\xc3\xbc\xc3\x9f,x", {"example.org", "", "gr\xc3\xbc\xc3\x9f", "x"}},
};

static size_t passes;

typeof(rp_keyed_hash) __real_rp_keyed_hash, __wrap_rp_keyed_hash;

void __wrap_rp_keyed_hash(enum rp_hash hash, struct sym_key *out, const struct sym_key *key,
			  const void *in, size_t len)
{
	passes += len == MCELIECE_PUBLIC_LEN;
	__real_rp_keyed_hash(hash, out, key, in, len);
}

/* Returns the parts of the label that it drew. */
static const char *const *draw_party(struct party *party)
{
	size_t label = law_below(ARRAY_LEN(labels));
	struct party_setup setup = {key_pair(0), key_pair(1), .label = labels[label].text,
				    .path = party_path(1)};

	setup.profile = draw_profile();
	setup.rng = law_rng();
	if (law_bool())
		law_draw(&setup.psk, sizeof(setup.psk));
	party_init(party, &setup);
	party->now.ns = law_below(SECONDS(1000));
	passes = 0;
	return labels[label].parts;
}

LAW(R1, as_initiator_we_agree_with_the_model, 20)
{
	struct party us;
	const char *const *label = draw_party(&us);
	struct model them = model_facing(&us);
	const struct rp_frame hello = party_greet(&us);
	const struct rp_frame resp = model_resp_hello(&them, &hello);

	LAW_CHECK(us.events[RP_EVENT_KEY] == 0);

	const struct rp_frame conf = party_answer(&us, &resp);
	const struct rp_frame ack = model_empty_data(&them, &conf, law_bool() ? 0 : law_u64());

	LAW_CHECK(us.events[RP_EVENT_KEY] == 1 && us.events[RP_EVENT_CONFIRMED] == 0);
	LAW_CHECK(same_key(us.key, model_output_key(&them, label)));
	LAW_CHECK(party_take(&us, &ack) == RP_OK && us.events[RP_EVENT_CONFIRMED] == 1);
	LAW_CHECK(passes == 3);
	party_fini(&us);
}

LAW(R1, as_responder_we_agree_with_the_model, 20)
{
	struct party us;
	const char *const *label = draw_party(&us);
	struct model them = model_facing(&us);
	const struct rp_frame hello = model_init_hello(&them);
	const struct rp_frame resp = party_answer(&us, &hello);
	const struct rp_frame conf = model_init_conf(&them, &resp);

	LAW_CHECK(us.events[RP_EVENT_KEY] == 0);

	const struct rp_frame ack = party_answer(&us, &conf);

	model_take_empty_data(&them, &ack);
	LAW_CHECK(us.events[RP_EVENT_KEY] == 1);
	LAW_CHECK(same_key(us.key, model_output_key(&them, label)));
	LAW_CHECK(passes == 3);
	party_fini(&us);
}

LAW(R1, a_wrong_psk_key_or_profile_gives_no_key, 40)
{
	static const enum rp_verdict verdicts[] = {RP_DROP_BAD_AUTH, RP_DROP_WRONG_PROFILE,
						   RP_DROP_UNKNOWN_PEER, RP_DROP_BAD_MAC};
	struct party us;

	draw_party(&us);

	struct model them = model_facing(&us);
	const struct rp_peer_report *report = rp_peer_report(us.peer);
	size_t fault = law_below(ARRAY_LEN(verdicts));

	if (fault == 0)
		flip_bit(them.psk.bytes, law_below(256));
	else if (fault == 1)
		them.profile = (enum rp_profile)((them.profile + 1 + law_below(2)) % 3);
	else if (fault == 2)
		them.ours = key_pair(2);
	else
		them.theirs = key_pair(2);

	const struct rp_frame hello = model_init_hello(&them);

	LAW_CHECK(party_take(&us, &hello) == verdicts[fault]);
	LAW_CHECK(us.sent == 0 && us.events[RP_EVENT_KEY] == 0);
	LAW_CHECK((report->psk_differs_ns != TIME_NEVER) == (fault == 0));
	LAW_CHECK((report->profile_differs_ns != TIME_NEVER) == (fault == 1));
	LAW_CHECK(fault != 1 || report->profile_seen == them.profile);
	party_fini(&us);
}

/* A peer's state, less what the laws exempt: evidence, and the rates that are charged on arrival.
 */
struct snapshot {
	uint8_t bytes[sizeof(struct rp_peer)];
};

static struct snapshot snapshot(const struct party *party)
{
	struct rp_peer peer;
	struct snapshot out;

	memcpy(&peer, party->peer, sizeof(peer));
	peer.report.hello_answered_ns = peer.report.psk_differs_ns = 0;
	peer.at_path.rate = peer.at_last_source.rate = (struct rate){0};
	peer.exchange.greeting.resps_from_peer = (struct rate){0};
	LAW_CHECK(!peer.exchange.greeting.waiting && !peer.queue);
	memset(&peer.link, 0, sizeof(peer.link));
	memcpy(out.bytes, &peer, sizeof(peer));
	return out;
}

static bool is_unchanged(const struct party *party, const struct snapshot *before)
{
	const struct snapshot after = snapshot(party);

	return memcmp(before, &after, sizeof(after)) == 0;
}

LAW(R2, an_init_hello_changes_no_peer, 10)
{
	struct couple c;
	struct rp_frame hellos[4], confs[ARRAY_LEN(hellos)];
	struct sym_key keys[ARRAY_LEN(hellos)];

	couple_init(&c, draw_profile(), draw_rng());
	if (law_bool())
		party_exchange(&c.alice, &c.bob);
	if (law_bool())
		party_greet(&c.bob);

	const struct snapshot before = snapshot(&c.bob);
	const size_t keys_before = c.bob.events[RP_EVENT_KEY];

	for (size_t i = 0; i < ARRAY_LEN(hellos); i++) {
		hellos[i] = party_greet(&c.alice);

		const struct rp_frame resp = party_answer(&c.bob, &hellos[i]);

		confs[i] = party_answer(&c.alice, &resp);
		keys[i] = c.alice.key;
		c.bob.now.ns += law_below(SECONDS(10));
		party_answer(&c.bob, &hellos[law_below(i + 1)]);
		LAW_CHECK(is_unchanged(&c.bob, &before));
	}
	LAW_CHECK(c.bob.events[RP_EVENT_KEY] == keys_before);
	for (size_t i = 0; i < ARRAY_LEN(hellos); i++) {
		party_answer(&c.bob, &confs[i]);
		LAW_CHECK(same_key(c.bob.key, keys[i]));
	}
	couple_fini(&c);
}

LAW(R3, a_biscuit_opens_only_as_it_was_sealed, 10)
{
	struct couple c;

	couple_init(&c, draw_profile(), draw_rng());

	const enum rp_hash hash = rp_profile_hash(c.bob.setup.profile);
	const struct instant now = {.ns = law_below(SECONDS(1000))};
	const uint64_t issued = law_u64() >> 1;
	struct rp_biscuit_jar jar = {.last_number = issued};
	struct rp_biscuit in, out;
	uint8_t sids[2 * RP_SID_LEN], sealed[RP_BISCUIT_LEN];

	law_draw(&in, sizeof(in));
	law_draw(sids, sizeof(sids));

	const struct sym_key ad = rp_biscuit_ad(key_pair(1)->key, hash, sids, sids + RP_SID_LEN);
	struct sym_key other = rp_biscuit_ad(key_pair(0)->key, hash, sids, sids + RP_SID_LEN);

	rp_biscuit_seal(&jar, sealed, &in, &ad, law_rng(), &now);
	LAW_CHECK(rp_biscuit_open(&jar, &out, sealed, &ad, &now));
	LAW_CHECK(same_key(out.pidi, in.pidi) && same_key(out.ck, in.ck));
	LAW_CHECK(out.number == issued + 1);
	LAW_CHECK(!rp_biscuit_open(&jar, &out, sealed, &other, &now));
	for (size_t bit = 0; bit < 8 * sizeof(sealed); bit++) {
		flip_bit(sealed, bit);
		LAW_CHECK(!rp_biscuit_open(&jar, &out, sealed, &ad, &now));
		flip_bit(sealed, bit);
	}
	for (size_t bit = 0; bit < 8 * sizeof(sids); bit++) {
		flip_bit(sids, bit);
		other = rp_biscuit_ad(key_pair(1)->key, hash, sids, sids + RP_SID_LEN);
		LAW_CHECK(!rp_biscuit_open(&jar, &out, sealed, &other, &now));
		flip_bit(sids, bit);
	}

	/* The other slot is empty, so anyone knows its key. */
	struct rp_biscuit_jar forger = {.slots[0].expires_ns = now.ns + RP_BISCUIT_OPEN_NS};

	rp_biscuit_seal(&forger, sealed, &in, &ad, law_rng(), &now);
	LAW_CHECK(!rp_biscuit_open(&jar, &out, sealed, &ad, &now));
	couple_fini(&c);
}

/* Spoils @frame in a way that it draws. Returns whether its length and mac are still good. */
static bool spoil(struct rp_frame *frame, const struct party *receiver)
{
	const enum rp_profile profile = receiver->setup.profile;
	const size_t payload_len = frame->len - RP_HEADER_LEN - RP_MAC_LEN - RP_COOKIE_LEN;
	const size_t len = frame->len;

	switch (law_below(4)) {
	case 0:
		frame->len = law_bool() ? len - 1 : law_below(RP_FRAME_MAX_LEN + 1);
		frame->len -= frame->len == len;
		return false;
	case 1:
		flip_bit(frame->bytes, law_below(8 * (len - RP_COOKIE_LEN)));
		return false;
	case 2:
		party_sign(frame, receiver,
			   rp_profile_hash(profile) == RP_SHAKE256 ? RP_V02_156 : RP_V03_156);
		return true;
	default:
		flip_bit(frame->bytes + RP_HEADER_LEN, law_below(8 * payload_len));
		party_sign(frame, receiver, profile);
		return true;
	}
}

static void check_refusals(struct party *party, const struct rp_frame *authentic)
{
	const struct snapshot before = snapshot(party);
	const struct party was = *party;
	const uint64_t biscuits = party->server->biscuits.last_number;

	for (int i = 0; i < 6; i++) {
		struct rp_frame frame = *authentic;
		bool framed = spoil(&frame, party);
		size_t jobs = party->jobs;

		party->now.ns += NS_PER_S;
		LAW_CHECK(party_take(party, &frame) != RP_OK);
		LAW_CHECK(framed || party->jobs == jobs);
		LAW_CHECK(party->sent == was.sent && is_unchanged(party, &before));
		LAW_CHECK(party->server->biscuits.last_number == biscuits);
		LAW_CHECK(memcmp(party->events, was.events, RP_EVENT_EVIDENCE * sizeof(size_t)) ==
			  0);
	}
}

LAW(R12, a_refused_message_changes_nothing, 40)
{
	struct couple c;

	couple_init(&c, draw_profile(), draw_rng());

	struct rp_frame frame = party_greet(&c.alice);

	for (int step = 0; step < 3; step++) {
		struct party *receiver = step % 2 ? &c.alice : &c.bob;

		check_refusals(receiver, &frame);
		frame = party_answer(receiver, &frame);
	}
	check_refusals(&c.alice, &frame);
	LAW_CHECK(party_take(&c.alice, &frame) == RP_OK && same_key(c.alice.key, c.bob.key));
	couple_fini(&c);
}
