/* Sets the preshared key of a peer on another WireGuard device, as `wg set` would: over its control
 * socket if it has one, and else over the kernel's generic netlink. */
#pragma once

#include "base/error.h"
#include "crypto/dh.h"

/* A peer that the device lacks is not created. */
MUST_USE bool sidecar_set_key(const char *device, const struct dh_public *peer,
			      const struct sym_key *key, struct error *error);
