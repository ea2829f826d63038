/* Laws T1 to T9 on the path that packets really take. */
#include "tests/laws/wireguard/common.h"

#include <stdio.h>

#define LIMIT (UINT64_MAX - 8130 + 1)
#define LEN_MAX 65535

static uint8_t plain[LEN_MAX + 32], sealed[LEN_MAX + 32];

/* One datagram of a batch, and what the model says must come of it. */
struct probe {
	uint8_t *original;
	size_t len;
	size_t inner_len;
	enum wg_verdict verdict;
	bool opened;
};

static size_t draw_len(void)
{
	static const size_t edges[] = {32, 52, 64, 92, 148, 1452};

	if (law_below(100) == 0)
		return LEN_MAX - law_below(law_bool() ? 64 : LEN_MAX);
	return law_bool() ? law_below(301) : edges[law_below(ARRAY_LEN(edges))] - 1 + law_below(3);
}

static void draw_datagram(struct remote *remote, uint8_t *out, size_t len)
{
	static const uint32_t words[] = {0, 1, 2, 3, 5, 0x104, 0x10004, 0x1000004, 0x4000000};

	law_draw(sealed, MAX(len, 32));
	if (len >= 52)
		model_packet(plain, len - 32, &remote->v4, &remote->v4);
	else
		memset(plain, 0x45, 20);
	model_seal(&remote->session, sealed, plain, len < 32 ? 0 : len - 32);
	if (law_below(4) == 0)
		model_put_le(sealed, 4, words[law_below(ARRAY_LEN(words))]);
	else if (len > 8 && law_below(4) == 0)
		flip_any_bit(sealed + 8, len - 8);
	memcpy(out, sealed, len);
}

static void predict(struct probe *probe, const struct model_session *near)
{
	size_t len = probe->len;
	uint64_t word = len < 4 ? 4 : model_le(probe->original, 4);

	if (word < 1 || word > 4)
		probe->verdict = WG_DROP_BAD_TYPE;
	else if ((word == 1 && len == 148) || (word == 2 && len == 92))
		probe->verdict = WG_DROP_BAD_MAC1;
	else if (word == 3 && len == 64)
		probe->verdict = WG_DROP_UNASKED_COOKIE;
	else if (word != 4 || len < 32)
		probe->verdict = WG_DROP_BAD_LENGTH;
	else if (!model_open(near, plain, probe->original, len))
		probe->verdict = WG_DROP_BAD_TAG;
	else if (len > 32 && len < 52)
		probe->verdict = WG_DROP_BAD_INNER;
	else
		probe->inner_len = len - 32;
	probe->opened = word == 4 && len >= 32;
}

static struct model_session near_end(const struct model_session *far)
{
	struct model_session near = {.index = far->remote_index};

	memcpy(near.receive, far->send, 32);
	return near;
}

static void check_batch(const struct rig *rig, const struct model_session *near,
			const struct probe *probes, const struct datagram *datagrams, size_t count,
			uint64_t drops[WG_VERDICT_COUNT])
{
	const struct record *delivered = rig->delivered.at;

	for (size_t i = 0; i < count; i++) {
		const struct probe *probe = &probes[i];

		drops[probe->verdict] += probe->verdict != WG_OK;
		LAW_CHECK(same(datagrams[i].packet.data, probe->original,
			       probe->opened ? 16 : probe->len));
		if (probe->inner_len == 0)
			continue;
		LAW_CHECK(model_open(near, plain, probe->original, probe->len));
		LAW_CHECK(delivered < rig->delivered.at + rig->delivered.count);
		LAW_CHECK(delivered->len == probe->len - 32);
		LAW_CHECK(same(delivered->data, plain, delivered->len));
		delivered++;
	}
	LAW_CHECK(delivered == rig->delivered.at + rig->delivered.count);
	LAW_CHECK(rig->delivered.calls <= 1 && rig->sent.count == 0);
	for (enum wg_verdict verdict = 0; verdict < WG_VERDICT_COUNT; verdict++)
		LAW_CHECK(wg_device_drops(rig->device, verdict) == drops[verdict]);
}

/* Each datagram has a buffer of exactly its size. If @merged, they share one as after GRO: back to
 * back, of one length, and only the last may be shorter. */
static void try_batch(struct remote *remote, bool merged, uint64_t drops[WG_VERDICT_COUNT])
{
	const struct model_session near = near_end(&remote->session);
	struct datagram datagrams[BATCH_MAX];
	struct probe probes[BATCH_MAX];
	size_t count = 1 + law_below(law_bool() ? 8 : BATCH_MAX);
	size_t segment_len = 1 + draw_len() % 1500;
	size_t last_len = 1 + law_below(segment_len);
	uint8_t *whole = merged ? malloc((count - 1) * segment_len + last_len) : NULL;

	for (size_t i = 0; i < count; i++) {
		size_t len = !merged ? draw_len() : i + 1 < count ? segment_len : last_len;
		uint8_t *data = merged ? whole + i * segment_len : rig_copy(sealed, len);

		draw_datagram(remote, data, len);
		datagrams[i] = (struct datagram){{.data = data, .len = len}, &remote->path};
		probes[i] = (struct probe){.original = rig_copy(data, len), .len = len};
		predict(&probes[i], &near);
	}
	wg_device_receive(remote->rig->device, datagrams, count, &remote->rig->now);
	check_batch(remote->rig, &near, probes, datagrams, count, drops);
	for (size_t i = 0; i < count; i++) {
		free(probes[i].original);
		if (!merged)
			free(datagrams[i].packet.data);
	}
	free(whole);
	rig_clear(remote->rig);
}

static bool use_path(enum aead_path path)
{
	static bool told[AEAD_PATH_COUNT];
	bool available = aead_use_path(path);

	if (!available && !told[path])
		printf("SKIPPED: this machine has no %s path\n", aead_path_name(path));
	told[path] = true;
	return available;
}

/* This is also T1 on the batch path. The last cipher path tried is the fastest, so that one stays
 * chosen. */
LAW(T3, every_length_opens_as_the_reference_does, 60)
{
	OWNED_RIG rig = rig_new(law_rng());
	struct remote *remote = any_remote(rig);
	uint64_t drops[WG_VERDICT_COUNT] = {0};

	remote_connect(remote, law_bool());
	remote->peer->cookies.reply_allowed[WG_CLASSICAL] = false;
	for (enum aead_path path = 0; path < AEAD_PATH_COUNT; path++) {
		if (!use_path(path))
			continue;
		try_batch(remote, false, drops);
		try_batch(remote, true, drops);
	}
}

LAW(T2, forgeries_in_a_batch_cost_the_genuine_nothing, 60)
{
	OWNED_RIG rig = rig_new(law_rng());
	struct remote *remote = any_remote(rig);
	uint8_t messages[16][116];
	struct datagram datagrams[16];
	size_t genuine = 0;

	remote_connect(remote, true);
	model_packet(plain, 84, &remote->v4, &remote->v4);
	for (size_t i = 0; i < ARRAY_LEN(datagrams); i++) {
		struct model_session forger = remote->session;
		bool forged = i == 0 || law_bool();

		/* The next genuine counter, or one far enough ahead to push all those out. */
		forger.counter += law_bool() ? 0 : 9000 + law_below(LIMIT - 10000);
		model_seal(forged ? &forger : &remote->session, messages[i], plain, 84);
		if (forged)
			flip_any_bit(messages[i] + 16, 100);
		genuine += !forged;
		datagrams[i] = (struct datagram){{.data = messages[i], .len = 116}, &remote->path};
	}

	struct snapshot before;

	rig_snapshot(rig, &before);
	LAW_CHECK(rig_receive(rig, &remote->path, messages[0], 116) == WG_DROP_BAD_TAG);
	LAW_CHECK(rig_is_unchanged(rig, &before));
	wg_device_receive(rig->device, datagrams, ARRAY_LEN(datagrams), &rig->now);
	LAW_CHECK(rig->delivered.count == genuine);
	LAW_CHECK(wg_device_drops(rig->device, WG_DROP_BAD_TAG) == 1 + 16 - genuine);
}

/* Messages of @len bytes of plaintext, in any order, against a set. */
static void try_counters(size_t len)
{
	OWNED_RIG rig = rig_new(law_rng());
	struct remote *remote = any_remote(rig);
	uint64_t accepted[200], highest = 0;
	size_t count = 0;

	remote_connect(remote, true);
	for (size_t step = 0; step < ARRAY_LEN(accepted); step++) {
		const uint64_t centres[] = {highest,
					    highest + 64,
					    highest - 8128,
					    highest + 8192,
					    count ? accepted[law_below(count)] : 0,
					    step > 150 ? LIMIT : highest + law_below(20000)};
		uint64_t counter = centres[law_below(ARRAY_LEN(centres))] + law_below(5) - 2;
		bool fresh = counter < LIMIT && (counter >= highest || highest - counter <= 8128);

		for (size_t i = 0; i < count; i++)
			fresh &= accepted[i] != counter;
		remote->session.counter = counter;
		LAW_CHECK(remote_sends(remote, &remote->session, len) ==
			  (fresh ? WG_OK : WG_DROP_REPLAY));
		if (fresh) {
			accepted[count++] = counter;
			highest = MAX(highest, counter);
		}
		LAW_CHECK(rig->delivered.count == (len ? count : 0));
	}
	LAW_CHECK(remote_report(remote).rx_bytes == 92 + count * (len + 32));
}

LAW(T4, a_counter_is_accepted_once_in_any_order, 40)
{
	try_counters(20);
}

LAW(T5, a_keepalive_obeys_the_window_and_delivers_nothing, 20)
{
	try_counters(0);
}

/* Sends packets for these destinations as one batch. */
static void send_batch(struct rig *rig, const struct ip_addr *to, const size_t *lens, size_t count)
{
	static uint8_t rooms[BATCH_MAX][PACKET_HEADROOM + 3000 + PACKET_TAILROOM];
	struct packet packets[BATCH_MAX];

	for (size_t i = 0; i < count; i++) {
		memset(rooms[i], 0xee, PACKET_HEADROOM + lens[i] + PACKET_TAILROOM);
		packets[i] = (struct packet){.data = rooms[i] + PACKET_HEADROOM, .len = lens[i]};
		model_packet(packets[i].data, lens[i], &to[i], &to[i]);
	}
	wg_device_send(rig->device, packets, count, &rig->now);
}

LAW(T6, sending_stops_at_the_limit_even_within_a_batch, 40)
{
	OWNED_RIG rig = rig_new(law_rng());
	struct remote *remote = any_remote(rig);
	size_t left = law_below(12), count = 1 + law_below(8), sealed_count = 0;
	struct ip_addr to[8];
	size_t lens[8];

	remote_connect(remote, law_bool());
	remote->peer->slots.at[WG_SLOT_CURRENT]->send_counter = LIMIT - left;
	for (size_t i = 0; i < count; i++)
		to[i] = remote->v4, lens[i] = 84;
	send_batch(rig, to, lens, count);
	send_batch(rig, to, lens, count);
	for (const struct record *r = rig->sent.at; r < rig->sent.at + rig->sent.count; r++) {
		if (remote_opens(&remote->session, r))
			LAW_CHECK(model_le(r->data + 8, 8) == LIMIT - left + sealed_count++);
	}
	LAW_CHECK(sealed_count == MIN(left, 2 * count));
	LAW_CHECK(remote_report(remote).staged == 2 * count - sealed_count);
}

LAW(T7, a_batch_is_padded_and_sealed_as_the_model_does, 60)
{
	OWNED_RIG rig = rig_new(law_rng());
	uint32_t mtu = law_bool() ? 1420 : 68 + (uint32_t)law_below(1500);
	size_t count = 1 + law_below(BATCH_MAX), runs = 0;
	struct remote *owners[BATCH_MAX];
	struct ip_addr to[BATCH_MAX];
	size_t lens[BATCH_MAX];

	for (size_t i = 0; i < RIG_REMOTES; i++)
		remote_connect(&rig->remotes[i], false);
	wg_device_set_mtu(rig->device, mtu);
	for (size_t i = 0; i < count; i++) {
		owners[i] = i && law_below(4) ? owners[i - 1] : any_remote(rig);
		runs += i == 0 || owners[i] != owners[i - 1];
		to[i] = law_bool() ? owners[i]->v4 : owners[i]->v6;
		lens[i] = law_bool() ? mtu - 20 + law_below(24) : 40 + law_below(2960);
	}
	send_batch(rig, to, lens, count);
	LAW_CHECK(rig->sent.count == count && rig->sent.calls == 1 && rig->bursts == runs);

	for (size_t i = 0; i < count; i++) {
		const struct record *record = &rig->sent.at[i];
		size_t len = lens[i];

		for (size_t unit = len > mtu ? len % mtu : len; unit % 16 && unit < mtu; unit++)
			len++;
		memset(sealed, 0, len);
		model_packet(sealed, lens[i], &to[i], &to[i]);
		LAW_CHECK(record->len == len + 32 && same_path(&record->path, &owners[i]->path));
		LAW_CHECK(model_open(&owners[i]->session, plain, record->data, record->len));
		LAW_CHECK(same(plain, sealed, len));
	}
}

LAW(T7, only_a_whole_packet_is_delivered, 40)
{
	OWNED_RIG rig = rig_new(law_rng());
	struct remote *remote = any_remote(rig);

	remote_connect(remote, true);
	for (size_t step = 0; step < 20; step++) {
		const struct ip_addr *source = law_bool() ? &remote->v4 : &remote->v6;
		size_t claimed = 40 + law_below(60);
		size_t carried = claimed - 20 + law_below(60);
		uint64_t rx_bytes = remote_report(remote).rx_bytes;
		bool whole = claimed <= carried;

		law_draw(plain, carried); /* Padding is not inspected. */
		model_packet(plain, claimed, source, source);
		model_seal(&remote->session, sealed, plain, carried);
		LAW_CHECK(rig_receive(rig, &remote->path, sealed, carried + 32) ==
			  (whole ? WG_OK : WG_DROP_BAD_INNER));
		LAW_CHECK(rig->delivered.count == whole);
		LAW_CHECK(remote_report(remote).rx_bytes - rx_bytes == (whole ? carried + 32 : 0));
		if (whole)
			LAW_CHECK(rig->delivered.at[0].len == claimed &&
				  same(rig->delivered.at[0].data, plain, claimed));
		rig_clear(rig);
	}
}

LAW(T9, only_an_authentic_fresh_message_moves_the_endpoint, 40)
{
	OWNED_RIG rig = rig_new(law_rng());
	struct remote *remote = any_remote(rig);
	unsigned moves = 0;

	remote_connect(remote, true);
	for (size_t step = 0; step < 8; step++) {
		const struct path old = remote->path, fresh = draw_path(),
				  false_trail = draw_path();
		size_t kind = law_below(4), part = law_below(4);
		size_t len = kind == 0 ? 148 : kind == 1 ? 92 : kind == 2 ? 32 : 48;
		struct model_session session = remote->session;
		uint8_t message[148];

		rig_advance(rig, MILLIS(30));
		if (kind == 0) {
			remote_write_initiation(remote, message);
		} else if (kind == 1) {
			wg_peer_initiate_now(remote->peer, &rig->now);
			remote_write_response(remote, message, rig_last_sent(rig));
			session = remote->session;
		} else { /* A keepalive, or something that is no packet. */
			memset(plain, 1, 16);
			model_seal(&session, message, plain, len - 32);
		}
		message[20] ^= 1;
		LAW_CHECK(rig_receive(rig, &false_trail, message, len) != WG_OK);
		message[20] ^= 1;
		LAW_CHECK(same_path(&remote->peer->path, &old));

		if (part == 0)
			remote->path = fresh;
		remote->path.ifindex += part == 1;
		remote->path.local.bytes[0] ^= part == 2;
		moves += !same_path(&remote->path, &old);
		LAW_CHECK(rig_receive(rig, &remote->path, message, len) ==
			  (kind == 3 ? WG_DROP_BAD_INNER : WG_OK));
		remote->session = session;
		if (kind == 0)
			LAW_CHECK(remote_read_response(remote, rig_last_sent(rig)));
		LAW_CHECK(rig_receive(rig, &false_trail, message, len) != WG_OK);

		LAW_CHECK(remote_is_sent(remote, 84) == WG_OK);
		LAW_CHECK(same_path(&rig_last_sent(rig)->path, &remote->path));
		LAW_CHECK(remote->events[WG_EVENT_ROAMED] == moves);
	}
}
