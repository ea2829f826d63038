/* Law P1, and G1 for the reader of pieces. */
#include "daemon/wireguard/path/pieces.h"
#include "tests/laws/law.h"
#include "tests/laws/wireguard/common.h"

#include <stdlib.h>
#include <string.h>

#define PACKETS 5
#define LEN_MAX 4000
#define PIECES (PACKETS * 8)

/* The packets share few ids, places and lengths, so that their pieces could be taken for each
 * other's. */
LAW(P1, a_joined_packet_is_one_that_was_sent, 1000)
{
	static uint8_t bytes[PACKETS][LEN_MAX];
	static struct {
		struct channel_frame frame;
		size_t packet;
	} pieces[PIECES];
	struct wg_piece_store store = {TAILQ_HEAD_INITIALIZER(store.partials), 0};
	const uint32_t limit = 656 + 16 * (uint32_t)law_below(50);
	const size_t len = limit + 1 + law_below(LEN_MAX - limit),
		     count = wg_pieces_count(len, limit);
	const bool is_orderly = law_bool();
	struct wg_partials own = {0};
	size_t total = 0, joined = 0;
	uint8_t frame[FRAME_HEADER_LEN + FRAME_BODY_MAX];

	for (size_t p = 0; p < PACKETS; p++) {
		law_draw(bytes[p], len);
		for (size_t i = 0; i < count; i++, total++) {
			pieces[total].packet = p;
			wg_piece_write(&pieces[total].frame,
				       &(struct packet){.data = bytes[p], .len = len},
				       (uint32_t)(p / 2 * PARTIALS_PER_PEER), i, count);
			LAW_CHECK(frame_write(frame, &pieces[total].frame) <= limit);
		}
	}
	for (size_t n = 0; n < (is_orderly ? total : 4 * total); n++) {
		const size_t at = is_orderly ? n : law_below(law_bool() ? 2 * count : total),
			     p = pieces[at].packet;
		struct wg_copy *whole;

		if (wg_pieces_join(&store, &own, &whole, &pieces[at].frame, p % 2) != WG_OK ||
		    !whole)
			continue;
		LAW_CHECK(whole->packet.len == len &&
			  memcmp(whole->packet.data, bytes[p], len) == 0);
		free(whole);
		joined++;
	}
	LAW_CHECK(!is_orderly || joined == PACKETS);
	wg_pieces_drop(&store, &own);
	LAW_CHECK(store.len == 0);
}

static enum wg_verdict remote_says(struct remote *remote, const struct channel_frame *frame)
{
	uint8_t plain[FRAME_HEADER_LEN + FRAME_BODY_MAX], message[sizeof(plain) + 32];
	const size_t len = frame_write(plain, frame);

	model_seal(&remote->session, message, plain, len);
	return rig_receive(remote->rig, &remote->path, message, len + 32);
}

LAW(P1, a_joined_packet_passes_the_source_check, 100)
{
	OWNED_RIG rig = rig_new(law_rng());
	struct remote *remote = any_remote(rig), *claimed = any_remote(rig);
	uint8_t ip[1400] = {0x45, 0, sizeof(ip) >> 8, sizeof(ip) & 0xff};
	struct channel_frame piece;

	remote_connect(remote, law_bool());
	LAW_CHECK(remote_says(remote, &(struct channel_frame){.type = FRAME_HELLO}) == WG_OK);
	memcpy(&ip[12], claimed->v4.bytes, 4);
	for (size_t left = 2, first = law_below(2); left--;) {
		wg_piece_write(&piece, &(struct packet){.data = ip, .len = sizeof(ip)}, 7,
			       left ^ first, 2);
		LAW_CHECK((remote_says(remote, &piece) == WG_OK) == (left || claimed == remote));
	}
	LAW_CHECK(rig->delivered.count == (claimed == remote));
	LAW_CHECK(claimed != remote || memcmp(rig->delivered.at->data, ip, sizeof(ip)) == 0);
}

LAW(G1, any_pieces_are_safe_and_take_bounded_memory, 30)
{
	static struct wg_partials peers[16];
	struct wg_piece_store store = {TAILQ_HEAD_INITIALIZER(store.partials), 0};
	static uint8_t largest[UINT16_MAX];
	struct channel_frame piece;

	for (uint64_t n = law_below(600); n > 0; n--) {
		struct wg_copy *whole;
		const size_t len = law_bool() ? sizeof(largest) : 1 + law_below(3000),
			     count = wg_pieces_count(len, 1200);

		wg_piece_write(&piece, &(struct packet){.data = largest, .len = len},
			       (uint32_t)law_below(32), law_below(count), count);
		if (law_below(4) == 0)
			law_draw(&piece.body[law_below(PIECE_HEADER_LEN)], 1 + law_below(4));
		if (law_below(8) == 0)
			piece.len = (uint16_t)law_below(FRAME_BODY_MAX + 1);

		const enum wg_verdict verdict = wg_pieces_join(
			&store, &peers[law_below(ARRAY_LEN(peers))], &whole, &piece, 0);

		LAW_CHECK((verdict == WG_OK || !whole) && store.len <= PARTIALS_LEN_MAX);
		free(whole);
	}
	for (size_t i = 0; i < ARRAY_LEN(peers); i++)
		wg_pieces_drop(&store, &peers[i]);
	LAW_CHECK(store.len == 0 && TAILQ_EMPTY(&store.partials));
}
