/* The keys of the file, and what the parts of config_parse() share. Private to this directory.
 *
 * A key is one row of interface_keys.c or peer_keys.c, with a function that reads it and one that
 * shows it. Those files also free what their keys allocate. */
#pragma once

#include "config/file/config.h"

#define KEY_HIDDEN "(hidden)"

/* One item of an AllowedIPs line. */
struct claim {
	struct ip_prefix prefix;
	bool withdraws; /* It has a minus sign. */
	bool holds;	/* No later line undoes it. */
	unsigned line;
	size_t order, peer;
};

struct reader {
	struct config *config; /* Has one peer for each [Peer], until they are merged. */
	size_t peer_capacity, section_capacity;
	struct buffer claims; /* Of struct claim. */

	unsigned line;	  /* Being read, or at fault. */
	struct error why; /* The cause of a refusal, without its place. */
};

struct shown_key {
	struct buffer *out; /* Gets nothing for a default, and a line for each of several values. */
	const struct config *config;
	const struct config_peer *peer; /* For a key of [Peer]. */
};

enum key_flags {
	KEY_SQUEEZED = 1, /* White space inside the value is deleted, as by wg(8). */
	KEY_COMMAND = 2,
	KEY_MAY_BE_EMPTY = 4,
	KEY_TUNNEL = 8,	    /* With keys only it is checked, and then left out. */
	KEY_ROSENPASS = 16, /* Needs a RosenpassPublicKey in its section. */
};

struct key {
	const char *name; /* NULL ends a table. */
	/* May alter @value. Returns 0, -ENOMEM, or -EINVAL with @reader->why set. */
	int (*read)(struct reader *reader, char *value);
	void (*show)(const struct shown_key *key);
	unsigned flags;
};

extern const struct key interface_keys[];
extern const struct key peer_keys[];
void interface_keys_fini(struct config *config);
void peer_keys_fini(struct config_peer *peer);

/* After the last line: merges the peers, and checks what no single line can show. */
MUST_USE int reader_finish(struct reader *reader);

/* For both tables. */
MUST_USE int key_read_text(char **out, const char *value);
MUST_USE int key_read_path(struct reader *reader, struct config_path *out, const char *value);
void key_path_fini(struct config_path *path);
void key_show_text(const struct shown_key *key, const char *text); /* Accepts NULL. */
void key_show_number(const struct shown_key *key, uint32_t number);
void key_show_id(const struct shown_key *key, const struct config_key_file *file);
MUST_USE int key_read_hybrid(struct reader *reader, enum hybrid *out, const char *value);
void key_show_hybrid(const struct shown_key *key, enum hybrid hybrid);
