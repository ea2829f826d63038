#include "tun/kernel/network/netlink.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* The most that the kernel puts in one datagram of a dump. */
#define REPLY_LEN 32768
/* So that a storm of notifications cannot hold the caller for ever. */
#define NOTICES_PER_DRAIN 256

struct reply_sink {
	netlink_reply_fn *on_reply;
	void *context;
};

int netlink_open(struct netlink *nl, int bus, unsigned groups)
{
	*nl = (struct netlink){
		.socket = mnl_socket_open2(bus, SOCK_CLOEXEC | (groups ? SOCK_NONBLOCK : 0))};
	if (nl->socket && mnl_socket_bind(nl->socket, groups, MNL_SOCKET_AUTOPID) == 0)
		return 0;

	int error = -errno;

	netlink_close(nl);
	return error;
}

void netlink_close(struct netlink *nl)
{
	if (nl->socket)
		mnl_socket_close(nl->socket);
	nl->socket = NULL;
}

struct nlmsghdr *netlink_request(struct netlink *nl)
{
	return (struct nlmsghdr *)(void *)nl->request;
}

void *netlink_begin(struct netlink *nl, uint16_t type, uint16_t flags, size_t header_len)
{
	memset(nl->request, 0, sizeof(nl->request));

	struct nlmsghdr *request = mnl_nlmsg_put_header(nl->request);

	request->nlmsg_type = type;
	request->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
	request->nlmsg_seq = ++nl->sequence;
	return mnl_nlmsg_put_extra_header(request, header_len);
}

/* Returns 1 while more is to come. A dump is always read to its end, even one that a change has
 * interrupted, or its rest would answer the next request. */
static int take_replies(const void *replies, int len, const struct reply_sink *sink)
{
	for (const struct nlmsghdr *m = replies; mnl_nlmsg_ok(m, len);
	     m = mnl_nlmsg_next(m, &len)) {
		if (m->nlmsg_type == NLMSG_ERROR || m->nlmsg_type == NLMSG_DONE)
			return *(const int *)mnl_nlmsg_get_payload(m);
		if (sink->on_reply)
			sink->on_reply(m, sink->context);
	}
	return 1;
}

static int receive(struct netlink *nl, const struct reply_sink *sink)
{
	_Alignas(struct nlmsghdr) char replies[REPLY_LEN];
	ssize_t len = UNINTERRUPTED(mnl_socket_recvfrom(nl->socket, replies, sizeof(replies)));

	return len < 0 ? -errno : take_replies(replies, (int)len, sink);
}

int netlink_call(struct netlink *nl, netlink_reply_fn *on_reply, void *context)
{
	const struct reply_sink sink = {on_reply, context};
	int result = 1;

	if (mnl_socket_sendto(nl->socket, nl->request, netlink_request(nl)->nlmsg_len) < 0)
		return -errno;
	while (result > 0)
		result = receive(nl, &sink);
	return result;
}

int netlink_drain(struct netlink *nl, netlink_reply_fn *on_notice, void *context)
{
	const struct reply_sink sink = {on_notice, context};
	int result = 1;

	for (int i = 0; i < NOTICES_PER_DRAIN && result >= 0; i++)
		result = receive(nl, &sink);
	return result == -EAGAIN ? 0 : MIN(result, 0);
}

static const struct nlattr *find_attribute(const struct nlattr *a, const char *end, uint16_t type)
{
	for (; mnl_attr_ok(a, (int)(end - (const char *)a)); a = mnl_attr_next(a))
		if (mnl_attr_get_type(a) == type)
			return a;
	return NULL;
}

const struct nlattr *netlink_attribute(const struct nlmsghdr *message, size_t header_len,
				       uint16_t type)
{
	return find_attribute(mnl_nlmsg_get_payload_offset(message, header_len),
			      mnl_nlmsg_get_payload_tail(message), type);
}

const struct nlattr *netlink_nested(const struct nlattr *nest, uint16_t type)
{
	return nest ? find_attribute(mnl_attr_get_payload(nest),
				     (const char *)nest + mnl_attr_get_len(nest), type)
		    : NULL;
}

uint32_t netlink_u32(const struct nlmsghdr *message, size_t header_len, uint16_t type,
		     uint32_t absent)
{
	const struct nlattr *attribute = netlink_attribute(message, header_len, type);

	return attribute ? mnl_attr_get_u32(attribute) : absent;
}
