/* The endpoints that a file gives by name, and what is known of each. No I/O: see resolver.h. */
#pragma once

#include "base/time/clock.h"
#include "config/file/config.h"
#include "daemon/monitor/state/state_file.h"

#define NAME_ADDRESSES_MAX 16

enum name_kind {
	NAME_WIREGUARD, /* Endpoint. */
	NAME_ROSENPASS,
	NAME_TCP,
	NAME_KIND_COUNT,
};

struct name {
	struct dh_public peer;
	enum name_kind kind;
	char *host;
	uint16_t port;

	struct endpoint current; /* What the engine has; unset until resolved. */
	struct endpoint addresses[NAME_ADDRESSES_MAX]; /* From the last answer. */
	size_t address_count;
	uint64_t due_ns;    /* For the next look-up, or TIME_NEVER. */
	uint64_t asked_ns;  /* When the last began. */
	unsigned failures;  /* In a row. */
	unsigned tries;	    /* Look-ups since the peer was last heard. */
	const void *lookup; /* The one that is under way, or NULL. */
};

/* A zeroed list is empty. */
struct names {
	struct name *items; /* In the order of names_sort(). */
	size_t count;
};

void names_fini(struct names *names);
void names_keep_in(struct names *names, struct state_file *state);

/* Adds a name that is due at once, and copies @host. NULL if memory is short. */
MUST_USE struct name *names_add(struct names *names, const struct dh_public *peer,
				enum name_kind kind, const char *host, uint16_t port);
void names_sort(struct names *names);
MUST_USE bool names_from_config(struct names *names, const struct config *config);

struct name *names_find(const struct names *names, const struct dh_public *peer,
			enum name_kind kind);
/* Where that endpoint of @peer is now. Unset if that is not known. */
struct endpoint names_endpoint(const struct names *names, const struct config_peer *peer,
			       enum name_kind kind);
/* An address of @peer's Endpoint in the other family, if its name has one. */
struct endpoint names_other(const struct names *names, const struct config_peer *peer);

/* Copies what @old knows of the names that have not changed. */
void names_inherit(struct names *names, const struct names *old);

/* Moves @name->current on: to the first address, and later to each in turn. */
void name_advance(struct name *name);
/* Puts @name->current into the field of @block that it is for. */
void name_fill_block(const struct name *name, struct request_peer *block);
