#include "tun/kernel/udp_receive.h"
#include "tun/kernel/messages.h"

#include <netinet/udp.h>
#include <string.h>

/* One call asks for about this much, so that it is still in the cache when it is opened. */
#define ENOUGH_LEN (128 * 1024)
/* Puts a transport message's text, 16 bytes in, on a cache line. */
#define BUFFER_SKEW 48

static void read_control(struct udp_arrival *a, const struct cmsghdr *control)
{
	const int level = control->cmsg_level, type = control->cmsg_type;
	const uint8_t *data = CMSG_DATA(control);
	struct in_pktinfo v4;
	struct in6_pktinfo v6;
	int number;

	if (level == IPPROTO_IP && type == IP_PKTINFO) {
		memcpy(&v4, data, sizeof(v4));
		a->from.local = ip_addr_from(AF_INET, &v4.ipi_spec_dst);
		a->from.ifindex = (uint32_t)v4.ipi_ifindex;
	} else if (level == IPPROTO_IPV6 && type == IPV6_PKTINFO) {
		memcpy(&v6, data, sizeof(v6));
		a->from.local = ip_addr_from(AF_INET6, &v6.ipi6_addr);
		a->from.ifindex = v6.ipi6_ifindex;
	} else if (level == IPPROTO_IP && type == IP_TOS) {
		a->tos = *data;
	} else if (level == IPPROTO_IPV6 && type == IPV6_TCLASS) {
		memcpy(&number, data, sizeof(number));
		a->tos = (uint8_t)number;
	} else if (level == SOL_UDP && type == UDP_GRO) {
		memcpy(&number, data, sizeof(number));
		if (number > 0)
			a->segment_len = (size_t)number;
	}
}

static void prepare(struct udp_receiver *r, size_t i)
{
	struct udp_arrival *a = &r->arrivals[i];

	a->piece = (struct iovec){&r->buffers[i][BUFFER_SKEW], UDP_BUFFER_LEN - BUFFER_SKEW};
	r->messages[i].msg_hdr = (struct msghdr){
		.msg_name = &a->address,
		.msg_namelen = sizeof(a->address),
		.msg_iov = &a->piece,
		.msg_iovlen = 1,
		.msg_control = &a->control,
		.msg_controllen = sizeof(a->control),
	};
}

bool udp_receive(struct udp_receiver *r, int fd, enum port port)
{
	size_t wanted = r->wanted ? r->wanted : UDP_MESSAGES_MAX, total_len = 0;

	for (size_t i = 0; i < wanted; i++)
		prepare(r, i);

	int got = recvmmsg(fd, r->messages, (unsigned)wanted, 0, NULL);

	r->count = got > 0 ? (size_t)got : 0;
	r->index = r->at = 0;
	for (size_t i = 0; i < r->count; i++) {
		struct msghdr *message = &r->messages[i].msg_hdr;
		struct udp_arrival *a = &r->arrivals[i];

		a->from = (struct path){.remote = endpoint_from_socket(&a->address), .port = port};
		a->segment_len = r->messages[i].msg_len;
		a->tos = 0;
		for (struct cmsghdr *c = CMSG_FIRSTHDR(message); c; c = control_next(message, c))
			read_control(a, c);
		total_len += r->messages[i].msg_len;
	}

	/* By the mean, so that a flood of short datagrams among long ones is still read in batches.
	 * Growing by steps keeps most of the buffers' pages untouched. */
	size_t enough = total_len ? ENOUGH_LEN * r->count / total_len : UDP_MESSAGES_MAX;

	r->wanted = MIN(MIN(enough, 2 * wanted), UDP_MESSAGES_MAX);
	return r->count == wanted;
}

size_t udp_next_batch(struct udp_receiver *r)
{
	size_t count = 0;

	while (count < BATCH_MAX && udp_has_rest(r)) {
		const struct udp_arrival *a = &r->arrivals[r->index];
		size_t rest = r->messages[r->index].msg_len - r->at;
		size_t len = MIN(rest, a->segment_len);

		r->datagrams[count++] = (struct datagram){
			.packet = {(uint8_t *)a->piece.iov_base + r->at, len, a->tos},
			.from = &a->from,
		};
		r->at += len;
		if (len == rest) {
			r->index++;
			r->at = 0;
		}
	}
	return count;
}
