/* The state of a node, shared by the files of this directory and by nobody else. */
#pragma once

#include "base/time/rate.h"
#include "base/time/timer.h"
#include "daemon/channel/desk.h"
#include "daemon/node/keys/keyring.h"
#include "daemon/node/keys/public_keys.h"
#include "daemon/node/setup.h"

#include <sys/queue.h>

/* How long an exchange may take before we say that it is failing. */
#define EXCHANGE_PATIENCE_NS (5 * NS_PER_S)
/* How long a sign of life or of a fault counts. An absent peer is called once a minute. */
#define EVIDENCE_LIFETIME_NS (90 * NS_PER_S)

/* Datagrams that the node drops before either protocol sees them. */
enum node_verdict {
	NODE_DROP_WRONG_PORT, /* WireGuard, on the Rosenpass port. */
	NODE_DROP_LINK_DOWN,  /* Rosenpass, while the interface is down. */
	NODE_VERDICT_COUNT,
};

struct settings {
	struct dh_public key;
	char *name;		   /* Or NULL. */
	struct exchange *exchange; /* Or NULL. */
	enum hybrid hybrid;
	struct access access;
	bool has_tcp_endpoint;
	struct endpoint tcp_endpoint; /* Once it is resolved. */
};

/* A zeroed list is empty. */
struct settings_list {
	struct settings *items; /* Sorted by key. */
	size_t count;
	enum hybrid hybrid; /* The interface's. */
};

struct node {
	struct node_setup setup;
	struct wg_device *wireguard;
	struct rp_server *rosenpass;
	bool up;
	uint32_t mtu;
	bool has_rosenpass_port;

	TAILQ_HEAD(, peer) peers; /* In order of creation. */
	size_t peer_count;
	uint64_t last_serial;
	struct settings_list settings;
	struct public_keys public_keys;

	struct timer_heap timers; /* Of peers. */
	size_t upload_count;	  /* Of all desks. */
	uint64_t last_key_id;
	uint64_t next_turn_ns; /* The first moment that no timed exchange has booked. */
	uint64_t drops[NODE_VERDICT_COUNT];
};

struct peer {
	TAILQ_ENTRY(peer) link;
	struct node *node;
	uint64_t serial;
	struct wg_peer *wireguard;
	struct timer timer; /* When peer_update() has work. */

	struct sym_key preshared_key; /* The configured one. */
	bool has_endpoint;	      /* One was configured, and not just learned. */
	bool needs_hybrid;	      /* By the control socket. */
	bool call_wanted;	      /* And not yet begun. */
	const char *name;	      /* These three belong to the node's settings. */
	struct exchange *exchange;    /* NULL for a classical peer, and for a blocked one. */
	const struct request_settings *blocked; /* Its settings if they have a fault, or NULL. */
	uint64_t exchange_count;

	const struct access *access; /* Of the node's settings. Never NULL once it is attached. */
	bool is_paused;		     /* It is disabled or has expired, and gets no session. */
	struct ways {
		struct endpoint udp, other; /* As configured. The second is of the other family. */
		const struct endpoint *tcp; /* Of the node's settings, or NULL. */
		uint64_t since_ns; /* We have been calling by the present way, or TIME_NEVER. */
		uint64_t handshake_ns;
		unsigned turns; /* To another way, since that handshake. */
		struct path
			answered_by;  /* Rosenpass has just had an answer, unless this is unset. */
		uint64_t knock_ns;    /* On a stream: when to try UDP. Otherwise TIME_NEVER. */
		uint64_t returned_ns; /* When we left a stream for UDP, if we are still there. Or 0.
				       */
		unsigned knocks, relapses;
	} ways;

	struct talk {
		uint8_t hellos_left;
		bool owes_answer;
		uint64_t hello_ns;
		struct rate bucket;
		struct desk desk;
	} talk;

	/* Failures since the last complete handshake, or TIME_NEVER. */
	uint64_t unanswered_ns, refused_ns;
	uint64_t wrong_kinds, lone_twins; /* These are counts. */

	/* What the node's owner was last told, and what it has yet to be told. */
	enum protection told_protection;
	enum reason told_reason;
	struct path told_path;
	uint32_t told_path_mtu; /* 0 while it carries all. */
	bool unreachable;
	bool was_hybrid; /* The last session that sent. */
};

/* Hand-over rule 4. The exchange's initiator begins at the first step and its responder at the
 * second, so that one handshake is enough when nothing is lost. */
enum take_up_step {
	TAKE_UP_AT_ONCE,
	TAKE_UP_SOON,
	TAKE_UP_AGAIN,
};

/* When to begin the next exchange with a peer: see schedule.c. */
struct schedule {
	enum rp_effort effort; /* Of the latest exchange that we began. */
	uint64_t begun_ns;     /* Of that, or of the latest key if later; or TIME_NEVER. */
	uint64_t calling_ns;   /* Since when we have called for the next key, or TIME_NEVER. */
	uint64_t turn_ns;      /* The moment booked for a timed exchange, or TIME_NEVER. */
	uint64_t patience_ns;  /* When to call the peer unreachable, or TIME_NEVER. */
	uint64_t heal_gap_ns;  /* Between early exchanges. 0 until the first. */
	unsigned calls_left;   /* Single InitHellos, to a peer that may have left. */
	bool heal;	       /* WireGuard is failing, and a new key may mend it. */
	bool invited;	       /* The peer initiated, and we had no key to answer with. */
	bool unanswered;       /* InitHellos have gone unanswered since the last key. */
	bool absent;	       /* A whole exchange has. */
};

/* Rosenpass for one WireGuard public key. It belongs to the settings, and so outlives the peer: one
 * that `wg` removes and adds again is still post-quantum. */
struct exchange {
	struct rp_peer *rosenpass;	  /* NULL with a fault in the settings: it never starts. */
	struct request_settings settings; /* Owns the label and the fault; has no name. */
	struct endpoint endpoint;	  /* RosenpassEndpoint, once resolved. */

	/* The rest is set while a peer has this key, and starts afresh on revocation. */
	struct peer *peer;
	struct handover {
		struct keyring keys;
		struct path caller; /* The last exchange's source, if it came to the second port. */
		uint64_t own_key_id; /* The last key that we made as initiator. */
		uint64_t take_up_ns; /* When to initiate for the newest key, or TIME_NEVER. */
		enum take_up_step take_up_step;
		uint64_t answering_ns; /* Since when we answer InitHellos in vain, or TIME_NEVER. */
		uint64_t given_key_id; /* Of the last NODE_EVENT_KEY that has not gone stale. */
		uint64_t rotated_key_id; /* Of the last NODE_EVENT_ROTATED. */
	} handover;
	struct schedule schedule;
};

/* Makes peer_update() due. */
void peer_wake(struct peer *peer, const struct instant *now);
/* Leaves the source address of both protocols' datagrams to routing, until the peer next writes. */
void peer_forget_source(struct peer *peer);

/* The exchanged key that protects the peer now, or NULL: that of the session that sends or, with no
 * tunnel, the newest. */
const struct held_key *exchange_key_in_use(const struct exchange *exchange,
					   const struct instant *now);
