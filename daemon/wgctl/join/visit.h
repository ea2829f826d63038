/* One call at the inviter, by a node that has no interface. It does no I/O.
 *
 * A visit with the token's keys is the guest of docs/protocol.md. One with the host's own keys only
 * finds out whether the inviter has taken them. */
#pragma once

#include "config/card/token.h"
#include "config/file/config.h"
#include "daemon/node/node.h"

#define VISIT_ENDPOINTS_MAX 8

/* The inviter's addresses, which are tried in turn. With a @tcp_port a stream has a turn too: the
 * wire brings that, and its path is visit_stream_path(). */
struct visit_endpoints {
	struct endpoint items[VISIT_ENDPOINTS_MAX];
	size_t count;
	uint16_t tcp_port;
};

/* To the node it is like a stream that was accepted, since the node cannot open it again. */
static inline struct path visit_stream_path(const struct visit_endpoints *endpoints)
{
	return (struct path){.remote = endpoints->items[0], .port = PORT_ACCEPTED};
}

/* All that a visit tells. It holds only integers, so that it can cross between processes. */
struct visit_news {
	uint32_t stage, verdict; /* The guest's. */
	uint32_t percent;	 /* Of its stage. */
	uint32_t answers;	 /* From the inviter, so far. */
	uint32_t is_admitted;	 /* Under our own keys. */
};

struct visit {
	struct node *node;
	struct dh_public inviter;
	struct visit_endpoints endpoints;
	bool is_guest;
	uint32_t answers, calls; /* The second counts since the last answer. */
	uint64_t rx_bytes, call_ns;
	struct guest guest;
};

/* Both return 0 or -errno. Call visit_fini() either way. */
MUST_USE int visit_as_guest(struct visit *visit, const struct token *token,
			    const struct visit_endpoints *endpoints, struct wire *wire,
			    struct rng *rng, const struct instant *now);
/* @config is loaded, and @inviter one of its peers. The two Rosenpass keys are borrowed, and may be
 * NULL if it has none. */
struct visit_identity {
	const struct config *config;
	const struct config_peer *inviter;
	const struct mceliece_public *ours, *theirs;
};
MUST_USE int visit_as_peer(struct visit *visit, const struct visit_identity *identity,
			   const struct visit_endpoints *endpoints, struct wire *wire,
			   struct rng *rng, const struct instant *now);
void visit_fini(struct visit *visit);

/* Does all that is due. Call it after node_receive() and guest_offer() too. Returns its deadline.
 */
uint64_t visit_tick(struct visit *visit, struct rng *rng, const struct instant *now);
struct visit_news visit_news(const struct visit *visit, const struct instant *now);
