#include "daemon/wireguard/handshake/backlog.h"

struct header {
	uint64_t arrived_ns;
	struct path from;
	uint16_t len;
	bool was_in_parts;
};
static_assert(BACKLOG_MAX * (sizeof(struct header) + sizeof(struct wg_initiation)) <= BACKLOG_LEN,
	      "classical messages run out of places before they run out of bytes");

static void put(struct wg_backlog *backlog, const void *bytes, size_t len)
{
	const size_t at = (backlog->head + backlog->len) % BACKLOG_LEN;
	const size_t first_len = MIN(len, BACKLOG_LEN - at);

	memcpy(&backlog->ring[at], bytes, first_len);
	memcpy(backlog->ring, (const uint8_t *)bytes + first_len, len - first_len);
	backlog->len += len;
}

static void peek(const struct wg_backlog *backlog, void *out, size_t len)
{
	const size_t first_len = MIN(len, BACKLOG_LEN - backlog->head);

	memcpy(out, &backlog->ring[backlog->head], first_len);
	memcpy((uint8_t *)out + first_len, backlog->ring, len - first_len);
}

/* Starting over keeps the rest of the ring untouched, and so out of resident memory. */
static void take(struct wg_backlog *backlog, void *out, size_t len)
{
	peek(backlog, out, len);
	backlog->len -= len;
	backlog->head = backlog->len ? (backlog->head + len) % BACKLOG_LEN : 0;
}

bool wg_backlog_push(struct wg_backlog *backlog, const struct datagram *datagram, bool was_in_parts,
		     const struct instant *now)
{
	const struct header header = {now->ns, *datagram->from, (uint16_t)datagram->packet.len,
				      was_in_parts};

	assert(datagram->packet.len <= WG_HYBRID_INITIATION_LEN);
	if (backlog->count == BACKLOG_MAX ||
	    backlog->len + sizeof(header) + header.len > BACKLOG_LEN)
		return false;
	put(backlog, &header, sizeof(header));
	put(backlog, datagram->packet.data, header.len);
	backlog->count++;
	return true;
}

bool wg_backlog_pop(struct wg_backlog *backlog, struct wg_waiting *out)
{
	uint8_t message[WG_HYBRID_INITIATION_LEN];
	struct header header;

	if (backlog->count == 0)
		return false;
	take(backlog, &header, sizeof(header));
	take(backlog, message, header.len);
	backlog->count--;
	wg_fields_read(&out->message, message, header.len);
	out->from = header.from;
	out->was_in_parts = header.was_in_parts;
	return true;
}

uint64_t wg_backlog_since_ns(const struct wg_backlog *backlog)
{
	struct header header = {.arrived_ns = TIME_NEVER};

	if (backlog->count)
		peek(backlog, &header, sizeof(header));
	return header.arrived_ns;
}
