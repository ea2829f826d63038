/* What the parts of config_parse() share. Private to this directory. */
#pragma once

#include "config/file/values.h"

struct reader {
	struct config *config; /* Has one peer for each [Peer], until they are merged. */
	size_t peer_capacity, section_capacity;

	/* Block i is what `wg` would make of the i-th [Peer]: its key, its AllowedIPs, and which of
	 * the keys that may be zero it has. */
	struct request blocks;
	size_t prefix_count;

	unsigned rosenpass_port_line;

	unsigned line;	  /* Being read, or at fault. */
	struct error why; /* The cause of a refusal, without its place. */
};

enum key_flags {
	KEY_SQUEEZED = 1, /* White space inside the value is deleted, as by wg(8). */
	KEY_COMMAND = 2,
	KEY_MAY_BE_EMPTY = 4,
	KEY_TUNNEL = 8,	    /* Has no effect with keys only. */
	KEY_ROSENPASS = 16, /* Needs a RosenpassPublicKey in its section. */
};

struct key {
	const char *name; /* NULL ends a table. */
	/* May alter @value. Returns 0, -ENOMEM, or -EINVAL with @reader->why set. */
	int (*read)(struct reader *reader, char *value);
	unsigned flags;
};

extern const struct key interface_keys[];
extern const struct key peer_keys[];

/* After the last line: merges the peers, and checks what no single line can show. */
MUST_USE int reader_finish(struct reader *reader);

MUST_USE int reader_text(char **out, const char *value);
MUST_USE int reader_path(struct reader *reader, struct config_path *out, const char *value);

void config_peer_fini(struct config_peer *peer);
void config_texts_fini(struct config_texts *list);
