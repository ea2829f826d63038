/* What a stock Rosenpass set-up says, from its TOML file or from the arguments of `rp exchange`.
 * No file is opened here. Paths are as they were written, and NULL where there is none. */
#pragma once

#include "config/file/config.h"

#define IMPORT_FILE_MAX (16U << 20)
#define IMPORT_PEERS_MAX (1U << 16)

struct import_peer {
	unsigned line; /* 0 for rp. */
	char *public_key, *preshared_key, *key_out;
	struct config_endpoint rosenpass_endpoint;
	bool v03;
	char *organization;
	char *labels; /* Each after a comma. */

	/* Its WireGuard peer. rp has the key in a file; a TOML file may have it or not. */
	char *wireguard_key_file;
	bool has_wireguard_key;
	struct dh_public wireguard_key;

	/* What is passed to `wg set`. */
	bool has_wireguard_settings, has_allowed_ips, has_keepalive;
	struct config_endpoint endpoint;
	struct config_prefixes allowed_ips;
	uint16_t keepalive_s;
};

struct import {
	char *secret_key, *public_key;
	char *wireguard_key_file; /* Only from rp. */
	uint16_t rosenpass_port, listen_port;
	bool listens_narrowly; /* On one address, where wgd listens on all. */
	char device[IFNAMSIZ];
	struct import_peer *peers;
	size_t peer_count, peer_capacity;
};

/* Both fill a zeroed @import and return 0, or else return -ENOMEM or -EINVAL and set @error. */
MUST_USE int import_parse_toml(struct import *import, const char *path, const char *text,
			       size_t len, struct error *error);
/* @words are those after "rp exchange". */
MUST_USE int import_parse_rp(struct import *import, char *const *words, size_t count,
			     struct error *error);
void import_fini(struct import *import);

/* Shared by the two parsers. These give only the cause in @why. */
MUST_USE int import_add_peer(struct import *import, struct error *why);
MUST_USE int import_listen(struct import *import, const char *address, struct error *why);
MUST_USE int import_device(struct import *import, const char *name, struct error *why);
/* One of `wg set`'s options for the last peer. @value is NULL if it is missing. */
MUST_USE int import_wireguard_option(struct import *import, const char *option, const char *value,
				     struct error *why);
