/* What the kernel's connection tracking has seen lately. */
#pragma once

#include "base/net/addr.h"

typedef void asked_fn(const struct ip_addr *destination, void *context);
/* The addresses to whose UDP @port this host has itself sent. None if the kernel cannot say. */
void conntrack_list_asked(uint16_t port, asked_fn *each, void *context);
