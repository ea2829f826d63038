#include "daemon/monitor/supervisor/sockets.h"

#include <string.h>

static const struct udp_port *as_proposed(const struct sockets *sockets, size_t port)
{
	bool changes = sockets->proposed && sockets->wish.ports[port].wish != PORT_KEEP;

	return changes ? &sockets->bound[port] : &sockets->ports[port];
}

static int set_mark(const struct sockets *sockets, uint32_t mark)
{
	int error = 0;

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

void sockets_fini(struct sockets *sockets)
{
	for (size_t port = 0; port < PORT_COUNT; port++) {
		udp_port_close(&sockets->ports[port]);
		udp_port_close(&sockets->bound[port]);
	}
	*sockets = SOCKETS_CLOSED;
}

int sockets_propose(struct sockets *sockets, const struct sockets_wish *wish, unsigned offloads)
{
	int error = 0;

	sockets->wish = *wish;
	sockets->proposed = true;
	for (size_t port = 0; port < PORT_COUNT && !error; port++) {
		if (wish->ports[port].wish == PORT_BIND)
			error = udp_port_open(&sockets->bound[port], wish->ports[port].number,
					      offloads);
		if (error)
			error_set(&sockets->failure, "cannot listen on UDP port %u: %s",
				  wish->ports[port].number, strerror(-error));
	}
	if (!error) {
		error = set_mark(sockets, wish->mark);
		if (error)
			error_set(&sockets->failure, "cannot set the fwmark: %s", strerror(-error));
	}
	if (error)
		sockets_settle(sockets, false);
	return error;
}

void sockets_settle(struct sockets *sockets, bool keep)
{
	if (!sockets->proposed)
		return;
	for (size_t port = 0; port < PORT_COUNT; port++) {
		if (keep && sockets->wish.ports[port].wish != PORT_KEEP) {
			udp_port_close(&sockets->ports[port]);
			sockets->ports[port] = sockets->bound[port];
			sockets->bound[port] = UDP_PORT_CLOSED;
		}
		udp_port_close(&sockets->bound[port]);
	}
	sockets->proposed = false;
	if (keep)
		sockets->mark = sockets->wish.mark;
	else
		sockets_premark(sockets, sockets->mark);
}

int sockets_bind(struct sockets *sockets, enum port port, uint16_t number, unsigned offloads,
		 struct error *error)
{
	struct sockets_wish wish = {.mark = sockets->mark};

	wish.ports[port].wish = PORT_BIND;
	wish.ports[port].number = number;

	int failure = sockets_propose(sockets, &wish, offloads);

	if (failure)
		*error = sockets->failure;
	sockets_settle(sockets, true);
	return failure;
}

struct message *sockets_grant(const struct sockets *sockets)
{
	const struct sockets_grant grant = {
		.mark = sockets->proposed ? sockets->wish.mark : sockets->mark,
		.ports = {*as_proposed(sockets, PORT_MAIN), *as_proposed(sockets, PORT_ROSENPASS)},
	};
	struct message *message = message_new(HOST_SOCKETS, &grant, sizeof(grant));

	for (size_t port = 0; port < PORT_COUNT; port++)
		for (size_t family = 0; family < UDP_FAMILIES; family++)
			if (grant.ports[port].fds[family] >= 0)
				message = message_with_fd(message, grant.ports[port].fds[family]);
	return message;
}

void sockets_describe(const struct sockets *sockets, struct request *request)
{
	request->listen_port = sockets->ports[PORT_MAIN].number;
	request->has_listen_port = request->listen_port != 0;
	request->fwmark = sockets->mark;
	request->has_fwmark = true;
}
