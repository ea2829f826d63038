#include "daemon/engine/core/carry.h"

#include "base/time/now.h"
#include "daemon/engine/core/alarm.h"

#include <errno.h>

/* The socket is asked this often whether it is backed up. */
#define BACKLOG_CHECK_GAP_NS (2 * NS_PER_MS)
#define SHRINKING_BATCHES 256
#define STREAMS_PER_TURN 8
#define DEPARTURE_PATIENCE_NS NS_PER_S

struct batch {
	struct engine *engine;
	struct lane *lane;
	struct course *course;
	unsigned ticket;
	uint64_t *spun_ns;
	struct instant now;
};

/* The time is read under the lock, or the node could see it go back. */
static struct wg_device *lock_node(struct batch *batch)
{
	lanes_lock(&batch->engine->traffic.lanes);
	batch->now = instant_now();
	return node_device(batch->engine->node);
}

/* The loop may be asleep, and not know of what a helper's batch has given it to do. */
static void unlock_node(const struct batch *batch, bool may_have_job)
{
	struct engine *engine = batch->engine;

	if (batch->lane != engine->traffic.lane)
		alarm_follow(engine, may_have_job || engine->traffic.streams.wants_dial);
	lanes_unlock(&engine->traffic.lanes);
}

static bool is_backed_up(struct traffic *traffic, const struct instant *now)
{
	const int *fds = traffic->ports[PORT_MAIN].fds;

	if (now->ns < traffic->backlog_checked_ns + BACKLOG_CHECK_GAP_NS)
		return false;
	traffic->backlog_checked_ns = now->ns;
	return traffic->streams.waiting_len || departures_are_late(fds[UDP_V4]) ||
	       departures_are_late(fds[UDP_V6]);
}

static void take_stream_departures(struct batch *batch)
{
	CLEANUP(buffer_fini) struct buffer departures = {0};

	streams_take_departures(&batch->engine->traffic.streams, &departures);
	if (!departures.len)
		return;

	struct wg_device *device = lock_node(batch);

	BUFFER_FOREACH (const struct stream_departure, departure, &departures)
		wg_device_departed(device, departure->ticket, departure->delay_ns, &batch->now);
	unlock_node(batch, false);
}

/* TCP is cut before it is routed, so this looks ahead. Clean paths are spared that. */
static void shrink_segments(struct batch *batch)
{
	struct tun_io *tun = &batch->lane->tun;
	const struct wg_device *device = lock_node(batch);

	for (struct segmenter *s = tun->segmenters; s < tun->segmenters + tun->frame_count; s++)
		if (s->tcp)
			segmenter_shrink(
				s, wg_device_limit_for(device, s->frame, s->len, &batch->now));
	unlock_node(batch, false);
	batch->lane->shrinking_batches--;
}

static void send_box(struct batch *batch)
{
	struct traffic *traffic = &batch->engine->traffic;
	struct lane *lane = batch->lane;
	bool is_watched = false;

	for (size_t i = 0; i < lane->outbox.burst_count; i++)
		is_watched |= lane->outbox.bursts[i].is_watched;
	lane->sender.departures = is_watched ? traffic->io->departures : NULL;
	if (is_watched) {
		pthread_mutex_lock(&traffic->departures_lock);
		traffic->watching_until_ns = batch->now.ns + DEPARTURE_PATIENCE_NS;
	}
	udp_send(&lane->sender, traffic->ports, lane->outbox.bursts, lane->outbox.burst_count);
	if (is_watched)
		pthread_mutex_unlock(&traffic->departures_lock);
	if (streams_send(&traffic->streams, lane->outbox.bursts, lane->outbox.burst_count) &&
	    is_watched)
		take_stream_departures(batch);
}

/* A read that makes several batches keeps its turns until the last of them. */
static bool carry_out(struct batch *batch)
{
	struct traffic *traffic = &batch->engine->traffic;
	struct course *course = batch->course;
	struct lane *lane = batch->lane;

	pthread_mutex_lock(&course->reading);

	const int result = traffic->link.up ? tun_read(&lane->tun) : -ENETDOWN;

	batch->ticket = course->next_ticket++;
	pthread_mutex_unlock(&course->reading);
	lane->tun_has_failed = result < 0;
	if (result >= 0 && lane->shrinking_batches)
		shrink_segments(batch);
	do {
		const size_t count = tun_next_batch(&lane->tun);

		turnstile_enter(&course->node_step, batch->ticket, batch->spun_ns);

		struct wg_device *device = lock_node(batch);

		wg_device_route(
			device, &lane->outbox, lane->tun.packets, count,
			(struct wg_pressure){result > 0, is_backed_up(traffic, &batch->now)},
			&batch->now);
		unlock_node(batch, false);
		if (!tun_has_rest(&lane->tun))
			turnstile_leave(&course->node_step);

		if (lane->outbox.met_narrow_path)
			lane->shrinking_batches = SHRINKING_BATCHES;
		aead_seal_batch(lane->outbox.jobs, lane->outbox.count);

		turnstile_enter(&course->writing, batch->ticket, batch->spun_ns);
		send_box(batch);
		if (!tun_has_rest(&lane->tun))
			turnstile_leave(&course->writing);

		lock_node(batch);
		wg_device_sent(&lane->outbox, &batch->now);
		unlock_node(batch, false);
	} while (tun_has_rest(&lane->tun));
	return result > 0;
}

static void take_departures(struct batch *batch, size_t family)
{
	struct traffic *traffic = &batch->engine->traffic;
	uint64_t ticket, delay_ns;

	pthread_mutex_lock(&traffic->departures_lock);
	while (departures_next(&traffic->io->departures[family], &ticket, &delay_ns)) {
		struct wg_device *device = lock_node(batch);

		wg_device_departed(device, ticket, delay_ns, &batch->now);
		unlock_node(batch, false);
	}
	pthread_mutex_unlock(&traffic->departures_lock);
}

/* A read that makes several batches keeps its turns until the last of them. */
static void carry_datagrams(struct batch *batch, struct datagram *datagrams, size_t count,
			    bool is_last)
{
	struct course *course = batch->course;
	struct lane *lane = batch->lane;
	struct wg_device *device = lock_node(batch);
	const size_t kept = node_sift(batch->engine->node, datagrams, count, &batch->now);

	wg_device_admit(device, &lane->inbox, datagrams, kept, &batch->now);
	unlock_node(batch, kept < count);

	aead_open_batch(lane->inbox.jobs, lane->inbox.count);

	turnstile_enter(&course->node_step, batch->ticket, batch->spun_ns);
	lock_node(batch);
	wg_device_accept(device, &lane->inbox, &batch->now);
	unlock_node(batch, false);
	if (is_last)
		turnstile_leave(&course->node_step);

	tun_merge(&lane->tun, lane->inbox.packets, lane->inbox.packet_count);

	turnstile_enter(&course->writing, batch->ticket, batch->spun_ns);
	tun_write(&lane->tun);
	if (is_last)
		turnstile_leave(&course->writing);
	wg_copies_free(&lane->inbox.joined);
}

static void carry_from_stream(struct batch *batch, struct link *link)
{
	static_assert(sizeof(batch->lane->receiver.buffers) >= STREAM_BUFFER_LEN, "it is borrowed");
	struct datagram *datagrams = batch->lane->receiver.datagrams;
	const bool is_open = streams_read(link, (uint8_t *)&batch->lane->receiver.buffers);
	size_t count;

	pthread_mutex_lock(&batch->course->reading);
	batch->ticket = batch->course->next_ticket++;
	pthread_mutex_unlock(&batch->course->reading);
	do {
		for (count = 0;
		     count < BATCH_MAX && deframer_next(&link->in, &datagrams[count].packet);)
			datagrams[count++].from = &link->path;
		carry_datagrams(batch, datagrams, count, count < BATCH_MAX);
	} while (count == BATCH_MAX);
	streams_settle(&batch->engine->traffic.streams, link, !is_open);
}

static void carry_from_streams(struct batch *batch)
{
	struct link *ready[STREAMS_PER_TURN];
	const size_t count =
		streams_find_ready(&batch->engine->traffic.streams, ready, ARRAY_LEN(ready));

	take_stream_departures(batch);
	for (size_t i = 0; i < count; i++)
		carry_from_stream(batch, ready[i]);
}

static bool carry_in(struct batch *batch, enum port port, size_t family)
{
	struct traffic *traffic = &batch->engine->traffic;
	struct course *course = batch->course;
	struct udp_receiver *receiver = &batch->lane->receiver;

	pthread_mutex_lock(&course->reading);

	const bool has_more = udp_receive(receiver, traffic->ports[port].fds[family], port);

	batch->ticket = course->next_ticket++;
	pthread_mutex_unlock(&course->reading);
	do {
		const size_t count = udp_next_batch(receiver);

		carry_datagrams(batch, receiver->datagrams, count, !udp_has_rest(receiver));
	} while (udp_has_rest(receiver));
	/* A report of a departure makes the socket readable too. */
	if (port == PORT_MAIN && (!receiver->count || batch->now.ns < traffic->watching_until_ns))
		take_departures(batch, family);
	return has_more;
}

bool carry_batch(void *engine, size_t lane, unsigned source, uint64_t *spun_ns)
{
	struct traffic *traffic = &((struct engine *)engine)->traffic;
	struct batch batch = {engine, &traffic->lane[lane],
			      source == SOURCE_TUN ? &traffic->outward : &traffic->inward,
			      .spun_ns = spun_ns};

	if (source == SOURCE_TUN)
		return carry_out(&batch);
	if (source == SOURCE_STREAMS) {
		carry_from_streams(&batch);
		return false;
	}
	return carry_in(&batch, (enum port)((source - SOURCE_UDP) / UDP_FAMILIES),
			(source - SOURCE_UDP) % UDP_FAMILIES);
}
