#include "daemon/engine/core/traffic.h"
#include "daemon/engine/core/carry.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* More than the device's queue holds. */
#define DISCARD_BATCHES_MAX 1024

static void send_bursts(struct wire *wire, struct burst *bursts, size_t count)
{
	struct traffic *traffic = CONTAINER_OF(wire, struct traffic, wire);

	udp_send(&traffic->io->sender, traffic->ports, bursts, count);
	streams_send(&traffic->streams, bursts, count);
}

static void deliver_packets(struct wire *wire, struct packet *packets, size_t count)
{
	struct tun_io *tun = &CONTAINER_OF(wire, struct traffic, wire)->io->tun;

	tun_merge(tun, packets, count);
	tun_write(tun);
}

/* Packets on a link that is down, or an error, mean that the monitor's news is late. The packets
 * wait in the device until it comes. */
static void doubt_link(struct engine *engine)
{
	ev_io_stop(engine->loop, &engine->traffic.tun_watcher);
	channel_send(&engine->monitor, ENGINE_LINK_DOUBT, NULL, 0);
}

static void on_tun(struct ev_loop *loop, ev_io *watcher, int events)
{
	struct engine *engine = watcher->data;

	(void)loop, (void)events;
	lanes_carry(&engine->traffic.lanes, SOURCE_TUN);
	if (engine->traffic.lane[0].tun_has_failed)
		doubt_link(engine);
}

static void on_udp(struct ev_loop *loop, ev_io *watcher, int events)
{
	struct traffic *traffic = &((struct engine *)watcher->data)->traffic;
	const size_t place =
		(size_t)((char *)watcher - (char *)traffic->udp_watchers) / sizeof(*watcher);

	(void)loop, (void)events;
	lanes_carry(&traffic->lanes, SOURCE_UDP + (unsigned)place);
}

static void on_streams(struct ev_loop *loop, ev_io *watcher, int events)
{
	(void)loop, (void)events;
	lanes_carry(&CONTAINER_OF(watcher, struct traffic, streams_watcher)->lanes, SOURCE_STREAMS);
}

void traffic_send_ready(struct traffic *traffic)
{
	lanes_carry(&traffic->lanes, SOURCE_TUN);
}

static size_t buffers_len(size_t lane_count)
{
	return sizeof(struct io_buffers) + lane_count * sizeof(struct lane);
}

bool traffic_init(struct engine *engine, int tun_fd)
{
	static const struct course fresh = {PTHREAD_MUTEX_INITIALIZER, 0, TURNSTILE_INIT,
					    TURNSTILE_INIT};
	struct traffic *traffic = &engine->traffic;
	const size_t count = engine->setup.lane_count;
	struct io_buffers *io = mmap(NULL, buffers_len(count), PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (io == MAP_FAILED)
		return false;
	madvise(io, buffers_len(count), MADV_NOHUGEPAGE);
	for (size_t i = 0; i <= count; i++) {
		struct tun_io *tun = i < count ? &io->lanes[i].tun : &io->tun;

		tun->fd = tun_fd;
		tun->offloads = engine->setup.tun_offloads;
	}
	*traffic = (struct traffic){
		.outward = fresh,
		.inward = fresh,
		.wire = {.send = send_bursts, .deliver = deliver_packets},
		.ports = {UDP_PORT_CLOSED, UDP_PORT_CLOSED},
		.lanes = {.carry = carry_batch,
			  .owner = engine,
			  .may_rest = engine->setup.lanes_may_rest},
		.departures_lock = PTHREAD_MUTEX_INITIALIZER,
		.io = io,
		.lane = io->lanes,
		.lane_count = count,
	};
	ev_io_init(&traffic->tun_watcher, on_tun, tun_fd, EV_READ);
	traffic->tun_watcher.data = engine;
	if (!streams_init(&traffic->streams))
		return false;
	ev_io_init(&traffic->streams_watcher, on_streams, traffic->streams.epoll_fd, EV_READ);
	errno = -lanes_start(&traffic->lanes, count);
	return errno == 0;
}

struct traffic_failures traffic_count_failures(const struct traffic *traffic)
{
	struct traffic_failures sum = {0, traffic->io->tun.failed_writes,
				       traffic->io->sender.failed + traffic->streams.failed};

	for (const struct lane *lane = traffic->lane; lane < traffic->lane + traffic->lane_count;
	     lane++) {
		sum.bad_frames += lane->tun.bad_frames;
		sum.writes += lane->tun.failed_writes;
		sum.sends += lane->sender.failed;
	}
	return sum;
}

void sockets_close(const struct udp_port ports[PORT_COUNT])
{
	for (size_t port = 0; port < PORT_COUNT; port++)
		for (size_t family = 0; family < UDP_FAMILIES; family++)
			if (ports[port].fds[family] >= 0)
				close(ports[port].fds[family]);
}

void traffic_fini(struct engine *engine)
{
	struct traffic *traffic = &engine->traffic;

	if (!traffic->io)
		return;
	sockets_close(traffic->ports);
	streams_fini(&traffic->streams);
	if (traffic->io->tun.fd >= 0)
		close(traffic->io->tun.fd);
	munmap(traffic->io, buffers_len(traffic->lane_count));
}

static void watch_socket(struct engine *engine, ev_io *watcher, int fd)
{
	ev_io_stop(engine->loop, watcher);
	ev_io_init(watcher, on_udp, fd, EV_READ);
	watcher->data = engine;
	if (fd >= 0)
		ev_io_start(engine->loop, watcher);
}

void traffic_use_sockets(struct engine *engine, const struct sockets_grant *grant)
{
	struct traffic *traffic = &engine->traffic;
	const struct instant now = instant_now();

	if (traffic->ports[PORT_MAIN].number != grant->ports[PORT_MAIN].number)
		wg_device_announce(node_device(engine->node), &now);
	for (size_t port = 0; port < PORT_COUNT; port++)
		for (size_t family = 0; family < UDP_FAMILIES; family++)
			watch_socket(engine, &traffic->udp_watchers[port][family],
				     grant->ports[port].fds[family]);
	sockets_close(traffic->ports);
	memcpy(traffic->ports, grant->ports, sizeof(traffic->ports));
	if (traffic->mark != grant->mark) { /* With the old one they could fall into the tunnel. */
		streams_close(&traffic->streams, PORT_ACCEPTED);
		streams_close(&traffic->streams, PORT_DIALLED);
	}
	traffic->mark = grant->mark;
	for (size_t family = 0; family < UDP_FAMILIES; family++)
		departures_reset(&traffic->io->departures[family],
				 traffic->ports[PORT_MAIN].fds[family]);
	node_forget_source(engine->node, NULL);
}

void traffic_set_link(struct engine *engine, const struct link_news *link)
{
	struct traffic *traffic = &engine->traffic;
	const struct instant now = instant_now();

	traffic->link = *link;
	node_set_mtu(engine->node, link->mtu);
	node_set_link(engine->node, link->up, &now);
	for (int i = 0; !link->up && i < DISCARD_BATCHES_MAX; i++)
		if (tun_read(&traffic->io->tun) <= 0)
			break;
	ev_io_start(engine->loop, &traffic->tun_watcher);
}
