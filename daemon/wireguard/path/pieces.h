/* A packet that is too large for its path, as FRAME_PIECE frames of nearly one size
 * (docs/protocol.md). */
#pragma once

#include "base/net/frame.h"
#include "daemon/wireguard/packet/staged.h"
#include "daemon/wireguard/packet/verdict.h"

#define PIECE_HEADER_LEN 8
#define PIECES_MAX 128

/* Packets that still lack a piece: so many of one peer, and so many bytes of all. */
#define PARTIALS_PER_PEER 16
#define PARTIALS_LEN_MAX ((size_t)4 << 20)

/* Into how many pieces a packet goes, if no frame may be longer than @limit. */
size_t wg_pieces_count(size_t len, uint32_t limit);
void wg_piece_write(struct channel_frame *out, const struct packet *packet, uint32_t id,
		    size_t index, size_t count);

struct wg_partial;

/* One peer's. A zeroed struct has none. */
struct wg_partials {
	struct wg_partial *at[PARTIALS_PER_PEER];
};

/* All peers', oldest first. */
struct wg_piece_store {
	TAILQ_HEAD(, wg_partial) partials;
	size_t len;
};

/* Takes a piece that came under @session, which is any number that tells sessions apart. If it was
 * the last, @whole gets the packet, to be freed. Nothing has checked that packet. */
MUST_USE enum wg_verdict wg_pieces_join(struct wg_piece_store *store, struct wg_partials *own,
					struct wg_copy **whole, const struct channel_frame *piece,
					uint64_t session);

void wg_pieces_drop(struct wg_piece_store *store, struct wg_partials *own);
