/* A `set` request of the control protocol, as a validated plain struct.
 *
 * Every change reaches the engine in this form, whether from `wg`, from the file or from a name
 * that resolved anew. What a request does not name stays as it is.
 *
 * The fields marked "monitor only" extend WireGuard's protocol. They come from the file, and
 * have no form on the control socket, so that `wg` cannot turn Rosenpass off. */
#pragma once

#include "base/net/addr.h"
#include "crypto/dh.h"
#include "crypto/kem/mceliece.h"
#include "rosenpass/handshake/profile.h"

#define PEERS_MAX (1U << 20)
#define THREADS_MAX 64

/* Names a Rosenpass public key, which is too big to travel in a request: BLAKE2b-256 of its bytes.
 */
struct key_id {
	uint8_t bytes[KEY_LEN];
};

/* The key Hybrid. A peer that has none follows the interface, whose default is HYBRID_AUTO. */
enum hybrid {
	HYBRID_UNSET,
	HYBRID_AUTO,
	HYBRID_TRUE,
	HYBRID_FALSE,
};

struct request_prefix {
	struct ip_prefix prefix; /* Host bits cleared. */
	bool remove;
};

/* What limits a peer's access. Times are in seconds since 1970, or 0 for none. */
struct access {
	bool is_disabled;
	bool is_restricted; /* To @destinations, even if there are none. */
	int64_t expires, invited_until;
	struct ip_prefix *destinations; /* In order, and none within another. */
	size_t destination_count;
};

static inline bool access_is_limited(const struct access *access)
{
	return access->is_disabled || access->is_restricted || access->expires ||
	       access->invited_until;
}

/* Free @out->destinations. False without memory. */
MUST_USE bool access_copy(struct access *out, const struct access *access);

/* What the file says of a peer beyond WireGuard's own settings. Monitor only, and read only in a
 * request that has @replace_settings. */
struct request_settings {
	char *name; /* Or NULL. */
	enum hybrid hybrid;
	struct access access;
	bool has_tcp_endpoint; /* The file names one, resolved yet or not. */

	bool rosenpass;
	struct key_id key;
	enum rp_profile profile;
	bool optional;	   /* RosenpassRequired = false. */
	bool key_out;	   /* The monitor wants each key, for a file or a device. */
	bool has_endpoint; /* The file names a RosenpassEndpoint, resolved yet or not. */
	char *label;	   /* "organization,label,...", or NULL. */
	char *fault;	   /* Why its key cannot be used, so that it passes nothing; or NULL. */
};

/* One `public_key` block. The same key may recur in a request. */
struct request_peer {
	struct dh_public public_key;
	bool remove, update_only;
	bool has_preshared_key, has_keepalive;
	bool replace_prefixes; /* Comes before @prefixes, which holds only those named after it. */
	uint16_t keepalive_s;
	struct sym_key preshared_key;
	struct endpoint endpoint; /* Unset leaves it alone. */
	struct request_prefix *prefixes;
	size_t prefix_count;
	size_t prefix_capacity; /* For request_add_prefix(). May be left 0. */

	/* Tailscale's `hybrid`, for an interface that has no file. */
	bool has_hybrid, needs_hybrid;
	bool forget_endpoint; /* Monitor only. Comes before @endpoint. */
	bool call;	      /* Monitor only. Begin a handshake as soon as one can be made. */
	struct endpoint rosenpass_endpoint; /* Monitor only. Unset leaves it alone. */
	struct endpoint tcp_endpoint;	    /* The same. */
	struct endpoint other_endpoint;	   /* Monitor only. Of the other family, if @endpoint's name
					      has one. */
	struct request_settings *settings; /* Monitor only. NULL for none. */
};

struct request {
	bool has_private_key, has_listen_port, has_fwmark;
	bool replace_peers;
	struct dh_secret private_key; /* Not clamped; zero removes it. */
	uint16_t listen_port;
	uint32_t fwmark;
	struct request_peer *peers;
	size_t peer_count;
	size_t peer_capacity; /* For request_add_peer(). May be left 0. */

	/* Monitor only: this request carries Hybrid, our Rosenpass key pair, the second port and
	 * every peer's settings, in place of those before. */
	bool replace_settings;
	enum hybrid hybrid;
	struct mceliece_secret *rosenpass_secret; /* NULL for no key pair. */
	struct key_id rosenpass_public;
	bool has_rosenpass_port;
	uint16_t rosenpass_port;
	uint16_t tcp_port; /* Or 0. */
};

/* Wipes and frees what @request holds. A zeroed struct is an empty request. */
void request_fini(struct request *request);

/* Adds an empty block, which stays where it is until the next is added. NULL without memory. */
MUST_USE struct request_peer *request_add_peer(struct request *request,
					       const struct dh_public *key);
/* Adds an entry, with the host bits cleared. False without memory. */
MUST_USE bool request_add_prefix(struct request_peer *block, const struct ip_prefix *prefix,
				 bool remove);
/* Wipes and frees what one block holds. */
void request_peer_fini(struct request_peer *block);

/* Whether all that @request does is to remove peers or prefixes. */
bool request_only_removes(const struct request *request);
