/* Sets the preshared keys of peers on another WireGuard device, as `wg set` would: over its control
 * socket if it has one, and else over the kernel's generic netlink. A peer that the device lacks is
 * not created.
 *
 * Nothing waits for the device. While it is slow, each peer's newest key does. */
#pragma once

#include "base/buffer.h"
#include "crypto/dh.h"
#include "daemon/monitor/process/main_loop.h"

struct sidecar {
	struct main_loop *loop;
	struct buffer waiting; /* Of struct sidecar_key. */
	struct buffer request, reply;
	ev_io socket;
	ev_timer timer;
	bool idle;
	struct error failure; /* The last, or "". */
	bool is_flushing;
};

void sidecar_init(struct sidecar *sidecar, struct main_loop *loop);
void sidecar_fini(struct sidecar *sidecar);

/* A failure is logged. */
void sidecar_set_key(struct sidecar *sidecar, const char *device, const struct dh_public *peer,
		     const struct sym_key *key);
/* Runs the loop, for a few seconds at most, until the device has taken all keys. */
MUST_USE bool sidecar_flush(struct sidecar *sidecar, struct error *error);
