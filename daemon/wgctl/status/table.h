/* An interface and its peers as a table, for `status` and `status --watch`. */
#pragma once

#include <jansson.h>
#include <stddef.h>

/* Prints the columns that follow EXCHANGES: their headings if @peer is NULL. Returns how many
 * further lines it began: at most one. */
typedef size_t traffic_columns_fn(const json_t *peer, const void *context);

/* Bytes received and sent. Takes no context. */
traffic_columns_fn table_print_totals;

/* Prints at most @lines_max lines, but at least the headings, and then says how many peers were
 * left out. Returns the number of lines. */
size_t table_print(const json_t *interface, size_t lines_max, traffic_columns_fn *traffic,
		   const void *context);
