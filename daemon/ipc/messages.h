/* All that the monitor and the engine say to each other (docs/architecture.md).
 *
 * Both are the same executable, so bodies are plain structs. Those from the engine hold only
 * integers and bytes, for which every value is defined: the monitor does not trust them. */
#pragma once

#include "base/error.h"
#include "base/log.h"
#include "base/net/packet.h"
#include "config/request/request.h"
#include "crypto/vector/batch.h"
#include "daemon/channel/join.h"
#include "daemon/ipc/channel.h"
#include "daemon/sandbox/sandbox.h"
#include "tun/kernel/udp.h"

#include <limits.h>
#include <net/if.h>

/* The engine finds its end of the channel here, and this as its only argument. */
#define ENGINE_CHANNEL_FD 3
#define ENGINE_NAME "wgd-engine"

/* The same for the doorman, whose standard input is the listening socket. */
#define DOORMAN_NAME "wgd-doorman"

#define MESSAGE_REQUEST_MAX (1U << 28)
#define MESSAGE_LIST_MAX (1U << 20)

enum monitor_message {
	MONITOR_SETUP,	      /* struct engine_setup and the TUN device. Comes first, and once. */
	MONITOR_SOCKETS,      /* struct sockets_grant, for use if the next request is committed. */
	MONITOR_PUBLIC_KEYS,  /* struct key_place for each and their file, for the next request. */
	MONITOR_REQUEST,      /* See pack.h. Answered by ENGINE_RESULT. One is open at a time. */
	MONITOR_SERVE,	      /* The control socket, once the engine has its configuration. */
	MONITOR_SERVE_STATUS, /* The same for the socket that only tells the status. */
	MONITOR_ANSWER,	      /* struct errand_answer. */
	MONITOR_NEWS,	      /* struct monitor_news. */
	MONITOR_LINK,	      /* struct link_news. */
	MONITOR_INTERFACES,   /* struct interface_name for each, since scopes come by name. */
	MONITOR_ROUTES_CHANGED, /* Answered by ENGINE_SOURCES. */
	MONITOR_FORGET_SOURCES, /* struct dh_public for each source that routing has left behind. */
	MONITOR_VERDICT,	/* struct verdict_news. */
	MONITOR_DOOR,		/* A channel to the doorman, in place of any before. */
	MONITOR_STREAM,	     /* union socket_addr and, unless dialling it has failed, the socket. */
	MONITOR_STAMP_FLOOR, /* uint64_t: no timestamp is to be earlier, in ms since 1970. */
	MONITOR_PING,	     /* Answered by ENGINE_PONG. */
	MONITOR_MESSAGE_COUNT,
};

/* The first three are errands: what a client has asked for and only the monitor can do. Each begins
 * with a ticket, a uint64_t that counts up from 1, and gets a MONITOR_ANSWER. */
enum engine_message {
	ENGINE_SET, /* The ticket, then the body of the request as text. */
	ENGINE_RELOAD,
	ENGINE_SAVE,
	ENGINE_RESULT,	    /* int32_t: 0 or -errno. */
	ENGINE_HEARD,	    /* struct heard_news. */
	ENGINE_UNREACHABLE, /* struct dh_public: this peer's names may have new addresses. */
	ENGINE_KEY,	    /* struct key_news, for a peer that has key_out. */
	ENGINE_LINK_DOUBT,  /* The device contradicts the last MONITOR_LINK. Answered by another. */
	ENGINE_SOURCES,	    /* struct sticky_source for each IPv4 one. */
	ENGINE_OFFER,	    /* struct offer_news. Answered by MONITOR_VERDICT. */
	ENGINE_PONG,	    /* uint64_t: the clock of its timestamps, in ms since 1970. */
	ENGINE_DIAL,	    /* union socket_addr: a TcpEndpoint. Answered by MONITOR_STREAM. */
	ENGINE_STUCK,	    /* No peer has answered for a while. Another port might help. */
	ENGINE_MESSAGE_COUNT,
};

/* Between the doorman and the engine, the one message in each direction is the union socket_addr of
 * a caller. From the doorman it has the socket; from the engine it says that a peer has used that.
 */
#define DOOR_CALLER 0

struct engine_setup {
	char name[NAME_MAX + 1];
	char config_path[PATH_MAX]; /* Or "". */
	bool keys_only;
	unsigned tun_offloads;
	size_t lane_count; /* From 1 to THREADS_MAX. */
	bool lanes_may_rest;
	enum aead_path cipher;
	enum log_level log_level;
	uid_t id; /* To take, unless it is 0. */
};

/* Every socket that the engine is to use. Each that is not -1 here is attached, in order. */
struct sockets_grant {
	uint32_t mark;
	struct udp_port ports[PORT_COUNT];
};

/* Where a Rosenpass public key lies in the attached file. */
struct key_place {
	struct key_id id;
	uint64_t offset;
};

struct errand_answer {
	enum engine_message errand;
	uint64_t first_ticket, last_ticket; /* It answers all errands of its kind in this range. */
	int error;			    /* 0 or -errno. */
	struct error why, warning;	    /* Either may be empty. */
};

/* What status says that only the monitor knows. */
struct monitor_news {
	struct key_id config_id; /* Zero without a file. */
	uint64_t log_dropped;
	uint64_t hook_began_ns;
	uint32_t hook_number; /* From 1, or 0 if none is running. */
	uint32_t hooks_changed;
	uint32_t clock_is_behind, tcp_port, lacks_firewall;
	char hook_key[20];
};

struct link_news {
	bool up;
	uint32_t mtu;
};

struct interface_name {
	uint32_t ifindex;
	char name[IF_NAMESIZE];
};

/* Where a peer that has had a session is now. */
struct heard_news {
	struct dh_public peer;
	union socket_addr endpoint;
};

struct key_news {
	struct dh_public peer;
	uint8_t peer_id[KEY_LEN];
	struct sym_key key;
	uint32_t stale; /* If so, there is no key any more. */
};
DEFINE_WIPE(key_news)

/* A guest's keys, and the public key of the invitation that it came by. */
struct offer_news {
	struct dh_public invitation;
	struct join_offer offer;
};

struct verdict_news {
	struct dh_public invitation;
	enum join_verdict verdict;
};

struct sticky_source {
	struct dh_public peer;
	uint8_t remote[4], local[4];
	uint32_t ifindex;
};
