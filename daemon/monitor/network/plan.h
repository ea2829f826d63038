/* What a file asks of the kernel's network: addresses, routes and policy rules, as plain values.
 * These are wg-quick's choices (docs/wg-quick.md). No I/O. */
#pragma once

#include "config/file/config.h"

/* In the order in which they are made. */
enum item_kind {
	ITEM_ADDRESS,
	ITEM_ROUTE,
	ITEM_POLICY, /* The rules and the firewall for one family's default route. */
	ITEM_KIND_COUNT,
};

struct plan_item {
	enum item_kind kind;
	struct ip_prefix prefix;
	uint32_t table;
};

/* A zeroed plan is empty. */
struct plan {
	struct plan_item *items;
	size_t count, capacity;
	bool failed; /* Memory ran out, so items are missing. */
};

void plan_fini(struct plan *plan);
void plan_add(struct plan *plan, const struct plan_item *item);
void plan_add_all(struct plan *plan, const struct plan *more);

/* Sorts, and drops repeats. Only a sorted plan can be searched. */
void plan_sort(struct plan *plan);
bool plan_has(const struct plan *sorted, const struct plan_item *item);

/* Whether the file has a default route that needs a table, and a mark, of its own. */
bool plan_needs_mark(const struct config *config);
/* Adds the file's items, unsorted: the first address of a subnet becomes its primary one. */
void plan_from_config(struct plan *plan, const struct config *config, uint32_t mark);
