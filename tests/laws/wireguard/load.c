/* Laws D1 to D4: macs, cookies, and what a flood can and cannot do. */
#include "tests/laws/wireguard/common.h"

/* An initiation or response of noise, which has a good mac1 and so is worth a DH. */
static size_t draw_junk(const struct rig *rig, uint8_t *out, bool initiation)
{
	size_t len = initiation ? INITIATION_LEN : RESPONSE_LEN;

	law_draw(out, len);
	model_put_le(out, 4, initiation ? 1 : 2);
	out[20] |= 0x55, out[21] = 0; /* Not a low-order point, whatever a fuzzer draws. */
	model_mac1(out, len, rig->party.public);
	return len;
}

static enum wg_verdict offer(struct rig *rig, const struct path *from, uint8_t *message, size_t len)
{
	return rig_offer(rig, from, (struct packet){.data = message, .len = len});
}

/* Fills the queue to the threshold, with responses because those cost no DH to refuse. */
static void fill_queue(struct rig *rig)
{
	const struct path from = draw_path();
	uint8_t junk[MODEL_MESSAGE_MAX];
	size_t len = draw_junk(rig, junk, false);

	for (size_t i = 0; i < 128; i++)
		LAW_CHECK(offer(rig, &from, junk, len) == WG_OK);
}

static void put_under_load(struct rig *rig)
{
	fill_queue(rig);
	rig_advance(rig, 0);
}

/* Asks for a cookie as a real sender does, and adds it to @message. */
static void earn_mac2(struct rig *rig, const struct path *from, uint8_t *message, size_t len)
{
	uint8_t cookie[16];

	LAW_CHECK(offer(rig, from, message, len) == WG_DROP_COOKIE_NEEDED);
	LAW_CHECK(model_read_cookie_reply(cookie, rig_last_sent(rig)->data, message, len,
					  rig->party.public));
	model_mac2(message, len, cookie);
	rig_clear(rig);
}

LAW(D1, a_cookie_holds_for_one_source_and_one_secret, 100)
{
	OWNED_RIG rig = rig_new(law_rng());
	struct path from = draw_path();
	uint8_t message[MODEL_MESSAGE_MAX], secret[32], cookie[16], expected[64];
	size_t len = draw_junk(rig, message, law_bool());

	put_under_load(rig);
	LAW_CHECK(offer(rig, &from, message, len) == WG_DROP_COOKIE_NEEDED);
	memcpy(secret, rig->last_draw[32], 32);
	model_cookie(cookie, secret, &from.remote);
	model_write_cookie_reply(expected, message, len, rig->party.public, rig->last_draw[24],
				 cookie);

	const struct record *reply = rig_last_sent(rig);

	LAW_CHECK(reply->len == 64 && same(reply->data, expected, 64));
	LAW_CHECK(reply->tos == 0 && same_path(&reply->path, &from));

	uint64_t age = draw_around(SECONDS(120));
	size_t change = law_below(6);

	rig_advance(rig, age);
	if (age >= SECONDS(1))
		put_under_load(rig);
	model_mac2(message, len, cookie);
	if (change == 0)
		from.remote.port ^= (uint16_t)(1 << law_below(16));
	if (change == 1)
		flip_any_bit(from.remote.addr.bytes, ip_addr_len(&from.remote.addr));
	if (change == 2)
		flip_any_bit(message + len - 16, 16);
	secret[0] ^= 1;
	rig_script(rig, secret, 32);
	LAW_CHECK(offer(rig, &from, message, len) ==
		  (age < SECONDS(120) && change > 2 ? WG_OK : WG_DROP_COOKIE_NEEDED));
}

static const struct record *make_device_speak(struct remote *remote, bool as_initiator)
{
	if (as_initiator)
		wg_peer_initiate_now(remote->peer, &remote->rig->now);
	else
		LAW_CHECK(remote_initiates(remote) == WG_OK);
	return rig_last_sent(remote->rig);
}

LAW(D2, a_cookie_reply_is_taken_once_and_used_for_115_s, 80)
{
	OWNED_RIG rig = rig_new(law_rng());
	struct remote *remote = any_remote(rig);
	const struct path elsewhere = draw_path();
	const struct record *asked = make_device_speak(remote, law_bool());
	uint8_t nonce[24], cookie[16], reply[64], expected[MODEL_MESSAGE_MAX];
	struct snapshot before;

	law_draw(nonce, sizeof(nonce));
	law_draw(cookie, sizeof(cookie));
	model_write_cookie_reply(reply, asked->data, asked->len, remote->party.public, nonce,
				 cookie);
	rig_snapshot(rig, &before);
	LAW_CHECK(rig_receive(rig, &elsewhere, reply, 64) == WG_OK);
	memcpy(&before.peers[remote - rig->remotes].cookies, &remote->peer->cookies,
	       sizeof(struct wg_cookie_jar));
	LAW_CHECK(rig_is_unchanged(rig, &before));
	/* A twin may still have one. */
	LAW_CHECK(rig_receive(rig, &elsewhere, reply, 64) ==
		  (asked->len == 1348 ? WG_DROP_BAD_TAG : WG_DROP_UNASKED_COOKIE));

	uint64_t age = MAX(draw_around(SECONDS(115)), MILLIS(30));

	remote->may_initiate = false;
	rig_advance(rig, age);
	remote->may_initiate = true;

	const struct record *next = make_device_speak(remote, law_bool());

	memcpy(expected, next->data, next->len);
	memset(expected + next->len - 16, 0, 16);
	if (age < SECONDS(115))
		model_mac2(expected, next->len, cookie);
	LAW_CHECK(same(next->data, expected, next->len));
}

LAW(D3, no_dh_precedes_good_macs, 150)
{
	OWNED_RIG rig = rig_new(law_rng());
	const struct path from = draw_path();
	bool loaded = law_bool(), good_mac1 = law_bool(), good_mac2 = false;
	uint8_t message[MODEL_MESSAGE_MAX];

	draw_junk(rig, message, true);
	if (law_bool()) { /* Well made, but by a stranger. */
		struct remote stranger = {.rig = rig, .party = rig_draw_party(rig)};

		remote_write_initiation(&stranger, message);
	}
	if (loaded) {
		uint64_t calm_ns = draw_around(SECONDS(1));

		put_under_load(rig);
		good_mac2 = law_bool();
		if (good_mac2)
			earn_mac2(rig, &from, message, INITIATION_LEN);
		rig_advance(rig, calm_ns);
		loaded = calm_ns < SECONDS(1);
	}
	if (!good_mac1 && law_bool())
		flip_any_bit(message + 4, INITIATION_LEN - 36);
	else if (!good_mac1)
		flip_any_bit(message + INITIATION_LEN - 32, 16);

	size_t dhs = meter.dhs;
	enum wg_verdict verdict = rig_receive(rig, &from, message, INITIATION_LEN);
	bool challenged = good_mac1 && loaded && !good_mac2;

	LAW_CHECK(verdict != WG_OK && (verdict == WG_DROP_BAD_MAC1) == !good_mac1);
	LAW_CHECK(meter.dhs - dhs == (good_mac1 && !challenged));
	LAW_CHECK(rig->sent.count == challenged);
}

LAW(D4, strangers_share_10000_cookie_replies_a_second, 10)
{
	OWNED_RIG rig = rig_new(law_rng());
	uint8_t message[MODEL_MESSAGE_MAX];
	size_t len = draw_junk(rig, message, law_bool());
	size_t due = 256;

	put_under_load(rig);
	for (size_t round = 0; round < 3; round++) {
		for (size_t i = 0; i < due + 3; i++) {
			const struct path from = draw_path();

			LAW_CHECK(offer(rig, &from, message, len) ==
				  (i < due ? WG_DROP_COOKIE_NEEDED : WG_DROP_RATE_LIMITED));
		}
		LAW_CHECK(rig->sent.count == due);
		LAW_CHECK(offer(rig, &any_remote(rig)->path, message, len) ==
			  WG_DROP_COOKIE_NEEDED);
		rig_clear(rig);

		size_t earned = law_below(300);

		rig_advance(rig, earned * 100 * NS_PER_US);
		due = MIN(earned, 256);
	}
}

/* Addresses 0 and 1 are one source, and so are 2 and 3. */
static struct ip_addr numbered_addr(size_t number)
{
	static const char *const texts[] = {"198.51.100.1",    "198.51.100.1",
					    "2001:db8:0:2::1", "2001:db8:0:2:8000::2",
					    "198.51.100.2",    "2001:db8:0:3::1"};

	return rig_addr(texts[number]);
}

LAW(D4, a_source_gets_20_a_second_in_bursts_of_5, 100)
{
	uint64_t credit_ns[6] = {0}, seen_ns[6] = {0};
	struct instant now = {.ns = SECONDS(1) + law_below(SECONDS(1000))};
	struct wg_ratelimit limit;

	wg_ratelimit_init(&limit, law_rng());
	for (size_t step = 0; step < 300; step++) {
		size_t number = law_below(law_bool() ? 4 : 6);
		size_t source = number < 4 ? number / 2 : number;
		const struct ip_addr addr = numbered_addr(number);

		now.ns += law_below(8) ? 0 : draw_around(law_below(20) ? MILLIS(50) : SECONDS(1));
		credit_ns[source] = MIN(credit_ns[source] + now.ns - seen_ns[source], MILLIS(250));
		seen_ns[source] = now.ns;

		bool allowed = credit_ns[source] >= MILLIS(50);

		credit_ns[source] -= allowed ? MILLIS(50) : 0;
		LAW_CHECK(wg_ratelimit_allow(&limit, &addr, &now) == allowed);
	}
	wg_ratelimit_expire(&limit, now.ns + SECONDS(1));
	LAW_CHECK(limit.table.count > 0);
	wg_ratelimit_expire(&limit, now.ns + SECONDS(1) + 1);
	LAW_CHECK(limit.table.count == 0 && wg_ratelimit_deadline_ns(&limit) == TIME_NEVER);
	wg_ratelimit_fini(&limit);
}

/* Sends seven messages with good cookies, and returns how many were queued. */
static size_t flood_from(struct rig *rig, const struct path *from)
{
	uint8_t junk[MODEL_MESSAGE_MAX];
	size_t len = draw_junk(rig, junk, false);
	size_t queued = 0;

	earn_mac2(rig, from, junk, len);
	for (size_t i = 0; i < 7; i++)
		queued += offer(rig, from, junk, len) == WG_OK;
	return queued;
}

LAW(D4, a_flood_stops_neither_transport_nor_a_known_peer, 6)
{
	OWNED_RIG rig = rig_new(law_rng());
	struct remote *talker = &rig->remotes[0], *caller = &rig->remotes[1 + law_below(2)];
	struct path from = caller->path;
	uint8_t message[MODEL_MESSAGE_MAX];

	remote_connect(talker, law_bool());
	fill_queue(rig);
	from.remote.port = 7; /* A neighbour behind the caller's own NAT. */
	LAW_CHECK(flood_from(rig, &from) == 5);
	from.remote.addr = rig_addr("203.0.113.0");
	for (size_t queued = 128 + 5; queued < 1024; queued += 5) {
		from.remote.addr.bytes[3]++;
		LAW_CHECK(flood_from(rig, &from) == MIN(5, 1024 - queued));
	}
	LAW_CHECK(wg_device_drops(rig->device, WG_DROP_BACKLOG_FULL) > 0);
	LAW_CHECK(remote_is_sent(talker, 84) == WG_OK);
	LAW_CHECK(remote_opens(&talker->session, rig_last_sent(rig)));
	model_seal(&talker->session, message, message, 0);
	LAW_CHECK(offer(rig, &talker->path, message, 32) == WG_OK);

	remote_write_initiation(caller, message);
	earn_mac2(rig, &caller->path, message, INITIATION_LEN);
	LAW_CHECK(offer(rig, &caller->path, message, INITIATION_LEN) == WG_OK);
	wg_device_tick(rig->device, &rig->now);
	LAW_CHECK(remote_read_response(caller, rig_last_sent(rig)));
	LAW_CHECK(rig->device->backlog->count > 1000); /* A tick is a small slice. */
	LAW_CHECK(wg_device_deadline_ns(rig->device) <= rig->now.ns);
	LAW_CHECK(flood_from(rig, &caller->path) == 4); /* Being known lifts no limit. */

	rig_advance(rig, SECONDS(2));
	LAW_CHECK(rig->device->backlog->count == 0 && rig->device->ratelimit.table.count == 0);
}
