#include "daemon/wgctl/join/visit_wire.h"

#include "tun/kernel/tcp.h"

#include <unistd.h>

#define WAITING_MAX ((size_t)256 << 10)

static void send_bursts(struct wire *base, struct burst *bursts, size_t count)
{
	struct visit_wire *wire = CONTAINER_OF(base, struct visit_wire, wire);

	udp_send(&wire->sender, wire->ports, bursts, count);
	for (size_t i = 0; i < count; i++)
		if (path_is_stream(bursts[i].path))
			stream_send(&wire->stream, &bursts[i], WAITING_MAX, 0);
}

static void drop_packets(struct wire *wire, struct packet *packets, size_t count)
{
	(void)wire, (void)packets, (void)count;
}

int visit_wire_open(struct visit_wire *wire, const struct visit_endpoints *endpoints)
{
	wire->wire = (struct wire){send_bursts, drop_packets};
	wire->ports[PORT_ROSENPASS] = UDP_PORT_CLOSED;
	wire->stream = (struct stream){.fd = -1};
	wire->stream_path = visit_stream_path(endpoints);
	for (size_t i = 0; i < VISIT_ENDPOINTS_MAX; i++) {
		struct endpoint remote = endpoints->items[i];

		remote.port = i < endpoints->count ? endpoints->tcp_port : 0;
		wire->dialled[i] = remote.port ? tcp_dial(&remote, 0) : -1;
	}
	return udp_port_open(&wire->ports[PORT_MAIN], 0, 0);
}

void visit_wire_watch(const struct visit_wire *wire, struct pollfd watched[VISIT_WIRE_FDS])
{
	const struct stream *stream = &wire->stream;

	for (size_t family = 0; family < UDP_FAMILIES; family++)
		*watched++ = (struct pollfd){wire->ports[PORT_MAIN].fds[family], POLLIN, 0};
	for (size_t i = 0; i < VISIT_ENDPOINTS_MAX; i++)
		watched[i] = (struct pollfd){stream->fd < 0 ? wire->dialled[i] : -1, POLLOUT, 0};
	if (stream->fd >= 0)
		*watched =
			(struct pollfd){stream->fd, stream->out.len ? POLLIN | POLLOUT : POLLIN, 0};
}

static void serve_stream(struct visit_wire *wire, struct node *node, const struct instant *now)
{
	const bool is_open = stream_read(wire->stream.fd, &wire->in, wire->buffer, SIZE_MAX);

	stream_flush(&wire->stream);
	for (struct datagram datagram = {.from = &wire->stream_path};
	     deframer_next(&wire->in, &datagram.packet);)
		node_receive(node, &datagram, 1, now);
	if (is_open && !wire->in.is_broken)
		return;
	stream_fini(&wire->stream);
	deframer_fini(&wire->in);
}

void visit_wire_serve(struct visit_wire *wire, const struct pollfd watched[VISIT_WIRE_FDS],
		      struct node *node, const struct instant *now)
{
	for (size_t family = 0; family < UDP_FAMILIES; family++, watched++) {
		if (!watched->revents)
			continue;
		udp_receive(&wire->receiver, watched->fd, PORT_MAIN);
		for (size_t count; (count = udp_next_batch(&wire->receiver));)
			node_receive(node, wire->receiver.datagrams, count, now);
	}
	if (wire->stream.fd >= 0) {
		serve_stream(wire, node, now);
		return;
	}
	for (size_t i = 0; i < VISIT_ENDPOINTS_MAX && wire->stream.fd < 0; i++) {
		if (watched[i].revents == POLLOUT)
			wire->stream.fd = wire->dialled[i];
		else if (watched[i].revents)
			close(wire->dialled[i]);
		if (watched[i].revents)
			wire->dialled[i] = -1;
	}
}
