/* Keeps the file's names resolved: at the start, for as long as DNS does not answer, and again
 * whenever a peer does not. Look-ups are children, so nothing waits for one, and no name for
 * another.
 */
#pragma once

#include "daemon/monitor/resolve/dns.h"
#include "daemon/monitor/resolve/names.h"

#include <sys/queue.h>

struct resolver {
	struct dns *dns;
	struct names names;
	uint32_t mark; /* For its questions. */
	/* @name has been looked up. It was at @before, which may be the same or unset. */
	void (*on_address)(struct resolver *resolver, const struct name *name,
			   const struct endpoint *before);

	LIST_HEAD(, lookup) lookups;
	ev_timer timer;
	uint64_t timer_ns, next_batch_ns;
	bool idle; /* No look-up runs, or is due. */
};

void resolver_init(struct resolver *resolver, struct dns *dns);
/* Ends the look-ups. What is known stays, for the state file. */
void resolver_stop(struct resolver *resolver);

/* Takes over @names, keeps what is known of those that have not changed, and looks up the rest. */
void resolver_follow(struct resolver *resolver, struct names *names);

/* Tries the peer's next address, from a fresh answer if DNS gives one. */
void resolver_on_unreachable(struct resolver *resolver, const struct dh_public *peer);
void resolver_on_heard(struct resolver *resolver, const struct dh_public *peer);
/* Names that have failed may do better now. */
void resolver_on_new_routes(struct resolver *resolver);
