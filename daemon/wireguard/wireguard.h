/* WireGuard for one interface, with no I/O: the whole of what the node sees of it.
 *
 * The device takes packets, datagrams and the time, and writes to a wire. It holds no preshared key
 * of its own: it asks a policy at each handshake, and each session remembers which key made it and
 * ends no later than that key does. It takes one call at a time. */
#pragma once

#include "base/crew.h"
#include "base/net/frame.h"
#include "base/net/packet.h"
#include "base/time/clock.h"
#include "base/time/stamps.h"
#include "crypto/dh.h"
#include "daemon/wireguard/packet/boxes.h"
#include "daemon/wireguard/packet/destinations.h"
#include "daemon/wireguard/packet/verdict.h"

#define WG_DEFAULT_MTU 1420
#define WG_MAX_PSKS 8

struct wg_device;
struct wg_peer;

/* A preshared key on offer. The pointer is good until the device returns to its caller. */
struct wg_psk {
	const struct sym_key *key;
	uint64_t id;	     /* The policy's name for the key. */
	uint64_t expires_ns; /* Or TIME_NEVER. */
};

/* Which handshakes are made with a peer (docs/hybrid.md). */
enum wg_hybrid {
	WG_HYBRID_AUTO,
	WG_HYBRID_ONLY,
	WG_HYBRID_NEVER,
};

enum wg_event {
	WG_EVENT_ESTABLISHED, /* A handshake completed: wg_peer_report() shows a new session. */
	WG_EVENT_EXPIRED,     /* The session that was sending has ended. */
	WG_EVENT_ROAMED,      /* A datagram changed the endpoint or the sticky source. */
	WG_EVENT_KEY_WANTED,  /* An initiation was due, and may_initiate() said no. */
	WG_EVENT_KEYLESS,     /* An authentic initiation found no key. Its source counts. */
	WG_EVENT_SILENT,      /* Data went unanswered for 15 s. */
	WG_EVENT_UNANSWERED,  /* An initiation went unanswered for 5 s. */
	WG_EVENT_CALL_ENDED,  /* Nobody answered wg_peer_call(). That is no failure. */
	WG_EVENT_REFUSED,     /* A response to our initiation opened under no key. */
	WG_EVENT_LONE_TWIN,   /* We have called back a peer whose hybrid initiation did not come. */
	WG_EVENT_WRONG_KIND,  /* The peer made a handshake of the kind that is not taken from it. */
	WG_EVENT_CALLING,     /* We have sent an initiation. */
	WG_EVENT_OLD_TIMESTAMP, /* An authentic initiation was older than the newest seen. */
	WG_EVENT_PATH_MEASURED, /* Its path_mtu may have changed. */
	WG_EVENT_UNCONFIRMED, /* The peer initiated again without having used our last response. */
};

/* What the device asks and tells a peer's owner. These may call only the functions below that take
 * a const peer. */
struct wg_policy {
	/* The keys under which a response is accepted. We answer with the first; with none, we stay
	 * silent. */
	size_t (*psks)(void *owner, struct wg_psk out[WG_MAX_PSKS], const struct instant *now);
	/* If not, packets stay staged. */
	bool (*may_initiate)(void *owner, const struct instant *now);
	void (*on_event)(void *owner, enum wg_event event, const struct instant *now);
	/* Returns false for a frame that it has no use for. If it gives @reply a type, that goes
	 * back under the session and by the path that @frame came by. */
	bool (*on_frame)(void *owner, struct channel_frame *reply,
			 const struct channel_frame *frame, const struct instant *now);
};

/* The arguments must outlive the device. It starts down, with no identity and WG_DEFAULT_MTU.
 * Returns NULL if memory is short. */
struct wg_device *wg_device_new(struct wire *wire, struct rng *rng, const struct wg_policy *policy);
/* Free the peers first. Accepts NULL. */
void wg_device_free(struct wg_device *device);

/* A zero key removes the identity. The caller removes a peer that has our new public key. */
void wg_device_set_identity(struct wg_device *device, const struct dh_secret *secret,
			    const struct instant *now);
/* Both are NULL without an identity. The secret is clamped. */
const struct dh_secret *wg_device_secret(const struct wg_device *device);
const struct dh_public *wg_device_public(const struct wg_device *device);
void wg_device_set_up(struct wg_device *device, bool up, const struct instant *now);
void wg_device_set_mtu(struct wg_device *device, uint32_t mtu);
/* The clock of our initiations. */
struct stamps *wg_device_stamps(struct wg_device *device);
/* When any peer was last heard in a session, which an initiation is not. Or TIME_NEVER. */
uint64_t wg_device_heard_ns(const struct wg_device *device);
/* Our port has changed, so each peer with a session is sent a keepalive from the new one. */
void wg_device_announce(struct wg_device *device, const struct instant *now);

/* Routes and seals up to BATCH_MAX IP packets in place. Each needs PACKET_HEADROOM and
 * PACKET_TAILROOM. */
void wg_device_send(struct wg_device *device, struct packet *packets, size_t count,
		    const struct instant *now);
/* Opens up to BATCH_MAX datagrams, of at most 65535 bytes each, in place. Initiations and responses
 * are queued, and make a tick due at once. */
void wg_device_receive(struct wg_device *device, struct datagram *datagrams, size_t count,
		       const struct instant *now);
/* Those two calls in steps, for a caller that has several batches under way. Between the steps it
 * runs the box's jobs through the cipher, and afterwards it delivers the inbox's packets. Only
 * these steps, wg_device_departed() and const calls may come between the two steps of any batch.
 *
 * Routing reserves the nonces. Send the bursts in that order, before wg_device_sent(). */
struct wg_pressure {
	bool of_input;	/* More packets wait, so these may be kept to go with them. */
	bool of_socket; /* Datagrams wait below it, so one burst is watched. */
};

void wg_device_route(struct wg_device *device, struct wg_outbox *box, struct packet *packets,
		     size_t count, struct wg_pressure pressure, const struct instant *now);
void wg_device_sent(struct wg_outbox *box, const struct instant *now);
void wg_device_admit(struct wg_device *device, struct wg_inbox *box,
		     const struct datagram *datagrams, size_t count, const struct instant *now);
void wg_device_accept(struct wg_device *device, struct wg_inbox *box, const struct instant *now);

/* The longest packet that would go whole where the IP packet at @ip is going, or UINT32_MAX. A
 * caller that cuts TCP into segments does better to make them fit, than to have each sent in
 * pieces. */
uint32_t wg_device_limit_for(const struct wg_device *device, const uint8_t *ip, size_t len,
			     const struct instant *now);

/* A watched burst has left this host, after waiting @delay_ns in its queues. */
void wg_device_departed(struct wg_device *device, uint64_t ticket, uint64_t delay_ns,
			const struct instant *now);
/* Whether packets that were held back may go. Then send a batch, even if it is empty. */
bool wg_device_has_ready(const struct wg_device *device);

/* Lets ticks share out their handshakes. The policy's psks() is then called from any thread. */
void wg_device_set_crew(struct wg_device *device, struct crew *crew);

/* Does a bounded slice of the queued handshakes and due timers; the deadline stays due if more
 * remain. */
void wg_device_tick(struct wg_device *device, const struct instant *now);
uint64_t wg_device_deadline_ns(const struct wg_device *device);
uint64_t wg_device_drops(const struct wg_device *device, enum wg_verdict reason);

/* Sets memory aside so that the next @count calls of wg_peer_add_prefix() cannot fail, and frees
 * what an earlier call set aside beyond that. Returns 0 or -ENOMEM. */
MUST_USE int wg_device_reserve_prefixes(struct wg_device *device, size_t count);
struct wg_peer *wg_device_find(const struct wg_device *device, const struct dh_public *key);

/* Allocates a peer that belongs to no device yet, so that a change can get all of its memory before
 * it commits. Does no DH. It starts as WG_HYBRID_AUTO. The policy is called with @owner. */
struct wg_peer *wg_peer_new(const struct dh_public *key, void *owner);
/* @device must not have a peer with this key. */
void wg_peer_attach(struct wg_peer *peer, struct wg_device *device);
/* Removes the peer from its device, if any, without an event. Accepts NULL. */
void wg_peer_free(struct wg_peer *peer);
void *wg_peer_owner(const struct wg_peer *peer);
const struct dh_public *wg_peer_key(const struct wg_peer *peer);

void wg_peer_set_path(struct wg_peer *peer, const struct path *path);
void wg_peer_set_endpoint(struct wg_peer *peer, const struct endpoint *endpoint);
/* Takes another way to the peer, and repeats there an initiation that has had no answer. */
void wg_peer_redirect(struct wg_peer *peer, const struct path *path, const struct instant *now);
/* Asks the peer to answer by @path, and goes on as before unless it does. */
void wg_peer_knock(struct wg_peer *peer, const struct path *path, const struct instant *now);
/* For a peer that has said that it answers probes and joins pieces. */
void wg_peer_set_probing(struct wg_peer *peer, bool is_on);
/* Drops what is staged and any attempt at a handshake. Sessions stay, and so the peer's next
 * message gives it an endpoint again. */
void wg_peer_forget_endpoint(struct wg_peer *peer);
void wg_peer_forget_source(struct wg_peer *peer);
/* Turning it on, like bringing the link up, sends the first keepalive in the next ticks. */
void wg_peer_set_keepalive(struct wg_peer *peer, uint16_t interval_s, const struct instant *now);

/* WG_HYBRID_ONLY ends the classical sessions, and replaces the one that was sending. */
void wg_peer_set_hybrid(struct wg_peer *peer, enum wg_hybrid hybrid, const struct instant *now);

/* A closed peer has sessions and frames, but passes no packet either way. */
void wg_peer_set_closed(struct wg_peer *peer, bool is_closed);
/* The items are borrowed until the next call has returned. A new limit drops what is waiting. */
void wg_peer_set_destinations(struct wg_peer *peer, const struct wg_destinations *destinations);
/* Returns false, and sends nothing, unless the session that sends is known to be with a wgd. A
 * frame touches no timer, so it keeps no session alive. */
bool wg_peer_send_frame(struct wg_peer *peer, const struct channel_frame *frame,
			const struct instant *now);

/* Prefixes have their host bits cleared. Adding one takes it from its former owner. */
void wg_peer_add_prefix(struct wg_peer *peer, const struct ip_prefix *prefix);
void wg_peer_remove_prefix(struct wg_peer *peer, const struct ip_prefix *prefix);
void wg_peer_clear_prefixes(struct wg_peer *peer);
/* The peer's prefixes, oldest first: pass NULL, then each result, until NULL comes back. */
const struct ip_prefix *wg_peer_next_prefix(const struct wg_peer *peer,
					    const struct ip_prefix *previous);

/* Sends what is staged, or requests a handshake for it. */
void wg_peer_flush(struct wg_peer *peer, const struct instant *now);
/* Initiates without regard to the 5 s rule. Waits only as long as the responder's 20 ms rule and
 * the grain of the timestamp demand. */
void wg_peer_initiate_now(struct wg_peer *peer, const struct instant *now);
/* Makes a short attempt at a handshake that no packet waits for, unless there is a session or an
 * attempt already. */
void wg_peer_call(struct wg_peer *peer, const struct instant *now);
/* Drops the staged packets, for a policy that has given up on getting a key. */
void wg_peer_give_up(struct wg_peer *peer);
/* Whether a session that was made with key @id can still send or receive. */
bool wg_peer_uses_psk(const struct wg_peer *peer, uint64_t id, const struct instant *now);
/* Wipes every session that was made with key @id, without an event. */
void wg_peer_revoke_psk(struct wg_peer *peer, uint64_t id);

struct wg_peer_report {
	struct path path;
	uint16_t keepalive_s;
	uint64_t tx_bytes, rx_bytes;
	struct timespec last_handshake; /* Zero for never. */
	size_t staged;
	bool is_paced;

	bool sending;		 /* There is a session that can send now. */
	uint64_t psk_id;	 /* If so, the key that made it. */
	bool is_hybrid, has_psk; /* If so, whether it had ML-KEM, and a key that is not zero. */
	bool has_channel;	 /* If so, whether frames can go. */
	uint32_t path_mtu; /* The longest packet that goes whole, or 0 if that is not known. */
	enum wg_hybrid hybrid;
	bool is_calling; /* An attempt at a handshake is under way. */
	bool initiating; /* An initiation of ours awaits its response. */

	/* Evidence for a diagnosis. Times are TIME_NEVER for what has not happened. */
	uint64_t heard_ns;	       /* The last authentic message of any kind. */
	uint64_t old_timestamp_ns;     /* An authentic initiation was older than the newest seen. */
	uint64_t foreign_source_ns;    /* A packet came from outside the peer's prefixes... */
	struct ip_addr foreign_source; /* ...from this address. */
	bool loses_large;	       /* The path loses whole hybrid initiations. */
};

void wg_peer_report(const struct wg_peer *peer, struct wg_peer_report *out,
		    const struct instant *now);
