#include "daemon/wireguard/path/pieces.h"

#include <stdlib.h>

/* What the pieces of one packet have in common. */
struct label {
	uint64_t session;
	uint32_t id;
	uint16_t len, count;
};

struct wg_partial {
	TAILQ_ENTRY(wg_partial) link;
	struct wg_partial **place;
	struct label label;
	size_t missing;
	bool has[PIECES_MAX];
	struct wg_copy *copy;
};

static size_t divide_up(size_t len, size_t by)
{
	return (len + by - 1) / by;
}

size_t wg_pieces_count(size_t len, uint32_t limit)
{
	return divide_up(len, MIN(limit - FRAME_HEADER_LEN, FRAME_BODY_MAX) - PIECE_HEADER_LEN);
}

/* Where a piece begins. All but the last are as long as the first, so that one send carries them.
 */
static size_t offset_of(size_t len, size_t index, size_t count)
{
	return MIN(index * divide_up(len, count), len);
}

void wg_piece_write(struct channel_frame *out, const struct packet *packet, uint32_t id,
		    size_t index, size_t count)
{
	const size_t at = offset_of(packet->len, index, count);
	uint8_t header[PIECE_HEADER_LEN] = {[6] = (uint8_t)index, (uint8_t)count};

	store_le32(header, id);
	store_le16(&header[4], (uint16_t)packet->len);
	frame_begin(out, FRAME_PIECE);
	frame_append(out, header, sizeof(header));
	frame_append(out, &packet->data[at], offset_of(packet->len, index + 1, count) - at);
}

static size_t footprint(const struct label *label)
{
	return sizeof(struct wg_partial) + wg_copy_footprint(&(struct packet){.len = label->len});
}

/* Returns its packet, to be freed. Accepts NULL. */
static struct wg_copy *take_out(struct wg_piece_store *store, struct wg_partial *partial)
{
	if (!partial)
		return NULL;

	struct wg_copy *copy = partial->copy;

	TAILQ_REMOVE(&store->partials, partial, link);
	store->len -= footprint(&partial->label);
	*partial->place = NULL;
	free(partial);
	return copy;
}

/* Leaves @place empty if memory is short. */
static void begin(struct wg_piece_store *store, struct wg_partial **place,
		  const struct label *label)
{
	free(take_out(store, *place));
	while (store->len + footprint(label) > PARTIALS_LEN_MAX)
		/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it does not see the first change. */
		free(take_out(store, TAILQ_FIRST(&store->partials)));

	struct wg_partial *partial = malloc(sizeof(*partial));
	struct wg_copy *copy = partial ? wg_copy_new(&(struct packet){.len = label->len}) : NULL;

	if (!copy) {
		free(partial);
		return;
	}
	*partial = (struct wg_partial){
		.place = place, .label = *label, .missing = label->count, .copy = copy};
	*place = partial;
	TAILQ_INSERT_TAIL(&store->partials, partial, link);
	store->len += footprint(label);
}

enum wg_verdict wg_pieces_join(struct wg_piece_store *store, struct wg_partials *own,
			       struct wg_copy **whole, const struct channel_frame *piece,
			       uint64_t session)
{
	*whole = NULL;
	if (piece->len <= PIECE_HEADER_LEN)
		return WG_DROP_BAD_FRAME;

	const struct label label = {session, load_le32(piece->body), load_le16(&piece->body[4]),
				    piece->body[7]};
	const size_t index = piece->body[6], len = piece->len - PIECE_HEADER_LEN;
	struct wg_partial **place = &own->at[label.id % PARTIALS_PER_PEER];

	if (index >= label.count || label.count > PIECES_MAX ||
	    len != offset_of(label.len, index + 1, label.count) -
			    offset_of(label.len, index, label.count))
		return WG_DROP_BAD_FRAME;
	if (!*place || memcmp(&(*place)->label, &label, sizeof(label)) != 0)
		begin(store, place, &label);

	struct wg_partial *partial = *place;

	if (!partial || partial->has[index])
		return partial ? WG_DROP_BAD_FRAME : WG_DROP_NO_MEMORY;
	partial->has[index] = true;
	memcpy(&partial->copy->packet.data[offset_of(label.len, index, label.count)],
	       &piece->body[PIECE_HEADER_LEN], len);
	if (--partial->missing == 0)
		*whole = take_out(store, partial);
	return WG_OK;
}

void wg_pieces_drop(struct wg_piece_store *store, struct wg_partials *own)
{
	for (size_t i = 0; i < PARTIALS_PER_PEER; i++)
		free(take_out(store, own->at[i]));
}
