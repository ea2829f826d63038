/* One shipped device on a bench: a virtual clock, a wire that records, a policy that the test sets,
 * and three peers whose far ends the model plays. Misuse of the rig is an assertion. */
#pragma once

#include "daemon/wireguard/state/state.h"
#include "tests/laws/wireguard/model.h"

#define RIG_REMOTES 3
#define RIG_RECORDS_MAX 2048
#define RIG_SCRIPT_MAX 8
#define SECONDS(n) ((uint64_t)(n)*NS_PER_S)
#define MILLIS(n) ((uint64_t)(n)*NS_PER_MS)

/* The handshake that rigs make. For the classical one their peers are WG_HYBRID_NEVER. For the
 * hybrid one they are WG_HYBRID_AUTO, and twins go unrecorded unless the rig is told to show them.
 */
extern enum wg_kind rig_kind;
#define INITIATION_LEN ((size_t)(rig_kind == WG_HYBRID ? 1348 : 148))
#define RESPONSE_LEN ((size_t)(rig_kind == WG_HYBRID ? 1196 : 92))
#define TWINS ((size_t)(rig_kind == WG_HYBRID))

struct record {
	uint8_t *data;
	size_t len;
	uint8_t tos;
	struct path path;
	uint64_t at_ns;
};

struct records {
	size_t count, calls;
	struct record at[RIG_RECORDS_MAX];
};

/* Remote i owns 10.0.i.0/24 and fd00:i::/32, and starts at the endpoint in @path. */
struct remote {
	struct rig *rig;
	struct wg_peer *peer;
	struct model_party party;
	struct path path;
	struct ip_addr v4, v6;

	struct sym_key
		psk; /* What the far end uses; at first also the one key on offer, with id 1. */
	struct wg_psk psks[WG_MAX_PSKS];
	size_t psk_count;
	bool may_initiate;
	unsigned events[WG_EVENT_UNCONFIRMED + 1];

	struct model_handshake handshake;
	struct model_session session; /* Of the far end's last handshake. */
};

struct rig {
	struct wg_device *device;
	struct model_party party;
	struct instant now;
	struct remote remotes[RIG_REMOTES];
	uint8_t parties; /* Drawn so far. */

	struct wire wire;
	struct records sent, delivered;
	size_t bursts;
	bool shows_twins;
	bool socket_full; /* Datagrams are recorded, but reported as not taken. */

	/* The device's draws are told apart by their length: 4 for an index, 8 for jitter, 24 for a
	 * nonce, 32 for a key and 64 for a seed of ML-KEM. */
	struct rng rng, *source;
	uint8_t last_draw[65][64], earlier_key[32];
	uint8_t offered_key[32], offered_index[4]; /* So that an unrecorded twin's draws are too. */
	struct {
		const void *bytes;
		size_t len;
	} script[RIG_SCRIPT_MAX];
	size_t script_len;
	uint64_t jitter_ns; /* What every draw of jitter gives. */
};

/* Up, with random keys and clocks. */
struct rig *rig_new(struct rng *source);
void rig_free(struct rig *rig);
void rig_set_identity(struct rig *rig, const uint8_t secret[32]);
/* Removes the remote's peer, and adds one for @party in its place. */
void remote_replace(struct remote *remote, struct model_party party);
struct model_party rig_draw_party(struct rig *rig);
/* The next draw of @len bytes gives these, which are borrowed until then. */
void rig_script(struct rig *rig, const void *bytes, size_t len);
/* Forgets what was sent and delivered. */
void rig_clear(struct rig *rig);
const struct record *rig_last_sent(const struct rig *rig);

/* Ticks at each deadline on the way. */
void rig_advance(struct rig *rig, uint64_t duration_ns);
/* Does not tick, as in a suspend. */
void rig_jump(struct rig *rig, uint64_t duration_ns);

/* A copy that ends where its allocation does. Free it. */
uint8_t *rig_copy(const void *data, size_t len);
/* These hand over one datagram or packet, and return the reason for which it was dropped. The first
 * does not tick; the second ticks until nothing is due. */
enum wg_verdict rig_offer(struct rig *rig, const struct path *from, struct packet datagram);
enum wg_verdict rig_receive(struct rig *rig, const struct path *from, const void *data, size_t len);
enum wg_verdict rig_send(struct rig *rig, const void *packet, size_t len);

struct ip_addr rig_addr(const char *text);
struct path rig_path(const char *remote, uint16_t port);
void rig_route(struct remote *remote, const char *text);
struct wg_peer_report remote_report(const struct remote *remote);

/* The far end writes an initiation with the rig's wall clock, or reads a response. */
void remote_write_initiation(struct remote *remote, uint8_t *out);
bool remote_read_response(struct remote *remote, const struct record *response);
/* The far end reads an initiation, which must be good, and writes its response. */
void remote_write_response(struct remote *remote, uint8_t *out, const struct record *initiation);

/* Whole steps. Each returns the device's verdict on the far end's message. */
enum wg_verdict remote_initiates(struct remote *remote);
enum wg_verdict remote_responds(struct remote *remote, const struct record *initiation);
/* An IPv4 packet of @len bytes, or a keepalive for 0. */
enum wg_verdict remote_sends(struct remote *remote, struct model_session *session, size_t len);
/* Puts an IPv4 packet for the remote into the tunnel. */
enum wg_verdict remote_is_sent(struct remote *remote, size_t len);
/* Whether @record is a transport message under @session. */
bool remote_opens(const struct model_session *session, const struct record *record);

/* A handshake that must succeed, up to the initiator's first keepalive. It begins 30 ms from now,
 * and leaves the records empty. */
void remote_connect(struct remote *remote, bool device_initiates);

/* All that a refused message must leave alone. Drop counters, diagnostics, the cached static DH and
 * the links of tables and heaps are not part of it. */
struct snapshot {
	struct wg_peer peers[RIG_REMOTES];
	struct wg_session sessions[RIG_REMOTES][WG_SLOT_COUNT];
	struct noise_identity identity;
	size_t index_count, sent_count, delivered_count;
};

void rig_snapshot(const struct rig *rig, struct snapshot *out);
bool rig_is_unchanged(const struct rig *rig, const struct snapshot *before);
bool remote_is_unchanged(const struct remote *remote, const struct snapshot *before);
