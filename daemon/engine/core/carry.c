#include "daemon/engine/core/carry.h"

#include "base/time/now.h"
#include "daemon/engine/core/alarm.h"

#include <errno.h>

/* The socket is asked this often whether it is backed up. */
#define BACKLOG_CHECK_GAP_NS (2 * NS_PER_MS)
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
		alarm_follow(engine, may_have_job);
	lanes_unlock(&engine->traffic.lanes);
}

static bool is_backed_up(struct traffic *traffic, const struct instant *now)
{
	const int *fds = traffic->ports[PORT_MAIN].fds;

	if (now->ns < traffic->backlog_checked_ns + BACKLOG_CHECK_GAP_NS)
		return false;
	traffic->backlog_checked_ns = now->ns;
	return departures_are_late(fds[UDP_V4]) || departures_are_late(fds[UDP_V6]);
}

static void send_box(const struct batch *batch)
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

static bool carry_in(struct batch *batch, enum port port, size_t family)
{
	struct traffic *traffic = &batch->engine->traffic;
	struct course *course = batch->course;
	struct lane *lane = batch->lane;
	struct udp_receiver *receiver = &lane->receiver;

	pthread_mutex_lock(&course->reading);

	const bool has_more = udp_receive(receiver, traffic->ports[port].fds[family], port);

	batch->ticket = course->next_ticket++;
	pthread_mutex_unlock(&course->reading);
	do {
		const size_t count = udp_next_batch(receiver);
		struct wg_device *device = lock_node(batch);
		const size_t kept =
			node_sift(batch->engine->node, receiver->datagrams, count, &batch->now);

		wg_device_admit(device, &lane->inbox, receiver->datagrams, kept, &batch->now);
		unlock_node(batch, kept < count);

		aead_open_batch(lane->inbox.jobs, lane->inbox.count);

		turnstile_enter(&course->node_step, batch->ticket, batch->spun_ns);
		lock_node(batch);
		wg_device_accept(device, &lane->inbox, &batch->now);
		unlock_node(batch, false);
		if (!udp_has_rest(receiver))
			turnstile_leave(&course->node_step);

		tun_merge(&lane->tun, lane->inbox.packets, lane->inbox.packet_count);

		turnstile_enter(&course->writing, batch->ticket, batch->spun_ns);
		tun_write(&lane->tun);
	} while (udp_has_rest(receiver));
	turnstile_leave(&course->writing);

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
	return carry_in(&batch, (enum port)((source - SOURCE_UDP) / UDP_FAMILIES),
			(source - SOURCE_UDP) % UDP_FAMILIES);
}
