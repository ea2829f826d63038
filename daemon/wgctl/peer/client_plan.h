/*
 * What `invite` and `peer new` share: which section a new client gets, and what it is told. Each
 * part comes from its option, or else from the client that it replaces, or else from our file. The
 * calls return as those of interface_dir.h.
 */
#pragma once

#include "daemon/wgctl/files/interface_dir.h"

/* Less than the 30 s after which some NATs forget a mapping. */
#define DEFAULT_KEEPALIVE "25"

struct client_plan {
	struct interface_dir *dir;
	const char *name;
	size_t peer;			 /* Or CONFIG_NEW_PEER. */
	const struct config_peer *known; /* The peer that it is to replace, or NULL. */
	bool is_met;			 /* By @known, so that --if-needed has nothing to make. */

	struct config_prefixes addresses, routes;
	struct config_endpoint endpoint;
	uint16_t keepalive_s;
	const char *notes[CLIENT_NOTE_COUNT]; /* What differs from the default, or NULL. */
	struct buffer routes_note;
};

/* Plans the client that the call names, in the open file. If @is_met then, the command is done. */
MUST_USE int client_plan_make(struct client_plan *client, struct interface_dir *dir);
void client_plan_fini(struct client_plan *client);

/* Begins the client's section, or clears the old host's settings out of it. */
void client_plan_begin(struct client_plan *client, const struct dh_public *key,
		       const struct sym_key *preshared_key);
MUST_USE int client_plan_commit(struct client_plan *client);

/* Adds the next free address of each family. */
MUST_USE int client_plan_next_addresses(struct interface_dir *dir, struct config_prefixes *out);

/* Gives @peer the destinations of --only, if there is that option. */
MUST_USE int client_plan_restrict(struct interface_dir *dir, size_t peer);

#define ONLY_OPTION                                                                                \
	{                                                                                          \
		"only", "LIST", "the only addresses that the peer may exchange packets with", true \
	}

/* clang-format off */
#define CLIENT_OPTIONS \
	{"endpoint", "HOST:PORT", "where it reaches us (default: as on our card)", false}, \
	{"routes", "LIST", "what it sends to us; it restricts nothing (default: all of our networks)", true}, \
	ONLY_OPTION, \
	{"address", "ADDRESS", "its own, in place of the next free one", true}, \
	{"dns", "LIST", "its DNS servers and search domains", false}, \
	{"keepalive", "SECONDS", "how often it sends to keep a NAT open, or off (default 25)", false}, \
	{"replace", NULL, "cut off the peer of this name, and give its place to the new one", false}, \
	IF_NEEDED_OPTION("succeed, and print nothing, if there is such a peer"), \
	JSON_OPTION, DIR_OPTION
/* clang-format on */
