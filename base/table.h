/* A hash table whose links live inside its entries. The caller hashes and compares keys; where a
 * stranger can choose them, it uses short_hash() from crypto/.
 *
 * Inserting cannot fail: if memory for more buckets is short, chains grow longer instead. A zeroed
 * struct is an empty table. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct table_entry {
	struct table_entry *next;
	uint64_t hash;
};

struct table {
	struct table_entry **buckets; /* NULL until the table outgrows @only_bucket. */
	struct table_entry *only_bucket;
	size_t mask; /* The number of buckets, less one. */
	size_t count;
};

/* Frees the buckets. The entries are the caller's. */
void table_fini(struct table *table);

void table_insert(struct table *table, struct table_entry *entry, uint64_t hash);
/* @entry must be in @table. */
void table_remove(struct table *table, struct table_entry *entry);

/* The entries with this hash, one by one; NULL after the last. */
struct table_entry *table_first(const struct table *table, uint64_t hash);
struct table_entry *table_next(const struct table_entry *entry);
