/* The sockets of the TCP fallback. Each call returns one that does not block, or -errno. */
#pragma once

#include "base/net/addr.h"

/* On the wildcard address of both families. What it accepts has its options and its mark. */
MUST_USE int tcp_listen(uint16_t port);

/* Only begins to connect. */
MUST_USE int tcp_dial(const struct endpoint *remote, uint32_t mark);
