/* Making and holding a TUN device. Each call that can fail returns 0 or -errno. */
#pragma once

#include "base/compiler.h"

#include <net/if.h>
#include <stdbool.h>

#define TUN_PATH "/dev/net/tun"

struct tun_device {
	int fd; /* Not blocking. -1 while closed. */
	char name[IF_NAMESIZE];
	unsigned offloads; /* Those of OFFLOAD_TSO, OFFLOAD_USO and OFFLOAD_VNET that are in use. */
};

/* Creates the device, which lasts as long as its descriptor. -EBUSY if the name is taken. It gets
 * as many of @offloads as the kernel has. */
MUST_USE int tun_create(struct tun_device *tun, const char *name, unsigned offloads);
/* Opens a persistent device. -EBUSY while another process has it open. */
MUST_USE int tun_reopen(struct tun_device *tun, const char *name, unsigned offloads);
/* Takes over an open descriptor. */
MUST_USE int tun_inherit(struct tun_device *tun, int fd, unsigned offloads);
void tun_close(struct tun_device *tun);

/* A persistent device outlives its descriptor, without carrier. */
MUST_USE int tun_set_persistent(const struct tun_device *tun, bool persistent);
/* Learns the device's present name. -EBADFD once it has been deleted. */
MUST_USE int tun_refresh_name(struct tun_device *tun);
/* Returns a descriptor of the network namespace that holds the device, or -errno. */
MUST_USE int tun_open_namespace(const struct tun_device *tun);
