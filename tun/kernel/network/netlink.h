/* Requests to the kernel over netlink, one at a time. Each call that can fail returns 0 or -errno.
 */
#pragma once

#include "base/compiler.h"

#include <libmnl/libmnl.h>

struct netlink {
	struct mnl_socket *socket;
	uint32_t sequence;
	_Alignas(struct nlmsghdr) char request[1024];
};

/* @groups are the notifications to listen to. Such a socket is for netlink_drain() alone. */
MUST_USE int netlink_open(struct netlink *nl, int bus, unsigned groups);
/* Accepts a zeroed struct. */
void netlink_close(struct netlink *nl);

/* Starts a request, and returns its zeroed family header of @header_len bytes. */
void *netlink_begin(struct netlink *nl, uint16_t type, uint16_t flags, size_t header_len);
/* The request, for adding attributes. */
struct nlmsghdr *netlink_request(struct netlink *nl);

typedef void netlink_reply_fn(const struct nlmsghdr *reply, void *context);

/* Sends the request, and passes each reply to @on_reply, which may be NULL. */
MUST_USE int netlink_call(struct netlink *nl, netlink_reply_fn *on_reply, void *context);

/* Passes on the notifications that wait. -ENOBUFS means that some were lost. */
MUST_USE int netlink_drain(struct netlink *nl, netlink_reply_fn *on_notice, void *context);

/* The attribute @type of a message whose family header has @header_len bytes, or NULL. */
const struct nlattr *netlink_attribute(const struct nlmsghdr *message, size_t header_len,
				       uint16_t type);
/* The attribute @type within @nest, which may be NULL; or NULL. */
const struct nlattr *netlink_nested(const struct nlattr *nest, uint16_t type);
/* The value of a 32-bit attribute, or @absent. */
uint32_t netlink_u32(const struct nlmsghdr *message, size_t header_len, uint16_t type,
		     uint32_t absent);
