/* What the harnesses of this directory share. */
#pragma once

#include "tests/laws/law.h"
#include "tests/laws/wireguard/meter.h"
#include "tests/laws/wireguard/rig.h"

#include <stdlib.h>

static inline void rig_release(struct rig **rig)
{
	rig_free(*rig);
}

/* `OWNED_RIG rig = rig_new(...)` is freed at the end of its scope. */
#define OWNED_RIG CLEANUP(rig_release) struct rig *

static inline struct remote *any_remote(struct rig *rig)
{
	return &rig->remotes[law_below(RIG_REMOTES)];
}

static inline bool same(const void *a, const void *b, size_t len)
{
	return memcmp(a, b, len) == 0;
}

static inline bool same_path(const struct path *a, const struct path *b)
{
	return endpoint_equal(&a->remote, &b->remote) &&
	       same(&a->local, &b->local, sizeof(a->local)) && a->ifindex == b->ifindex;
}

static inline void flip_any_bit(uint8_t *bytes, size_t len)
{
	size_t at = law_below(len);

	bytes[at] ^= (uint8_t)(1 << law_below(8));
}

/* Never the endpoint at which a remote starts. */
static inline struct path draw_path(void)
{
	struct path path = {.ifindex = 1 + (uint32_t)law_below(3)};

	path.remote.addr.family = path.local.family = law_bool() ? AF_INET : AF_INET6;
	law_draw(path.remote.addr.bytes, ip_addr_len(&path.local));
	law_draw(path.local.bytes, ip_addr_len(&path.local));
	path.remote.port = (uint16_t)(2000 + law_below(60000));
	return path;
}

/* Just before @limit_ns, at it, just after it, or anywhere up to twice as far. */
static inline uint64_t draw_around(uint64_t limit_ns)
{
	return law_bool() ? limit_ns - 1 + law_below(3) : law_below(2 * limit_ns);
}

/* Gives the peers a past: sessions in either role, unconfirmed ones, pending initiations. */
static inline void draw_history(struct rig *rig)
{
	for (size_t steps = law_below(5); steps; steps--) {
		struct remote *remote = any_remote(rig);
		size_t step = law_below(4);

		rig_advance(rig, MILLIS(30));
		if (step < 2)
			remote_connect(remote, step);
		else if (step == 2)
			LAW_CHECK(remote_initiates(remote) == WG_OK);
		else
			wg_peer_initiate_now(remote->peer, &rig->now);
	}
	rig_advance(rig, MILLIS(30));
	rig_clear(rig);
}
