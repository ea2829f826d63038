/* The configuration file, wgd.conf(5), as a validated plain struct.
 *
 * What stock tools would merge is merged: there is one peer for each public key, and a prefix
 * belongs to one peer. A value that means "none" (a zero key, port or mark) reads as left out.
 * Host names are not resolved here.
 *
 * Calls that take a struct error return 0 or -errno, which is -EINVAL for a bad file. The text is
 * then "FILE:LINE: cause", and never repeats a secret. */
#pragma once

#include "config/request/request.h"
#include "config/value/key_file.h"
#include "config/value/values.h"

#define CONFIG_FILE_MAX (64U << 20)
/* Begins a path in systemd's $CREDENTIALS_DIRECTORY. */
#define CREDENTIALS_PREFIX "%d/"
#define CONFIG_LINES_MAX (1U << 22)
#define CONFIG_SECTIONS_MAX (1U << 17)
#define CONFIG_PREFIXES_MAX (1U << 20) /* AllowedIPs, over all peers. */
#define CONFIG_LABEL_MAX 1024
#define CONFIG_MTU_MIN 68
#define CONFIG_MTU_MAX 65535

enum config_mode {
	CONFIG_TUNNEL,
	CONFIG_KEYS_ONLY, /* Rosenpass alone. What only a tunnel uses is checked, then left out. */
};

/* A file that the configuration names. */
struct config_path {
	char *text; /* As written. NULL for none. */
	char *path; /* What to open. Set by loading; absolute if the configuration's path is. */
	unsigned line;
};

struct config_key_file {
	struct config_path file;
	struct key_id id;	/* Set by loading, unless that sets... */
	char *fault;		/* ...this, to say why a peer's file cannot be used. */
	struct key_stamp stamp; /* Of a peer's file, from before it was read. */
};

struct config_texts {
	char **items;
	size_t count, capacity;
};

/* A prefix that one line gives to a peer, and a later one takes away. */
struct config_loss {
	struct ip_prefix prefix;
	unsigned line, later_line; /* 0 for no loss. */
	bool to_other_peer;	   /* Or else the later line begins a second section of this key. */
};

/* What a client was told when it was made or invited, if that was not the default. It is kept in
 * notes of its section, so that a replacement is told the same. */
enum client_note {
	CLIENT_ROUTES,
	CLIENT_DNS,
	CLIENT_ENDPOINT,
	CLIENT_KEEPALIVE,
	CLIENT_NOTE_COUNT,
};

/* Such as "# ClientRoutes". */
extern const char *const client_note_keys[CLIENT_NOTE_COUNT];

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): by topic, at a cost of 32 bytes. */
struct config_peer {
	unsigned line;	       /* Of its first [Peer]. */
	char *name;	       /* UTF-8 without control characters, or NULL. Need not be unique. */
	bool marked_classical; /* By the note "# Protection", as a client without Rosenpass. */
	bool has_foreign_name; /* By another program's comment, which gives way to our note. */
	char *client_notes[CLIENT_NOTE_COUNT]; /* Any may be NULL. Nothing has checked them. */
	bool has_public_key;
	struct dh_public public_key; /* Without one (keys only), loading puts the key id here. */
	unsigned key_line;
	bool is_own; /* That is our own key, so the peer is ignored and has no prefixes. */
	struct sym_key preshared_key;
	struct config_prefixes allowed_ips; /* Host bits cleared, no repeats. */
	bool lost_prefixes;		    /* The file lists more for it than it ends up with. */
	struct config_loss loss;	    /* The first of those that looks like a mistake. */
	struct config_endpoint endpoint, tcp_endpoint;
	uint16_t keepalive_s;
	enum hybrid hybrid;
	int64_t invited_until, expires; /* In seconds since 1970, or 0. */
	bool is_disabled, is_restricted;
	struct config_prefixes destinations; /* In order, and none within another. */

	/* For merging the sections of one key. */
	bool names_preshared_key, names_keepalive;
	unsigned list_line; /* Of the last section whose AllowedIPs replace those before, or 0. */

	struct config_key_file rosenpass_key;	   /* The rest is unset without it. */
	struct config_endpoint rosenpass_endpoint; /* With keys only, Endpoint stands in for it. */
	enum rp_profile profile;
	bool optional; /* RosenpassRequired = false. */
	struct config_path key_out;
	char *label; /* "organization,label,...", or NULL. */
};

enum config_hook {
	CONFIG_PRE_UP,
	CONFIG_POST_UP,
	CONFIG_PRE_DOWN,
	CONFIG_POST_DOWN,
	CONFIG_HOOK_COUNT,
};

enum config_table {
	CONFIG_TABLE_AUTO,
	CONFIG_TABLE_OFF,
	CONFIG_TABLE_NUMBER,
};

enum config_gateway {
	CONFIG_GATEWAY_OFF,
	CONFIG_GATEWAY_ROUTE,
	CONFIG_GATEWAY_NAT,
};

/* Where a section lies in the text, for editing. */
struct config_section {
	unsigned first_line; /* The header, or the first of its comments above it. */
	unsigned last_line;  /* Its last setting or name, or else the header. */
	size_t peer;	     /* An index, or CONFIG_INTERFACE. */
};
#define CONFIG_INTERFACE SIZE_MAX

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): there are few, so order by topic. */
struct config {
	char *path;
	enum config_mode mode;

	bool has_private_key;
	struct dh_secret private_key;
	uint16_t listen_port; /* 0 for a random one. */
	uint16_t tcp_port;    /* 0 for none. */
	uint32_t fwmark;
	struct config_prefixes addresses; /* Host bits kept, no repeats. */
	struct config_texts dns_servers;  /* Addresses in their usual form, with any "%scope". */
	struct config_texts dns_search;
	uint32_t mtu; /* 0 for automatic. */
	enum config_table table;
	uint32_t table_id; /* Loading finds it, if the file gives @table_name. */
	char *table_name;
	unsigned table_line;
	struct config_texts hooks[CONFIG_HOOK_COUNT]; /* With "%i" still in them. */
	enum hybrid hybrid;
	uint32_t threads; /* 0 for auto. */
	enum config_gateway gateway;
	unsigned gateway_line; /* 0 if the file leaves it out. */
	bool save_config;
	bool kill_switch;
	struct config_prefixes excluded;
	unsigned kill_switch_line, excluded_line;

	struct config_path rosenpass_secret_file;
	struct mceliece_secret *rosenpass_secret; /* Set by loading. NULL for no key pair. */
	struct config_key_file rosenpass_key;
	unsigned rosenpass_port_line;
	uint16_t rosenpass_port;	 /* 0 for none or, with keys only, for a random one. */
	char rosenpass_device[IFNAMSIZ]; /* Or "". */

	/* From comments, for our card. Either may be NULL. */
	char *name, *public_endpoint;

	struct config_peer *peers; /* In the file's order. */
	size_t peer_count;
	struct config_section *sections;
	size_t section_count;

	/* For config_warn(). */
	bool exposed;		/* Others can read this file, and it holds a secret. */
	bool secret_exposed;	/* Others can read RosenpassSecretKey. */
	const char *unused_key; /* The first key that has no effect with keys only, or NULL. */
	unsigned unused_line;
};

/* Reads @text alone, and opens none of the files that it names. @path is for messages and for
 * config_resolve(). On failure @config is left empty. */
MUST_USE int config_parse(struct config *config, const char *path, const char *text, size_t len,
			  enum config_mode mode, struct error *error);
/* Reads and parses the file at @path, and opens none of those that it names. */
MUST_USE int config_read(struct config *config, const char *path, enum config_mode mode,
			 struct error *error);
/* Completes a parsed @config: finds its paths and table, and reads and checks its key files. A
 * peer's file that cannot be used is no failure: it blocks that peer, and the others go on. */
MUST_USE int config_resolve(struct config *config, struct error *error);
/* The same for a program other than the daemon. @*unseen counts the key files that it may not read,
 * or that are a unit's credentials. If there are any, parties' keys are not compared. */
MUST_USE int config_inspect(struct config *config, size_t *unseen, struct error *error);
/* Of all that, only finds the id of our own Rosenpass key. */
MUST_USE int config_identify_own_key(struct config *config, struct error *error);
/* Reads, parses and resolves the file at @path. A peer's key file is not read if it is as @earlier
 * found it; that may be NULL. On failure @config is left empty. */
MUST_USE int config_load(struct config *config, const char *path, enum config_mode mode,
			 const struct config *earlier, struct error *error);
/* Wipes and frees. A zeroed struct is an empty configuration. */
void config_fini(struct config *config);

/* The first peer with @key, or NULL. For many look-ups there is index.h. */
const struct config_peer *config_find_peer(const struct config *config,
					   const struct dh_public *key);

/* For a file that does not parse: whether it can be read, and has a line for @key whose value is
 * not "false". */
bool config_seems_to_set(const char *path, const char *key);

/* Public keys are too big to keep. This reads one again, and fails with -ESTALE if it changed. */
MUST_USE int config_read_key(const struct config *config, struct mceliece_public *out,
			     const struct config_key_file *key, struct error *error);

/* The loaded file as one request with @replace_settings, and without @replace_peers. Block i is
 * peer i, with every field stated but for endpoints that have a host name or a scope name. The
 * private key, port and mark are there only if the file has them. Returns 0 or -ENOMEM. */
MUST_USE int config_to_request(struct request *out, const struct config *config);

/* Whether the file says where WireGuard reaches it. */
static inline bool config_peer_is_dialled(const struct config_peer *peer)
{
	return peer->endpoint.host || peer->tcp_endpoint.host;
}
