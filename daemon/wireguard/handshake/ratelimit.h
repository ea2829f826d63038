/* How often one source may cost us a handshake while we are under load. A source is an IPv4 address
 * or an IPv6 /64, and has shown by its cookie that it is not forged. */
#pragma once

#include "base/net/addr.h"
#include "base/rng.h"
#include "base/table.h"
#include "base/time/clock.h"
#include "base/time/rate.h"
#include "crypto/short_hash.h"

#include <sys/queue.h>

#define RATELIMIT_COST_NS (50 * NS_PER_MS)
#define RATELIMIT_BURST 5
#define RATELIMIT_IDLE_NS NS_PER_S
/* With this many sources, others are refused. */
#define RATELIMIT_SOURCES_MAX 65536

struct wg_ratelimit {
	struct short_hash_key hash_key;
	struct table table;
	TAILQ_HEAD(, wg_source) by_use; /* The longest idle first. */
};

void wg_ratelimit_init(struct wg_ratelimit *limit, struct rng *rng);
void wg_ratelimit_fini(struct wg_ratelimit *limit);

/* A new source is also refused if memory is short. */
MUST_USE bool wg_ratelimit_allow(struct wg_ratelimit *limit, const struct ip_addr *addr,
				 const struct instant *now);

/* Forgets idle sources. The deadline says when there will be one. */
void wg_ratelimit_expire(struct wg_ratelimit *limit, uint64_t now_ns);
uint64_t wg_ratelimit_deadline_ns(const struct wg_ratelimit *limit);
