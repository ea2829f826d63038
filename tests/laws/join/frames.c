/* Laws J1 and J2 on one device, and G1 for both readers of a join's frames. */
#include "daemon/channel/desk.h"
#include "daemon/channel/guest.h"
#include "tests/laws/wireguard/common.h"

#define PLAIN_MAX 1200

static size_t draw_plain(uint8_t plain[PLAIN_MAX])
{
	static const uint16_t lens[] = {0, 1, 2, 5, 33, 898, 930, 1026, 1058, 1100, 1101};
	const size_t fuzzed = law_rest(plain, PLAIN_MAX), len = lens[law_below(ARRAY_LEN(lens))];

	if (fuzzed)
		return fuzzed;
	law_draw(plain, PLAIN_MAX);
	plain[0] = 0;
	plain[1] = (uint8_t)law_below(FRAME_VERDICT + 2);
	store_le16(&plain[2], (uint16_t)len);
	store_le16(&plain[4], (uint16_t)(JOIN_BLOCKS - 2 + law_below(3)));
	return law_below(8) ? FRAME_HEADER_LEN + len : 1 + law_below(PLAIN_MAX);
}

static enum wg_verdict remote_says(struct remote *remote, const uint8_t *plain, size_t len)
{
	uint8_t message[PLAIN_MAX + 32];

	model_seal(&remote->session, message, plain, len);
	return rig_receive(remote->rig, &remote->path, message, len + 32);
}

/* The rig answers every frame that it is given. Its far ends do not mark their initiations. */
LAW(J1, no_frame_crosses_the_interface_or_goes_to_a_stranger, 300)
{
	static const uint8_t hello[] = {0, FRAME_HELLO, 0, 0};
	OWNED_RIG rig = rig_new(law_rng());
	struct remote *remote = any_remote(rig);
	const struct channel_frame ours = {.type = FRAME_HELLO};
	uint8_t plain[PLAIN_MAX];

	remote_connect(remote, law_bool());

	const size_t len = draw_plain(plain);

	plain[0] = 0;
	LAW_CHECK(rig_send(rig, plain, len) == WG_DROP_NOT_IP);
	if (plain[1] != FRAME_HELLO)
		LAW_CHECK(remote_says(remote, plain, len) == WG_DROP_BAD_FRAME);
	LAW_CHECK(!wg_peer_send_frame(remote->peer, &ours, &rig->now) && !rig->sent.count);

	LAW_CHECK(remote_says(remote, hello, sizeof(hello)) == WG_OK && rig->sent.count == 1);
	remote_says(remote, plain, len);
	LAW_CHECK(wg_peer_send_frame(remote->peer, &ours, &rig->now) && !rig->delivered.count);

	/* They have left no timer running, and the next session starts as a stranger's. */
	rig_clear(rig);
	rig_advance(rig, SECONDS(100));
	LAW_CHECK(!rig->sent.count);
	remote_connect(remote, law_bool());
	LAW_CHECK(!wg_peer_send_frame(remote->peer, &ours, &rig->now));
}

LAW(J2, a_closed_peer_passes_no_packet, 100)
{
	OWNED_RIG rig = rig_new(law_rng());
	struct remote *remote = any_remote(rig);

	if (law_bool())
		remote_is_sent(remote, 100); /* It is staged. */
	wg_peer_set_closed(remote->peer, true);
	LAW_CHECK(!remote_report(remote).staged);
	draw_history(rig);
	remote_connect(remote, law_bool());
	LAW_CHECK(remote_sends(remote, &remote->session, 20 + law_below(1000)) == WG_DROP_CLOSED);
	LAW_CHECK(remote_is_sent(remote, 20 + law_below(1000)) == WG_DROP_CLOSED);
	LAW_CHECK(!rig->sent.count && !rig->delivered.count);
	wg_peer_set_closed(remote->peer, false);
	LAW_CHECK(remote_sends(remote, &remote->session, 100) == WG_OK && rig->delivered.count);
}

LAW(G1, any_frame_is_safe_for_a_desk_and_a_guest, 3000)
{
	static struct join_offer offer;
	static struct guest guest;
	size_t uploads = law_bool() ? 0 : JOINS_MAX;
	const struct desk_setting setting = {law_bool() ? &offer.rosenpass : NULL, &uploads, false};
	const struct instant now = {.ns = NS_PER_S};
	struct channel_frame frame, reply = {0};
	uint8_t plain[PLAIN_MAX];
	struct desk desk = {0};

	offer.has_rosenpass = law_bool();
	guest_init(&guest, law_bool());
	if (law_bool())
		guest_offer(&guest, &offer);

	const size_t len = draw_plain(plain);
	uint8_t *exact = rig_copy(plain, len);

	if (frame_read(&frame, exact, len)) {
		guest_take(&guest, &frame, &now);
		LAW_CHECK(desk_answer(&desk, &reply, &frame, &setting, &now) ==
			  (reply.type != FRAME_NONE));
		LAW_CHECK(uploads <= JOINS_MAX && guest.verdict < JOIN_VERDICT_COUNT);
		/* No one frame makes a whole Rosenpass key. */
		LAW_CHECK(!desk_take_offer(&desk) || !desk.upload->offer.has_rosenpass);
	}
	desk_clear(&desk, &uploads);
	free(exact);
}
