/* An interface and its peers as a table, for `status` and `status --watch`. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>

struct table_style {
	bool is_wide;	  /* With Rosenpass's columns. */
	size_t lines_max; /* Past that it says how many peers are left out. The headings always fit.
			   */

	/* Prints the columns for traffic: their headings if @peer is NULL. NULL prints totals. */
	void (*traffic)(const json_t *peer, const void *context);
	const void *context;
};

/* Prints a line for each of @peers. Returns the number of lines. */
size_t table_print(const json_t *interface, const json_t *peers, const struct table_style *style);
