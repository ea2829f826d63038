/* From the network: datagrams that the kernel has merged. recvmmsg() is a stand-in. */
#include "tests/laws/law.h"
#include "tun/kernel/udp_receive.h"

#include <errno.h>
#include <netinet/udp.h>
#include <string.h>

#define ARRIVALS_MAX 48
#define UDP_PAYLOAD_MAX 65527

/* What waits in the socket. Its bytes are those of @pool, from @at on. */
static struct arrival {
	size_t at, len;
	int segment_len; /* 0 if it is one datagram. */
	struct endpoint from;
	struct ip_addr to;
	int ifindex, tos;
} arrivals[ARRIVALS_MAX];
static size_t arrival_count, arrivals_read;
static uint8_t pool[ARRIVALS_MAX + UDP_PAYLOAD_MAX];

static void add_control(struct msghdr *m, size_t room, int level, int type, const void *data,
			size_t len)
{
	struct cmsghdr *c = (void *)((char *)m->msg_control + m->msg_controllen);

	m->msg_controllen += (socklen_t)CMSG_SPACE(len);
	LAW_CHECK(m->msg_controllen <= room);
	*c = (struct cmsghdr){
		.cmsg_len = (socklen_t)CMSG_LEN(len), .cmsg_level = level, .cmsg_type = type};
	memcpy(CMSG_DATA(c), data, len);
}

static void deliver(struct msghdr *m, const struct arrival *a)
{
	const size_t room = m->msg_controllen;
	struct in_pktinfo v4 = {.ipi_ifindex = a->ifindex};
	struct in6_pktinfo v6 = {.ipi6_ifindex = (unsigned)a->ifindex};

	LAW_CHECK(m->msg_iov->iov_len >= a->len && m->msg_namelen >= sizeof(struct sockaddr_in6));
	memcpy(m->msg_iov->iov_base, pool + a->at, a->len);
	m->msg_namelen = endpoint_to_socket(&a->from, m->msg_name);
	m->msg_controllen = 0;
	if (a->segment_len)
		add_control(m, room, SOL_UDP, UDP_GRO, &a->segment_len, sizeof(int));
	memcpy(&v4.ipi_spec_dst, a->to.bytes, sizeof(v4.ipi_spec_dst));
	memcpy(&v6.ipi6_addr, a->to.bytes, sizeof(v6.ipi6_addr));
	if (a->to.family == AF_INET) {
		add_control(m, room, IPPROTO_IP, IP_PKTINFO, &v4, sizeof(v4));
		add_control(m, room, IPPROTO_IP, IP_TOS, &(uint8_t){(uint8_t)a->tos}, 1);
	} else {
		add_control(m, room, IPPROTO_IPV6, IPV6_PKTINFO, &v6, sizeof(v6));
		add_control(m, room, IPPROTO_IPV6, IPV6_TCLASS, &a->tos, sizeof(int));
	}
}

/* With a 64-bit time_t, a 32-bit C library has it under another name. */
int __wrap_recvmmsg(int fd, struct mmsghdr *messages, unsigned wanted, int flags,
		    struct timespec *timeout);
typeof(__wrap_recvmmsg) __wrap___recvmmsg_time64 __attribute__((alias("__wrap_recvmmsg")));

int __wrap_recvmmsg(int fd, struct mmsghdr *messages, unsigned wanted, int flags,
		    struct timespec *timeout)
{
	unsigned count = 0;

	(void)fd, (void)flags, (void)timeout;
	LAW_CHECK(wanted > 0);
	for (; count < wanted && arrivals_read < arrival_count; count++, arrivals_read++) {
		deliver(&messages[count].msg_hdr, &arrivals[arrivals_read]);
		messages[count].msg_len = (unsigned)arrivals[arrivals_read].len;
	}
	errno = EAGAIN;
	return count ? (int)count : -1;
}

static struct ip_addr draw_address(sa_family_t family)
{
	uint8_t bytes[16];

	law_draw(bytes, sizeof(bytes));
	return ip_addr_from(family, bytes);
}

static void draw_arrival(struct arrival *a, size_t index)
{
	const sa_family_t family = law_bool() ? AF_INET : AF_INET6;

	*a = (struct arrival){.at = index};
	a->len = law_below(8) ? law_below(law_bool() ? 3 : 1500) : UDP_PAYLOAD_MAX;
	if (law_bool()) { /* The last datagram may be shorter than the others. */
		a->segment_len = 1 + (int)law_below(1500);
		a->len = (size_t)a->segment_len * (1 + law_below(128));
		a->len += law_bool() ? 0 : law_below((size_t)a->segment_len);
		a->len = MIN(a->len, UDP_PAYLOAD_MAX);
	}
	a->from.addr = draw_address(family);
	a->from.port = (uint16_t)law_u64();
	a->to = draw_address(family);
	a->ifindex = (int)law_below(100);
	a->tos = (int)law_below(256);
}

/* Checks the datagram that should begin at @*at of @*a, and moves those on. */
static void check_datagram(const struct datagram *d, const struct arrival **a, size_t *at)
{
	const struct arrival *sent = *a;
	size_t len = sent->len - *at;

	if (sent->segment_len && len > (size_t)sent->segment_len)
		len = (size_t)sent->segment_len;
	LAW_CHECK(d->packet.len == len && memcmp(d->packet.data, pool + sent->at + *at, len) == 0);
	LAW_CHECK(d->packet.tos == sent->tos && endpoint_equal(&d->from->remote, &sent->from));
	LAW_CHECK(ip_addr_compare(&d->from->local, &sent->to) == 0);
	LAW_CHECK(d->from->ifindex == (uint32_t)sent->ifindex && d->from->port == PORT_ROSENPASS);
	*at += len;
	if (*at == sent->len) {
		*at = 0;
		++*a;
	}
}

LAW(O4, merged_datagrams_come_apart_as_they_were_sent, 300)
{
	static struct udp_receiver receiver;
	const struct arrival *next = arrivals;
	size_t at = 0;

	arrival_count = law_below(ARRIVALS_MAX + 1);
	arrivals_read = receiver.wanted = 0;
	for (size_t i = 0; i < arrival_count; i++)
		draw_arrival(&arrivals[i], i);
	law_draw(pool, sizeof(pool));
	do {
		udp_receive(&receiver, -1, PORT_ROSENPASS);
		for (size_t count; (count = udp_next_batch(&receiver));) {
			LAW_CHECK(count <= BATCH_MAX);
			for (size_t i = 0; i < count; i++) {
				LAW_CHECK(next < arrivals + arrivals_read);
				check_datagram(&receiver.datagrams[i], &next, &at);
			}
		}
		LAW_CHECK(next == arrivals + arrivals_read);
	} while (arrivals_read < arrival_count);
}

/* Or else a flood beside a TCP stream would cost a system call for every two datagrams. */
LAW(O4, a_long_datagram_among_short_ones_keeps_the_batches_large, 20)
{
	static struct udp_receiver receiver;

	arrival_count = ARRIVALS_MAX;
	arrivals_read = receiver.wanted = 0;
	for (size_t i = 0; i < arrival_count; i++) {
		draw_arrival(&arrivals[i], i);
		arrivals[i].len = 148;
	}
	arrivals[law_below(UDP_MESSAGES_MAX)].len = UDP_PAYLOAD_MAX;
	udp_receive(&receiver, -1, PORT_MAIN);
	udp_receive(&receiver, -1, PORT_MAIN);
	LAW_CHECK(arrivals_read == arrival_count);
}
