/* One end of a tunnel: WireGuard and Rosenpass joined, with no I/O.
 *
 * The node takes packets, datagrams, requests and the time. It gives back bytes on a wire, events,
 * jobs and its next deadline. The engine drives it from sockets and the simulator from a virtual
 * network. It takes one call at a time; only rp_job_run()
 * may run beside another.
 *
 * After any call that is not const: run node_tick() if node_deadline_ns() has come, and hand
 * node_take_job() to the worker if the worker is free. */
#pragma once

#include "config/request/request.h"
#include "daemon/node/setup.h"
#include "rosenpass/rosenpass.h"

struct node;

/* What @setup points to must outlive the node. The link starts down. NULL if memory is short. */
struct node *node_new(const struct node_setup *setup);
/* Finish any job first. Accepts NULL. */
void node_free(struct node *node);

/* Makes a Rosenpass public key known to the next request that has `replace_settings`, after which
 * the node keeps only the keys that its settings name. It calls @release exactly once, when it is
 * done with @bytes, also if it fails or has the key already. Returns 0 or -ENOMEM. */
MUST_USE int node_offer_key(struct node *node, const struct key_id *id,
			    const struct mceliece_public *bytes,
			    void (*release)(const struct mceliece_public *bytes));

/* Commits all of @request or none of it. Ports and the mark are the caller's part. Returns 0,
 * -ENOMEM, -ENOKEY for a key that was not offered, or -EINVAL: too many peers, or Rosenpass peers
 * that share a key or lack a key pair of ours.
 *
 * An endpoint in a block with `call` counts as learned and not as configured: if the peer does not
 * answer, it is left alone after three tries. */
MUST_USE int node_apply(struct node *node, const struct request *request,
			const struct instant *now);

void node_set_link(struct node *node, bool up, const struct instant *now);
void node_set_mtu(struct node *node, uint32_t mtu);
/* Forgets the sticky source address of one peer, or of all if @key is NULL. */
void node_forget_source(struct node *node, const struct dh_public *key);

/* Up to BATCH_MAX packets from the interface, each with PACKET_HEADROOM and PACKET_TAILROOM. Both
 * calls overwrite the array and the bytes. */
void node_send(struct node *node, struct packet *packets, size_t count, const struct instant *now);
/* Up to BATCH_MAX datagrams of either protocol, from either port. */
void node_receive(struct node *node, struct datagram *datagrams, size_t count,
		  const struct instant *now);

/* For a caller that takes those two in steps: the device whose steps they are (wireguard.h), and
 * the part that comes before wg_device_admit(). That takes Rosenpass's datagrams out of the array,
 * and returns how many are left. */
struct wg_device *node_device(struct node *node);
size_t node_sift(struct node *node, struct datagram *datagrams, size_t count,
		 const struct instant *now);

/* Does a bounded slice of what is due; the deadline stays due if more remains. */
void node_tick(struct node *node, const struct instant *now);
uint64_t node_deadline_ns(const struct node *node);

/* One job is out at a time. Pass it to rp_job_run(), on any thread, then back here. */
struct rp_job *node_take_job(struct node *node, const struct instant *now);
void node_finish_job(struct node *node, struct rp_job *job, const struct instant *now);

/* Exchanges a key with this peer now; NODE_EVENT_ROTATED follows on success. Returns 0, -ENOENT for
 * no such peer, -ENOTSUP for one without Rosenpass, -ENOKEY for one whose settings have a fault,
 * -ENETDOWN, or -EDESTADDRREQ with no endpoint. */
MUST_USE int node_rekey(struct node *node, const struct dh_public *key, const struct instant *now);

/* Tells the guest of the invitation with @key what has become of its offer. */
void node_judge(struct node *node, const struct dh_public *key, enum join_verdict verdict,
		const struct instant *now);

/* Both are NULL without an identity. */
const struct dh_secret *node_private_key(const struct node *node);
const struct dh_public *node_public_key(const struct node *node);

/* A place in the list of peers, which is in order of creation. A zeroed cursor is the start. It
 * stays good across changes, so that a long listing can be written in slices. */
struct node_cursor {
	uint64_t serial;
	struct dh_public key;
};

/* Both return false if there is no such peer. */
MUST_USE bool node_next_peer(const struct node *node, struct node_cursor *cursor,
			     struct peer_status *out, const struct instant *now);
MUST_USE bool node_find_peer(const struct node *node, const struct dh_public *key,
			     struct peer_status *out, const struct instant *now);

struct node_drop {
	const char *protocol; /* "wireguard" or "rosenpass". */
	const char *reason;
	uint64_t count;
};

/* The counter of the @index-th reason for dropping, from 0. Returns false after the last. */
MUST_USE bool node_drop(const struct node *node, size_t index, struct node_drop *out);
