/* The InitHellos that wait for the worker, and the order in which it gets them.
 *
 * Anyone can replay or forge an InitHello, and each costs the worker about a millisecond. So they
 * wait in three classes. A known endpoint has a place of its own. Everybody else is limited by
 * source and shares a tenth of the worker's time, and of those, whoever brings a cookie goes first.
 * What does not fit is dropped on arrival. An exchange that completes gets its charges back, so the
 * limits slow down only what leads to no key. */
#pragma once

#include "base/net/packet.h"
#include "base/table.h"
#include "base/time/rate.h"
#include "crypto/short_hash.h"
#include "rosenpass/handshake/message.h"

#include <sys/queue.h>

#define RP_INBOX_QUEUE_MAX 128 /* For each class but the first. */
#define RP_INBOX_LOADED 16     /* With so many strangers waiting, cookies are asked for. */

/* For each known endpoint, and for each other IPv4 address or IPv6 /64. */
#define RP_SOURCE_GAP_NS (100 * NS_PER_MS)
#define RP_SOURCE_BURST 20

/* Strangers get one part in so many of the worker's time, and may run this far ahead of that. */
#define RP_STRANGER_SHARE 10
#define RP_STRANGER_CREDIT_NS NS_PER_S

enum rp_class {
	RP_CLASS_KNOWN,
	RP_CLASS_COOKIE,
	RP_CLASS_STRANGER,
	RP_CLASS_COUNT,
};

/* An InitHello with a good mac. */
struct rp_greeting {
	struct rp_init_hello hello;
	uint8_t mac[RP_MAC_LEN];
	enum rp_profile profile;
	struct path from;
	enum rp_class class;
};

/* An endpoint at which a peer is expected. A zeroed struct is in no inbox. */
struct rp_known {
	struct table_entry entry;
	struct endpoint endpoint;
	struct rate rate;
	struct rp_letter *waiting;
};

struct rp_inbox {
	struct short_hash_key hash_key;
	struct table known;
	struct rp_queue {
		TAILQ_HEAD(, rp_letter) letters;
		size_t count;
	} queues[RP_CLASS_COUNT];
	struct rate sources[1024]; /* Sources whose hashes collide share a limit. */
	struct rate stranger_time;
	uint64_t loaded_until_ns;
};

void rp_inbox_init(struct rp_inbox *inbox, struct rng *rng);
/* Forget every known endpoint first. */
void rp_inbox_fini(struct rp_inbox *inbox);
/* Drops all that waits. */
void rp_inbox_clear(struct rp_inbox *inbox);

/* Moves @known to @endpoint, which is unset to forget it. What waited in its place is dropped. */
void rp_inbox_know(struct rp_inbox *inbox, struct rp_known *known, const struct endpoint *endpoint);
/* Charges one InitHello to the known endpoint @from. Returns NULL if there is none, or if it is
 * over its rate or has one waiting: then the InitHello is a stranger's. */
struct rp_known *rp_inbox_claim(struct rp_inbox *inbox, const struct endpoint *from,
				const struct instant *now);

/* Charges one InitHello to the source @from. Returns false if that is over its rate. */
MUST_USE bool rp_inbox_admit_source(struct rp_inbox *inbox, const struct endpoint *from,
				    const struct instant *now);

bool rp_inbox_is_loaded(const struct rp_inbox *inbox, const struct instant *now);

/* Queues a copy of @greeting. @known is from rp_inbox_claim() for RP_CLASS_KNOWN, or else NULL. */
MUST_USE enum rp_verdict rp_inbox_put(struct rp_inbox *inbox, const struct rp_greeting *greeting,
				      struct rp_known *known, const struct instant *now);
/* Returns false if nothing waits, or only strangers whose time is used up. */
MUST_USE bool rp_inbox_take(struct rp_inbox *inbox, struct rp_greeting *out,
			    const struct instant *now);
/* When the strangers that wait have time again, or TIME_NEVER if there are none. */
uint64_t rp_inbox_deadline_ns(const struct rp_inbox *inbox);

/* What one InitHello has been charged. */
struct rp_bill {
	struct endpoint from;
	enum rp_class class;
	uint64_t work_ns;
};

/* Adds @work_ns of the worker's time to @bill. */
void rp_inbox_charge(struct rp_inbox *inbox, struct rp_bill *bill, uint64_t work_ns,
		     const struct instant *now);
void rp_inbox_refund(struct rp_inbox *inbox, const struct rp_bill *bill);
