/* The kernel's nftables rules, whoever wrote them, as its own messages. iptables keeps its rules
 * there too, unless it is the legacy kind. */
#pragma once

#include "base/buffer.h"
#include "tun/kernel/network/netlink.h"

#include <jansson.h>

struct chain {
	char table[256], name[256];
	uint8_t family;
	bool is_base, drops; /* The last is its policy. */
	uint32_t hook;
	struct buffer
		rules; /* Of struct nlattr, each a list of expressions, one after the other. */
};

/* A zeroed ruleset is empty. */
struct ruleset {
	struct netlink netlink;
	struct buffer chains; /* Of struct chain. */
	json_t *places;	      /* To an index of those, or to false for a dormant table. */
};

/* Returns 0 or -errno. Finish @ruleset either way. */
MUST_USE int ruleset_read(struct ruleset *ruleset);
void ruleset_fini(struct ruleset *ruleset);

/* The chain of this @name in the table of @sibling, or NULL. */
struct chain *ruleset_find(const struct ruleset *ruleset, const struct chain *sibling,
			   const char *name);

/* Looks @key up in a set of @chain's table. Returns 0, -ENOENT if it is not there, or -errno. For a
 * map, @data gets the attribute NFTA_SET_ELEM_DATA. */
MUST_USE int ruleset_look_up(struct ruleset *ruleset, struct buffer *data,
			     const struct chain *chain, const char *set, const void *key,
			     size_t len);

/* An attribute within @nest, in nftables' byte order. Each accepts NULL, and gives 0 or "" for
 * none. */
uint32_t nested_number(const struct nlattr *nest, uint16_t type);
const char *nested_text(const struct nlattr *nest, uint16_t type);
