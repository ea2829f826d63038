#include "daemon/wireguard/state/pacing.h"

#include "daemon/wireguard/state/timers.h"

#include <stdlib.h>

#define LIMIT_MIN 3000
#define LIMIT_MAX (4U << 20)
#define BURSTS_IN_FLIGHT 3
#define CHECK_GAP_NS (50 * NS_PER_MS)
/* Pacing costs a copy of each packet, so it ends once nothing has had to wait for this long. */
#define CALM_NS (2 * NS_PER_S)

static bool has_room(const struct wg_pacer *pacer)
{
	return pacer->is_leaving || pacer->sent - pacer->departed < pacer->limit;
}

static void set_ready(struct wg_pacer *pacer, bool is_ready)
{
	struct wg_device *device = pacer->peer->device;

	if (is_ready && !pacer->is_ready)
		TAILQ_INSERT_TAIL(&device->ready, pacer, link);
	else if (!is_ready && pacer->is_ready)
		TAILQ_REMOVE(&device->ready, pacer, link);
	pacer->is_ready = is_ready;
}

struct wg_peer *wg_pacing_take_turn(struct wg_device *device)
{
	struct wg_pacer *pacer = TAILQ_FIRST(&device->ready);

	set_ready(pacer, false);
	set_ready(pacer, true);
	return pacer->peer;
}

/* Without memory the peer just stays as it is. */
static void start(struct wg_peer *peer, uint64_t delay_ns, const struct instant *now)
{
	struct wg_pacer *pacer = calloc(1, sizeof(*pacer));

	if (!pacer)
		return;
	pacer->peer = peer;
	pacer->limit = LIMIT_MIN;
	pacer->delay_ns = delay_ns;
	pacer->moved_ns = pacer->slow_ns = now->ns;
	wg_fair_init(&pacer->queue);
	peer->pacer = pacer;
	wg_timers_arm(peer, WG_TIMER_PACING, now->ns + CHECK_GAP_NS);
}

size_t wg_pacing_stop(struct wg_peer *peer)
{
	struct wg_pacer *pacer = peer->pacer;
	size_t count = 0;

	if (!pacer)
		return 0;
	peer->device->paced_len -= pacer->queue.len;
	while (pacer->queue.len)
		count += wg_fair_shed(&pacer->queue);
	set_ready(pacer, false);
	free(pacer);
	peer->pacer = NULL;
	return count;
}

/* At either bound the peer's own longest flow makes way, so no peer takes from another's queue. */
enum wg_verdict wg_pacing_push(struct wg_peer *peer, const struct packet *packet,
			       const struct instant *now)
{
	struct wg_device *device = peer->device;
	struct wg_fair_queue *queue = &peer->pacer->queue;
	const size_t others_len = device->paced_len - queue->len;
	struct wg_copy *copy = wg_copy_new(packet);

	if (!copy)
		return WG_DROP_NO_MEMORY;
	if (queue->len && (queue->len > PACED_LEN_MAX || device->paced_len > PACED_TOTAL_LEN_MAX))
		device->drops[WG_DROP_CONGESTED] += wg_fair_shed(queue);
	wg_fair_push(queue, copy, &device->hash_key, now);
	device->paced_len = others_len + queue->len;
	set_ready(peer->pacer, has_room(peer->pacer));
	return WG_OK;
}

struct wg_copy *wg_pacing_release(struct wg_peer *peer, const struct instant *now)
{
	struct wg_device *device = peer->device;
	struct wg_pacer *pacer = peer->pacer;
	const size_t others_len = device->paced_len - pacer->queue.len;
	struct wg_copy *copy =
		has_room(pacer) ? wg_fair_pop(&pacer->queue, &device->drops[WG_DROP_CONGESTED], now)
				: NULL;

	device->paced_len = others_len + pacer->queue.len;
	set_ready(pacer, copy != NULL);
	if (copy && pacer->sent == pacer->departed)
		pacer->moved_ns = now->ns;
	if (copy)
		pacer->sent += (uint32_t)copy->packet.len;
	else if (pacer->is_leaving)
		wg_pacing_stop(peer);
	return copy;
}

size_t wg_pacing_burst_len(const struct wg_peer *peer)
{
	return peer->pacer->limit / BURSTS_IN_FLIGHT;
}

/* An index finds the peer, and finds nothing once that has gone. */
uint64_t wg_pacing_ticket(const struct wg_peer *peer)
{
	return (uint64_t)wg_index_value(&peer->slots.at[WG_SLOT_CURRENT]->index) << 32 |
	       (peer->pacer ? peer->pacer->sent : 0);
}

/* The limit grows by half in each round while it holds packets back for no need, and shrinks by a
 * quarter while they wait too long. */
static void adjust(struct wg_pacer *pacer, uint32_t len, uint64_t delay_ns)
{
	if (delay_ns > PACING_AIM_NS)
		pacer->limit = MAX(pacer->limit - MIN(len, pacer->limit) / 4, LIMIT_MIN);
	else if (pacer->queue.len)
		pacer->limit = MIN(pacer->limit + len / 2, LIMIT_MAX);
}

void wg_device_departed(struct wg_device *device, uint64_t ticket, uint64_t delay_ns,
			const struct instant *now)
{
	const struct wg_index *index = wg_index_find(&device->indices, (uint32_t)(ticket >> 32));
	struct wg_pacer *pacer = index ? index->peer->pacer : NULL;

	if (index && !pacer && delay_ns > PACING_BEGINS_NS)
		start(index->peer, delay_ns, now);
	if (!pacer)
		return;

	const uint32_t len = (uint32_t)ticket - pacer->departed;

	if (len > pacer->sent - pacer->departed)
		return; /* It is from before this pacer. */
	pacer->departed += len;
	pacer->delay_ns = delay_ns;
	pacer->moved_ns = now->ns;
	if (delay_ns > PACING_AIM_NS / 2)
		pacer->slow_ns = now->ns;
	adjust(pacer, len, delay_ns);
	set_ready(pacer, has_room(pacer) && (pacer->queue.len || pacer->is_leaving));
}

/* Reports stop when datagrams are dropped below us, or the route moves to a driver that gives none.
 * Nothing may wait for them then. */
void wg_pacing_check(struct wg_peer *peer, const struct instant *now)
{
	struct wg_pacer *pacer = peer->pacer;

	if (!pacer)
		return;

	const bool is_stuck = pacer->sent != pacer->departed &&
			      now->ns > pacer->moved_ns + CHECK_GAP_NS + 3 * pacer->delay_ns;

	pacer->is_leaving = is_stuck || now->ns > pacer->slow_ns + CALM_NS;
	if (pacer->is_leaving)
		set_ready(pacer, true);
	else
		wg_timers_arm(peer, WG_TIMER_PACING, now->ns + CHECK_GAP_NS);
}
