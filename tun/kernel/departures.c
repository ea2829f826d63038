#include "tun/kernel/departures.h"

#include "base/time/clock.h"
#include "tun/kernel/messages.h"

#include <linux/errqueue.h>
#include <linux/net_tstamp.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#define LATE_LEN 8192

static uint64_t to_ns(struct timespec time)
{
	return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

void departures_reset(struct departures *departures, int fd)
{
	const int off = 0, on = SOF_TIMESTAMPING_SOFTWARE | SOF_TIMESTAMPING_OPT_ID |
				SOF_TIMESTAMPING_OPT_TSONLY;

	departures->fd = fd;
	departures->next_id = 0;
	setsockopt(fd, SOL_SOCKET, SO_TIMESTAMPING, &off, sizeof(off));
	setsockopt(fd, SOL_SOCKET, SO_TIMESTAMPING, &on, sizeof(on));
}

uint64_t departures_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return to_ns(now);
}

void departures_expect(struct departures *departures, uint64_t ticket, uint64_t sent_ns)
{
	const uint32_t place = departures->next_id++ % DEPARTURES_MAX;

	departures->watched[place].ticket = ticket;
	departures->watched[place].sent_ns = sent_ns;
}

static bool read_report(int fd, uint32_t *id, uint64_t *left_ns)
{
	_Alignas(struct cmsghdr) char control[256];
	struct msghdr message = {.msg_control = control, .msg_controllen = sizeof(control)};
	struct sock_extended_err about = {0};
	struct timespec left = {0};

	if (recvmsg(fd, &message, MSG_ERRQUEUE) < 0)
		return false;
	for (struct cmsghdr *c = CMSG_FIRSTHDR(&message); c; c = control_next(&message, c)) {
		if (c->cmsg_level == SOL_SOCKET && c->cmsg_type == SO_TIMESTAMPING)
			memcpy(&left, CMSG_DATA(c), sizeof(left));
		else if (c->cmsg_type == (c->cmsg_level == IPPROTO_IP ? IP_RECVERR : IPV6_RECVERR))
			memcpy(&about, CMSG_DATA(c), sizeof(about));
	}
	*id = about.ee_data;
	*left_ns = to_ns(left);
	return true;
}

bool departures_next(struct departures *departures, uint64_t *ticket, uint64_t *delay_ns)
{
	uint64_t left_ns;
	uint32_t id;

	while (read_report(departures->fd, &id, &left_ns)) {
		const uint64_t sent_ns = departures->watched[id % DEPARTURES_MAX].sent_ns;

		/* The rest are from before a reset, or from before a step of the clock. */
		if (departures->next_id - 1 - id < DEPARTURES_MAX && left_ns >= sent_ns) {
			*ticket = departures->watched[id % DEPARTURES_MAX].ticket;
			*delay_ns = left_ns - sent_ns;
			return true;
		}
	}
	return false;
}

bool departures_are_late(int fd)
{
	int len = 0;

	return ioctl(fd, SIOCOUTQ, &len) == 0 && len > LATE_LEN;
}
