/* Laws Y1 to Y6 for one device: the hybrid handshake, and the choice of it, against the model. */
#include "daemon/wireguard/action/admission.h"
#include "tests/laws/wireguard/common.h"

static void leave_hybrid(const enum wg_kind *before)
{
	rig_kind = *before;
}

/* Until the end of the scope. */
#define USE_HYBRID()                                                                             \
	CLEANUP(leave_hybrid) __attribute__((unused)) const enum wg_kind kind_before = rig_kind; \
	rig_kind = WG_HYBRID

static void run_one_of(const char *const *ids, size_t id_count)
{
	const struct law *laws[32];
	size_t count = 0;

	for (const struct law *law = law_first; law; law = law->next)
		for (size_t i = 0; i < id_count; i++)
			if (strncmp(law->name, ids[i], strlen(ids[i])) == 0)
				laws[count++] = law;
	LAW_CHECK(count >= id_count);
	laws[law_below(count)]->harness();
}

LAW(Y2, the_handshake_laws_hold_for_the_hybrid, 600)
{
	static const char *const ids[] = {"H2_", "H3_",	 "H4_",	 "H5_",	 "H6_", "H7_", "H8_",
					  "H9_", "H10_", "H11_", "H12_", "D1_", "D2_", "D3_"};
	USE_HYBRID();

	run_one_of(ids, ARRAY_LEN(ids));
}

LAW(Y1, an_initiation_whose_key_is_out_of_range_is_refused, 40)
{
	USE_HYBRID();
	OWNED_RIG rig = rig_new(law_rng());
	struct remote *remote = any_remote(rig);
	uint8_t message[1348], *pair = &remote->handshake.ek[3 * law_below(384)];
	const uint64_t value = law_bool() ? 3328 + law_below(2) : law_below(4096);
	struct snapshot before;

	remote_write_initiation(remote, message);
	model_put_le(pair, 3, value << 12 * law_below(2));
	remote->handshake.has_own_ek = true;
	model_write_initiation(&remote->handshake, message, &remote->party);
	rig_snapshot(rig, &before);
	LAW_CHECK(rig_receive(rig, &remote->path, message, 1348) ==
		  (value < 3329 ? WG_OK : WG_DROP_WEAK_KEY));
	LAW_CHECK(value < 3329 || rig_is_unchanged(rig, &before));
}

LAW(Y2, the_retry_bit_is_taken_under_mac1_and_never_sent, 30)
{
	USE_HYBRID();
	OWNED_RIG rig = rig_new(law_rng());
	struct remote *remote = any_remote(rig);
	const size_t len = law_bool() ? 1348 : 1196;
	uint8_t message[1348];

	wg_peer_initiate_now(remote->peer, &rig->now);
	if (len == 1348)
		remote_write_initiation(remote, message);
	else
		remote_write_response(remote, message, rig_last_sent(rig));
	message[3] = 0x80;
	LAW_CHECK(rig_receive(rig, &remote->path, message, len) == WG_DROP_BAD_MAC1);
	model_mac1(message, len, rig->party.public);
	LAW_CHECK(rig_receive(rig, &remote->path, message, len) == WG_OK);
	LAW_CHECK(rig->sent.count == 2 && rig_last_sent(rig)->data[3] == 0);
}

LAW(Y2, the_backlog_gives_back_what_fits_in_order, 4)
{
	static struct wg_backlog backlog;
	static const size_t lens[] = {92, 148, 1196, 1348};
	uint8_t message[1348], again[1348], kinds[BACKLOG_MAX];
	const size_t first_kind = law_below(4);
	const struct path from = draw_path();
	struct wg_waiting waiting;
	size_t pushed = 0, popped = 0;

	backlog.head = backlog.len = backlog.count = 0;
	for (size_t step = 0; step < 6000; step++) {
		const size_t kind = first_kind + law_below(4 - first_kind);

		memset(message, (int)pushed, sizeof(message));
		message[0] = (uint8_t)(2 - kind % 2);
		if (wg_backlog_push(&backlog, &(struct datagram){{message, lens[kind], 0}, &from},
				    false, &(struct instant){.ns = pushed}))
			kinds[pushed++ % BACKLOG_MAX] = (uint8_t)kind;
		else
			LAW_CHECK(pushed - popped >= LOAD_THRESHOLD); /* So cookies come first. */
		if (law_below(3))
			continue;
		LAW_CHECK(wg_backlog_since_ns(&backlog) == popped &&
			  wg_backlog_pop(&backlog, &waiting));
		wg_fields_write(again, &waiting.message);
		memset(message, (int)popped, sizeof(message));
		LAW_CHECK(wg_fields_len(&waiting.message) == lens[kinds[popped++ % BACKLOG_MAX]]);
		LAW_CHECK(same(again + 1, message, wg_fields_len(&waiting.message) - 1));
		LAW_CHECK(same_path(&waiting.from, &from));
	}
}

/* The far end as a stock peer, which reads only the twin. */
static enum wg_verdict answer_twin(struct remote *remote, const struct record *twin)
{
	rig_kind = WG_CLASSICAL;

	const enum wg_verdict verdict = remote_responds(remote, twin);

	rig_kind = WG_HYBRID;
	return verdict;
}

static enum wg_hybrid draw_setting(struct remote *remote)
{
	const enum wg_hybrid hybrid = (enum wg_hybrid)law_below(3);

	wg_peer_set_hybrid(remote->peer, hybrid, &remote->rig->now);
	return hybrid;
}

LAW(Y5, the_first_good_response_ends_an_offer, 60)
{
	USE_HYBRID();
	OWNED_RIG rig = rig_new(law_rng());
	struct remote *remote = any_remote(rig);
	const enum wg_hybrid setting = draw_setting(remote);
	const bool offers = setting != WG_HYBRID_NEVER;
	const struct record *sent = rig->sent.at;
	uint8_t timestamp[12];

	rig->shows_twins = true;
	wg_peer_initiate_now(remote->peer, &rig->now);
	LAW_CHECK(rig->sent.count == 1U + offers && sent[offers].len == 148);
	model_timestamp(timestamp, &rig->now.wall);
	if (offers)
		model_mark(timestamp);
	if (offers && law_bool()) {
		LAW_CHECK(remote_responds(remote, &sent[0]) == WG_OK &&
			  remote_report(remote).is_hybrid);
		LAW_CHECK(same(remote->handshake.timestamp, timestamp, 12));
		LAW_CHECK(answer_twin(remote, &sent[1]) == WG_DROP_UNKNOWN_INDEX);
		return;
	}
	LAW_CHECK(answer_twin(remote, &sent[offers]) ==
		  (setting == WG_HYBRID_ONLY ? WG_DROP_WRONG_KIND : WG_OK));
	LAW_CHECK(same(remote->handshake.timestamp, timestamp, 12));
	LAW_CHECK(remote_report(remote).sending == (setting != WG_HYBRID_ONLY));
	LAW_CHECK(!offers || remote_responds(remote, &sent[0]) ==
				     (setting == WG_HYBRID_ONLY ? WG_OK : WG_DROP_UNKNOWN_INDEX));
}

LAW(Y5, either_message_of_an_offer_earns_the_cookie, 30)
{
	USE_HYBRID();
	OWNED_RIG rig = rig_new(law_rng());
	struct remote *remote = any_remote(rig);
	const struct record *sent = rig->sent.at;
	const size_t which = law_below(2);
	uint8_t nonce[24] = {0}, cookie[16], reply[64], expected[1348];

	rig->shows_twins = true;
	law_draw(cookie, sizeof(cookie));
	wg_peer_initiate_now(remote->peer, &rig->now);
	model_write_cookie_reply(reply, sent[which].data, sent[which].len, remote->party.public,
				 nonce, cookie);
	LAW_CHECK(rig_receive(rig, &remote->path, reply, 64) == WG_OK);
	LAW_CHECK(rig_receive(rig, &remote->path, reply, 64) != WG_OK);
	rig_advance(rig, MILLIS(5333));
	LAW_CHECK(rig->sent.count == 4);
	for (size_t i = 2; i < 4; i++) {
		memcpy(expected, sent[i].data, sent[i].len);
		model_mac2(expected, sent[i].len, cookie);
		LAW_CHECK(same(expected, sent[i].data, sent[i].len));
	}
}

LAW(Y5, the_hybrid_goes_with_three_tries_and_then_every_fourth, 4)
{
	USE_HYBRID();
	OWNED_RIG rig = rig_new(law_rng());
	struct remote *remote = any_remote(rig);
	const bool has_traffic = law_bool();
	uint32_t with_hybrid = 0;
	unsigned tries = 0;

	rig->shows_twins = true;
	for (size_t second = 0; second < 90; second++) {
		if (has_traffic || second == 0)
			remote_is_sent(remote, 84);
		rig_advance(rig, SECONDS(1));
	}
	for (size_t i = 0; i < rig->sent.count && tries < 16; i++) {
		with_hybrid |= (uint32_t)(rig->sent.at[i].len == 1348) << tries;
		tries += rig->sent.at[i].len == 148;
	}
	LAW_CHECK(tries == 16 && with_hybrid == 0x4447);
}

static void write_offer(struct remote *remote, uint8_t hybrid[1348], uint8_t twin[148], bool marked)
{
	remote_write_initiation(remote, hybrid);
	if (marked)
		model_mark(remote->handshake.timestamp);

	struct model_handshake classical = remote->handshake;

	classical.hybrid = false;
	classical.ephemeral = rig_draw_party(remote->rig);
	model_write_initiation(&classical, twin, &remote->party);
	model_write_initiation(&remote->handshake, hybrid, &remote->party);
}

LAW(Y3, each_setting_answers_only_its_kinds, 100)
{
	USE_HYBRID();
	OWNED_RIG rig = rig_new(law_rng());
	struct remote *remote = any_remote(rig);
	const enum wg_hybrid setting = draw_setting(remote);
	const bool marked = law_bool(), is_hybrid = law_bool();
	uint8_t hybrid[1348], twin[148];

	write_offer(remote, hybrid, twin, marked);
	rig_receive(rig, &remote->path, is_hybrid ? hybrid : twin, is_hybrid ? 1348 : 148);

	const bool answers =
		is_hybrid ? setting != WG_HYBRID_NEVER
			  : setting == WG_HYBRID_NEVER || (setting == WG_HYBRID_AUTO && !marked);

	LAW_CHECK(rig->sent.count == answers);
	LAW_CHECK(!answers || rig_last_sent(rig)->len == (is_hybrid ? 1196 : 92));
}

static void join(uint8_t out[1348], const struct record parts[2], const struct remote *to)
{
	uint8_t expected[2][698];

	LAW_CHECK(parts[0].len == 698 && parts[1].len == 698);
	memcpy(out, parts[0].data + 8, 674);
	memcpy(out + 674, parts[1].data + 8, 674);
	model_split(expected, out, to->party.public);
	LAW_CHECK(same(parts[0].data, expected[0], 698) && same(parts[1].data, expected[1], 698));
}

LAW(Y6, a_twin_earns_one_initiation_unless_its_hybrid_comes, 100)
{
	USE_HYBRID();
	OWNED_RIG rig = rig_new(law_rng());
	struct remote *remote = any_remote(rig);
	const struct path from = draw_path(), elsewhere = draw_path();
	const uint64_t late_ns = draw_around(MILLIS(100));
	const bool hybrid_comes = law_bool(), is_lone = !hybrid_comes || late_ns >= MILLIS(100);
	uint8_t hybrid[1348], twin[148], ours[1348];

	rig->shows_twins = true;
	write_offer(remote, hybrid, twin, true);
	LAW_CHECK(rig_receive(rig, &from, twin, 148) == WG_OK);
	rig_advance(rig, late_ns);
	LAW_CHECK(rig->sent.count == (late_ns >= MILLIS(100) ? 2 : 0));
	if (hybrid_comes) {
		LAW_CHECK(rig_receive(rig, &from, hybrid, 1348) == WG_OK);
		LAW_CHECK(remote_read_response(remote, rig_last_sent(rig)));
	}
	LAW_CHECK(rig_receive(rig, &elsewhere, twin, 148) != WG_OK);
	rig_advance(rig, SECONDS(60));
	LAW_CHECK(rig->sent.count == 2U * is_lone + hybrid_comes);
	LAW_CHECK(endpoint_equal(&remote->peer->path.remote, &from.remote));
	if (!is_lone)
		return;
	join(ours, rig->sent.at, remote);
	LAW_CHECK(model_read_initiation(&remote->handshake, ours, &remote->party));
	LAW_CHECK(same(remote->handshake.timestamp + 9, "HYB", 3) &&
		  same_path(&rig->sent.at[0].path, &from));
}

LAW(Y6, only_both_parts_from_one_source_within_a_second_earn_anything, 150)
{
	USE_HYBRID();
	OWNED_RIG rig = rig_new(law_rng());
	struct remote *remote = any_remote(rig);
	const bool is_known = law_bool();
	const size_t first = law_below(2), fault = law_below(8),
		     others = law_bool() ? 63 + law_below(2) : 0;
	const uint64_t gap_ns = draw_around(SECONDS(1));
	struct path from = is_known ? remote->path : rig_path("203.0.113.1", 9);
	uint8_t hybrid[1348], parts[2][698];

	remote_write_initiation(remote, hybrid);
	model_split(parts, hybrid, rig->party.public);
	LAW_CHECK(rig_receive(rig, &from, parts[first], 698) == WG_OK);
	rig_advance(rig, gap_ns + 1);
	for (size_t i = 0; i < others; i++) {
		const struct path other = rig_path("198.51.100.1", (uint16_t)(1 + i));

		LAW_CHECK(rig_receive(rig, &other, parts[law_below(2)], 698) == WG_OK);
	}
	LAW_CHECK(rig->sent.count == 0);
	from.remote.port ^= fault == 0 ? 0x8000 : 0;
	if (fault == 1)
		flip_any_bit(parts[!first], 698);
	rig_receive(rig, &from, parts[fault == 2 ? first : !first], 698);

	const bool joins = fault > 2 && gap_ns + 1 < SECONDS(1) && (is_known || others < 64);

	LAW_CHECK(rig->sent.count == joins);
	LAW_CHECK(!joins || remote_read_response(remote, rig_last_sent(rig)));
}

/* Whoever knows our public key can give any bytes a good mac1, whole or in parts. */
LAW(G1, any_hybrid_message_is_survived, 100)
{
	USE_HYBRID();
	OWNED_RIG rig = rig_new(law_rng());
	struct remote *remote = any_remote(rig);
	const size_t way = law_below(3), len = way ? 1348 : 1196;
	uint8_t message[1348] = {0}, parts[2][698];
	struct snapshot before;

	wg_peer_initiate_now(remote->peer, &rig->now);
	rig_snapshot(rig, &before);
	law_draw(message, len);
	if (law_below(4))
		model_put_le(message, 4, way ? 1 : 2);
	memcpy(message + 8, rig_last_sent(rig)->data + 4, 4);
	model_mac1(message, len, rig->party.public);
	model_split(parts, message, rig->party.public);
	if (way == 2)
		LAW_CHECK(rig_receive(rig, &remote->path, parts[0], 698) == WG_OK);
	LAW_CHECK(rig_receive(rig, &remote->path, way == 2 ? parts[1] : message,
			      way == 2 ? 698 : len) != WG_OK);
	LAW_CHECK(rig_is_unchanged(rig, &before));
}
