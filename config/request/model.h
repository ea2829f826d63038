/* A device's configuration: a table of peers keyed by public key, which obeys requests as the
 * engine does. The monitor keeps one. From it, it sets up a new engine, writes its state and saves
 * the file. It has WireGuard's own settings only, since the others always come from the file. */
#pragma once

#include "base/table.h"
#include "config/request/request.h"
#include "crypto/short_hash.h"

#include <sys/queue.h>

struct model_prefix {
	struct table_entry entry;
	TAILQ_ENTRY(model_prefix) link;
	struct model_peer *holder;
	struct ip_prefix prefix;
};

struct model_peer {
	struct table_entry entry;
	TAILQ_ENTRY(model_peer) link;
	struct dh_public public_key;
	struct sym_key preshared_key;
	uint16_t keepalive_s;
	bool needs_hybrid;
	struct endpoint endpoint; /* As it was last set. */
	struct endpoint heard;	  /* Where the peer has been since, if it has had a session. */
	TAILQ_HEAD(model_prefixes, model_prefix) prefixes; /* Oldest first. */
};

struct model {
	struct dh_secret private_key; /* Both are zero for none. */
	struct dh_public public_key;
	uint16_t listen_port;
	uint32_t fwmark;
	TAILQ_HEAD(, model_peer) peers; /* Oldest first. */
	struct table by_key, by_prefix;
	struct short_hash_key hash_key;
};

void model_init(struct model *model);
/* Wipes and frees, and leaves the model of an empty device. */
void model_clear(struct model *model);

/* Takes time in the size of @request and of what it removes. The endpoint of a block with @call is
 * where the peer was heard. Returns 0, or -ENOMEM and then nothing has changed. */
MUST_USE int model_apply(struct model *model, const struct request *request);

/* NULL if no peer has @key. */
struct model_peer *model_find(const struct model *model, const struct dh_public *key);
/* NULL if no peer holds exactly @prefix. */
struct model_prefix *model_find_prefix(const struct model *model, const struct ip_prefix *prefix);

/* Makes the request that gives an empty device this configuration, with one block for each peer,
 * in order. Returns 0 or -ENOMEM. Finish @out either way. */
MUST_USE int model_to_request(struct request *out, const struct model *model);
/* Adds a block for each peer that has been heard, which calls it there. Returns 0 or -ENOMEM. */
MUST_USE int model_add_calls(struct request *out, const struct model *model);
