/* All that the host and the engine say to each other (docs/architecture.md).
 *
 * Both are the same executable, so bodies are plain structs. Those from the engine hold only
 * integers and bytes, for which every value is defined: the host does not trust them. */
#pragma once

#include "base/error.h"
#include "base/log.h"
#include "base/net/packet.h"
#include "config/request/request.h"
#include "crypto/vector/batch.h"
#include "daemon/ipc/channel.h"
#include "daemon/sandbox/sandbox.h"
#include "tun/kernel/udp.h"

#include <limits.h>
#include <net/if.h>

/* The engine finds its end of the channel here, and this as its only argument. */
#define ENGINE_CHANNEL_FD 3
#define ENGINE_NAME "wgd-engine"

#define MESSAGE_TEXT_MAX (1U << 28)
#define MESSAGE_LIST_MAX (1U << 20)

enum host_message {
	HOST_SETUP,	     /* struct engine_setup and the TUN device. Comes first, and once. */
	HOST_SOCKETS,	     /* struct sockets_grant. Comes second, and after each wish. */
	HOST_PUBLIC_KEY,     /* struct key_id and a sealed memfd, for the next request. */
	HOST_REQUEST,	     /* Text. Each is answered by ENGINE_RESULT, in order. */
	HOST_SERVE,	     /* The control socket, once the engine has its configuration. */
	HOST_LINK,	     /* struct link_news. */
	HOST_INTERFACES,     /* struct interface_name for each, since scopes come by name. */
	HOST_ROUTES_CHANGED, /* Answered by ENGINE_SOURCES. */
	HOST_FORGET_SOURCES, /* struct dh_public for each source that routing has left behind. */
	HOST_RELOADED,	     /* struct reload_result. */
	HOST_LIST_ENDPOINTS, /* Answered by ENGINE_ENDPOINTS. */
	HOST_PING,	     /* Answered by ENGINE_PONG. */
	HOST_MESSAGE_COUNT,
};

enum engine_message {
	ENGINE_RESULT,	     /* int32_t: 0 or -errno. */
	ENGINE_COMMITTED,    /* Text: a client's request has been applied. */
	ENGINE_WANT_SOCKETS, /* struct sockets_wish. One is open at a time. */
	ENGINE_TOOK_SOCKETS, /* uint32_t: whether the change that wanted them was committed. */
	ENGINE_RELOAD,	     /* uint64_t: a ticket, which counts up. */
	ENGINE_UNREACHABLE,  /* struct dh_public: this peer's names may have new addresses. */
	ENGINE_KEY,	     /* struct key_news, for a peer that has key_out. */
	ENGINE_LINK_DOUBT,   /* The device contradicts the last HOST_LINK. Answered by another. */
	ENGINE_SOURCES,	     /* struct sticky_source for each IPv4 one. */
	ENGINE_ENDPOINTS,    /* Text: a request that sets each peer's present endpoint. */
	ENGINE_PONG,
	ENGINE_MESSAGE_COUNT,
};

struct engine_setup {
	char name[NAME_MAX + 1];
	char config_path[PATH_MAX]; /* Or "". */
	bool keys_only;
	unsigned tun_offloads;
	enum aead_path cipher;
	enum log_level log_level;
	struct sandbox_user user; /* To become, unless its id is root's. */
};

enum port_wish {
	PORT_KEEP,
	PORT_BIND, /* At the number given, or at a free one for 0. */
	PORT_CLOSE,
};

struct sockets_wish {
	uint32_t mark;
	struct {
		uint16_t wish, number;
	} ports[PORT_COUNT];
};

/* Every socket that the engine is to use. Each that is not -1 here is attached, in order. */
struct sockets_grant {
	int error; /* If not 0, there is nothing else. */
	uint32_t mark;
	struct udp_port ports[PORT_COUNT];
};

struct link_news {
	bool up;
	uint32_t mtu;
};

struct interface_name {
	uint32_t ifindex;
	char name[IF_NAMESIZE];
};

struct reload_result {
	uint64_t ticket; /* The last that this answers. */
	int error;
	struct error why;
};

struct key_news {
	struct dh_public peer;
	uint8_t peer_id[KEY_LEN];
	struct sym_key key;
	uint32_t stale; /* If so, there is no key any more. */
};
DEFINE_WIPE(key_news)

struct sticky_source {
	struct dh_public peer;
	uint8_t remote[4], local[4];
	uint32_t ifindex;
};

/* A message whose body is @request as text, or NULL. */
struct message *request_message(uint32_t type, const struct request *request);
