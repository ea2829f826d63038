#include "daemon/monitor/supervisor/sockets.h"
#include "tun/kernel/tcp.h"

#include <string.h>
#include <unistd.h>

static const struct udp_port *as_proposed(const struct sockets *sockets, size_t port)
{
	return sockets->replaces[port] ? &sockets->bound[port] : &sockets->ports[port];
}

static void close_listener(struct listener *listener)
{
	if (listener->fd >= 0)
		close(listener->fd);
	*listener = (struct listener){.fd = -1};
}

static int set_mark(const struct sockets *sockets, uint32_t mark)
{
	int error = socket_set_mark(sockets->replaces_tcp ? sockets->bound_tcp.fd : sockets->tcp.fd,
				    mark);

	for (size_t port = 0; port < PORT_COUNT && !error; port++)
		error = udp_port_set_mark(as_proposed(sockets, port), mark);
	return error;
}

void sockets_premark(const struct sockets *sockets, uint32_t mark)
{
	int error = set_mark(sockets, mark);

	if (error)
		log_warning("cannot set the fwmark: %s", strerror(-error));
}

void sockets_init(struct sockets *sockets, unsigned offloads)
{
	*sockets = (struct sockets){.offloads = offloads,
				    .ports = {UDP_PORT_CLOSED, UDP_PORT_CLOSED},
				    .tcp.fd = -1,
				    .bound = {UDP_PORT_CLOSED, UDP_PORT_CLOSED},
				    .bound_tcp.fd = -1};
}

void sockets_fini(struct sockets *sockets)
{
	for (size_t port = 0; port < PORT_COUNT; port++) {
		udp_port_close(&sockets->ports[port]);
		udp_port_close(&sockets->bound[port]);
	}
	close_listener(&sockets->tcp);
	close_listener(&sockets->bound_tcp);
	sockets_init(sockets, sockets->offloads);
}

static int bind_anew(struct sockets *sockets, enum port port, uint16_t number, struct error *error)
{
	const int failure = udp_port_open(&sockets->bound[port], number, sockets->offloads);

	if (failure)
		error_set(error, "cannot listen on UDP port %u: %s", number, strerror(-failure));
	sockets->replaces[port] = true;
	return failure;
}

static int listen_anew(struct sockets *sockets, uint16_t number, struct error *error)
{
	const int fd = number ? tcp_listen(number) : -1;

	sockets->replaces_tcp = true;
	sockets->bound_tcp = (struct listener){MAX(fd, -1), number};
	if (!number || fd >= 0)
		return 0;
	error_set(error, "cannot listen on TCP port %u: %s", number, strerror(-fd));
	return fd;
}

/* Returns @failure, or else that of setting the mark. */
static int finish_proposal(struct sockets *sockets, int failure, uint32_t mark, struct error *error)
{
	sockets->proposed = mark != sockets->mark || sockets->replaces[PORT_MAIN] ||
			    sockets->replaces[PORT_ROSENPASS] || sockets->replaces_tcp;
	sockets->proposed_mark = mark;
	if (!failure && sockets->proposed) {
		failure = set_mark(sockets, mark);
		if (failure)
			error_set(error, "cannot set the fwmark: %s", strerror(-failure));
	}
	if (failure)
		sockets_settle(sockets, false);
	return failure;
}

/* Port 0 asks for a random one. The main port is then drawn anew, as other devices do it. */
int sockets_propose(struct sockets *sockets, struct request *request, struct error *error)
{
	const uint16_t second = sockets->ports[PORT_ROSENPASS].number;
	int failure = 0;

	sockets->asks_for_port = request->has_listen_port;
	sockets->would_be_drawn = !request->listen_port;
	if (request->has_listen_port &&
	    (!request->listen_port || request->listen_port != sockets->ports[PORT_MAIN].number)) {
		failure = bind_anew(sockets, PORT_MAIN, request->listen_port, error);
		request->listen_port = sockets->bound[PORT_MAIN].number;
	}
	if (request->replace_settings && !request->has_rosenpass_port)
		sockets->replaces[PORT_ROSENPASS] = second != 0;
	if (!failure && request->has_rosenpass_port &&
	    (!second || (request->rosenpass_port && request->rosenpass_port != second)))
		failure = bind_anew(sockets, PORT_ROSENPASS, request->rosenpass_port, error);
	if (!failure && request->replace_settings && request->tcp_port != sockets->tcp.port)
		failure = listen_anew(sockets, request->tcp_port, error);
	return finish_proposal(sockets, failure,
			       request->has_fwmark ? request->fwmark : sockets->mark, error);
}

void sockets_settle(struct sockets *sockets, bool keep)
{
	if (keep && sockets->asks_for_port)
		sockets->is_drawn = sockets->would_be_drawn;
	sockets->asks_for_port = false;
	if (!sockets->proposed)
		return;
	for (size_t port = 0; port < PORT_COUNT; port++) {
		if (keep && sockets->replaces[port]) {
			udp_port_close(&sockets->ports[port]);
			sockets->ports[port] = sockets->bound[port];
			sockets->bound[port] = UDP_PORT_CLOSED;
		}
		udp_port_close(&sockets->bound[port]);
		sockets->replaces[port] = false;
	}
	if (keep && sockets->replaces_tcp)
		SWAP(sockets->tcp, sockets->bound_tcp);
	close_listener(&sockets->bound_tcp);
	sockets->proposed = sockets->replaces_tcp = false;
	if (keep)
		sockets->mark = sockets->proposed_mark;
	else
		sockets_premark(sockets, sockets->mark);
}

int sockets_bind(struct sockets *sockets, enum port port, uint16_t number, struct error *error)
{
	const int failure = finish_proposal(sockets, bind_anew(sockets, port, number, error),
					    sockets->mark, error);

	sockets_settle(sockets, true);
	return failure;
}

int sockets_bind_tcp(struct sockets *sockets, uint16_t number, struct error *error)
{
	const int failure =
		finish_proposal(sockets, listen_anew(sockets, number, error), sockets->mark, error);

	sockets_settle(sockets, true);
	return failure;
}

struct message *sockets_grant(const struct sockets *sockets)
{
	const struct sockets_grant grant = {
		.mark = sockets->proposed ? sockets->proposed_mark : sockets->mark,
		.ports = {*as_proposed(sockets, PORT_MAIN), *as_proposed(sockets, PORT_ROSENPASS)},
	};
	struct message *message = message_new(MONITOR_SOCKETS, &grant, sizeof(grant));

	for (size_t port = 0; port < PORT_COUNT; port++)
		for (size_t family = 0; family < UDP_FAMILIES; family++)
			if (grant.ports[port].fds[family] >= 0)
				message = message_with_fd(message, grant.ports[port].fds[family]);
	return message;
}
