/* The names of routing tables, as iproute2 keeps them: see rt_tables in ip-route(8). */
#pragma once

#include "base/compiler.h"

#include <stdint.h>

/* Where iproute2 looks, in its order. */
#define ROUTE_TABLE_DIRECTORIES \
	((const char *[]){"/etc/iproute2", "/usr/share/iproute2", "/usr/lib/iproute2", NULL})

/* Looks in rt_tables and rt_tables.d under @directories, a list that ends with NULL.
 * Returns 0, -ENOENT or -ENOMEM. */
MUST_USE int route_table_find(uint32_t *out, const char *name, const char *const *directories);
