/* A world of whole nodes, as shipped, on a virtual clock and a seeded network that loses, repeats,
 * delays and reorders. Nothing sleeps, and one seed gives one history.
 *
 * The oracle (oracle.h) watches every packet of every test.
 *
 * One thing is not as shipped: BLAKE2b reads only the first KiB of a Rosenpass public key. The
 * vectors and the laws R1 to R6 check the whole hash. */
#pragma once

#include "base/time/timer.h"
#include "daemon/node/node.h"
#include "tests/sim/oracle.h"
#include "tests/support/seeded.h"

#include <sys/queue.h>

#define SIM_HOSTS_MAX 33
#define SIM_JOB_NS NS_PER_MS /* What the worker takes for any job. */

enum {
	ALICE,
	BOB,
	CAROL
};

/* First bytes of datagrams. */
enum {
	INITIATION = 1,
	RESPONSE = 2,
	TRANSPORT = 4,
	PART = 0x41,
	INIT_HELLO = 0x81,
	RESP_HELLO = 0x82,
	INIT_CONF = 0x83,
	EMPTY_DATA = 0x84,
	HYBRID = 0xff, /* Stands for a hybrid initiation, so that INITIATION counts tries. */
};

/* One [Peer] section. */
struct sim_section {
	bool present;
	bool endpoint;
	bool rosenpass;
	bool optional;
	enum hybrid hybrid;
	bool rosenpass_endpoint; /* Names the peer's second port. */
	bool unresolved;	 /* It does so by a name, for which the request has no address. */
	enum rp_profile profile;
	uint8_t psk;	 /* Every byte of the PresharedKey. */
	size_t key_pair; /* Whose public key the section names; see sim_host.key_pair. */
	uint16_t keepalive_s;
	char *name, *label;
	char *fault; /* With one, the section's Rosenpass key is not offered. */
};

/* What one host has seen of another. */
struct sim_tally {
	uint64_t sent, received;  /* Packets through the tunnel. */
	uint64_t newest_received; /* Packets are numbered from 1 by their sender. */
	uint64_t events[NODE_EVENT_KEY_STALE + 1];
	struct sym_key key; /* Of the last NODE_EVENT_KEY. */
	uint64_t key_ns;
	uint64_t told_reasons;	      /* A bit for the reason of each NODE_EVENT_STATE. */
	struct reason_text told_text; /* Of the last of them. */
};

struct sim_host {
	/* The host's file, read by sim_start() and sim_reload(). */
	struct sim_section peers[SIM_HOSTS_MAX];
	size_t key_pair; /* Which Rosenpass key pair is ours. At first, the host's own number. */
	bool keys_only, second_port;
	size_t ghosts;	    /* Further post-quantum peers, at endpoints where nobody answers. */
	bool ghosts_called; /* Those endpoints were learned before a restart. */

	uint16_t port; /* As the network sees it. Change it for a NAT that rebinds. */
	int64_t wall_offset_s;
	bool suspended;
	bool mute[256]; /* The network loses what this host sends with such a first byte. */

	uint64_t datagrams[256];    /* Sent, by first byte. */
	uint64_t datagram_ns[256];  /* When the last of them was. */
	struct ip_addr source[256]; /* The sticky source address that it had. */
	uint64_t bytes;		    /* Sent, with IP and UDP headers. */
	struct sim_tally tally[SIM_HOSTS_MAX];

	struct sim *sim;
	struct node *node; /* NULL while stopped. */
	struct wire wire;
	struct dh_secret secret;
	struct dh_public public;
	struct rp_job *job;
	uint64_t job_done_ns;
	struct witness witness;
};

struct sim_datagram {
	struct timer timer;
	TAILQ_ENTRY(sim_datagram) link;
	struct endpoint from, to;
	size_t len;
	uint8_t data[];
};

struct sim {
	uint64_t now_ns;
	struct seeded seeded;

	uint64_t delay_ns;
	uint64_t jitter_ns; /* Each datagram takes up to this much longer, which reorders them. */
	unsigned loss_percent, repeat_percent;
	size_t len_max; /* Unless 0, longer datagrams are lost. */
	bool holds_all, had_hybrid_false;
	bool hold_rosenpass; /* Such datagrams wait in @flying until the test decides their fate. */

	uint64_t outsider_bytes; /* Of payloads sent to addresses that are no host's. */

	TAILQ_HEAD(, sim_datagram) flying;
	struct timer_heap arrivals;
	size_t host_count;
	struct sim_host hosts[];
};

/* Makes stopped hosts with empty files, on a clean link with 50 ms of delay. */
struct sim *sim_new(uint64_t seed, size_t host_count);
void sim_free(struct sim *sim);
uint64_t sim_draw(struct sim *sim, uint64_t limit);

/* Gives each of two hosts a post-quantum section for the other, with an endpoint. */
void sim_pair(struct sim *sim, size_t a, size_t b);

/* Starts the host afresh, as after a crash if it is running. */
void sim_start(struct sim *sim, size_t host);
/* The same, but it may fail as node_new() and node_apply() may. */
int sim_try_start(struct sim *sim, size_t number);
void sim_stop(struct sim *sim, size_t number);
/* Applies the host's file to its running node. Returns what node_apply() does. */
int sim_reload(struct sim *sim, size_t number);
/* Applies a request, as from `wg`. */
void sim_set(struct sim *sim, size_t host, const struct request *request);
/* The part of a section that `wg` can express. @prefix is storage for the block. */
struct request_peer sim_block(struct sim *sim, size_t host, size_t peer,
			      struct request_prefix *prefix);
void sim_set_link(struct sim *sim, size_t host, bool up);
void sim_rekey(struct sim *sim, size_t host, size_t peer);

/* Puts one packet into the tunnel. Returns its number. */
uint64_t sim_send(struct sim *sim, size_t from, size_t to);
void sim_advance(struct sim *sim, uint64_t duration_ns);

/* Sends a packet every 100 ms until one of them arrives. Returns how long that took, or TIME_NEVER
 * after @limit_ns. */
uint64_t sim_time_to_reach(struct sim *sim, size_t from, size_t to, uint64_t limit_ns);

struct peer_status sim_status(struct sim *sim, size_t host, size_t peer);

/* Both take @datagram out of flight and free it. */
void sim_deliver(struct sim *sim, struct sim_datagram *datagram);
void sim_lose(struct sim *sim, struct sim_datagram *datagram);

/* An endpoint that is no host's, at another address for each @number. */
struct endpoint sim_outsider(uint32_t number);
/* Makes a datagram arrive now. */
void sim_inject(struct sim *sim, const struct endpoint *from, struct endpoint to,
		const uint8_t *bytes, size_t len);
/* Gives any bytes the Rosenpass mac that @host expects, as anyone with its public key can. */
void sim_sign(const struct sim *sim, size_t host, enum rp_profile profile, uint8_t *bytes,
	      size_t len);

/* Between the files of the simulator. */
void *sim_alloc(size_t len);
struct instant sim_now(const struct sim_host *host);
struct endpoint sim_endpoint(size_t host, uint16_t port);
void sim_on_event(void *context, const struct node_event *event);
#define SIM_PORT 51820
#define SIM_SECOND_PORT 9999
#define SIM_SOURCE_AT 15 /* The bytes of a packet that hold the numbers of its hosts. */
#define SIM_DESTINATION_AT 19
