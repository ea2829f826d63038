#include "daemon/wireguard/handshake/backlog.h"

bool wg_backlog_push(struct wg_backlog *backlog, const struct datagram *datagram,
		     const struct instant *now)
{
	if (backlog->count == BACKLOG_MAX)
		return false;
	/* Starting over keeps the rest of the ring untouched, and so out of resident memory. */
	if (backlog->count == 0)
		backlog->head = 0;

	struct wg_waiting *waiting = &backlog->ring[(backlog->head + backlog->count) % BACKLOG_MAX];

	assert(datagram->packet.len <= sizeof(waiting->initiation));
	memcpy(&waiting->initiation, datagram->packet.data, datagram->packet.len);
	waiting->from = *datagram->from;
	waiting->arrived_ns = now->ns;
	backlog->count++;
	return true;
}

const struct wg_waiting *wg_backlog_pop(struct wg_backlog *backlog)
{
	const struct wg_waiting *oldest = &backlog->ring[backlog->head];

	if (backlog->count == 0)
		return NULL;
	backlog->head = (backlog->head + 1) % BACKLOG_MAX;
	backlog->count--;
	return oldest;
}

uint64_t wg_backlog_since_ns(const struct wg_backlog *backlog)
{
	return backlog->count ? backlog->ring[backlog->head].arrived_ns : TIME_NEVER;
}
