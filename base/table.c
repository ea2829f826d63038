#include "base/table.h"

#include <stdlib.h>

static struct table_entry **bucket(struct table *table, uint64_t hash)
{
	return table->buckets ? &table->buckets[hash & table->mask] : &table->only_bucket;
}

static void push(struct table_entry **head, struct table_entry *entry)
{
	entry->next = *head;
	*head = entry;
}

static void grow(struct table *table)
{
	size_t size = 2 * (table->mask + 1);
	struct table_entry **buckets = calloc(size, sizeof(struct table_entry *));

	if (!buckets)
		return;
	for (size_t i = 0; i <= table->mask; i++) {
		for (struct table_entry **head = bucket(table, i); *head;) {
			struct table_entry *entry = *head;

			*head = entry->next;
			push(&buckets[entry->hash & (size - 1)], entry);
		}
	}
	free(table->buckets);
	table->buckets = buckets;
	table->mask = size - 1;
}

void table_fini(struct table *table)
{
	free(table->buckets);
	*table = (struct table){0};
}

void table_insert(struct table *table, struct table_entry *entry, uint64_t hash)
{
	if (table->count++ > table->mask)
		grow(table);
	entry->hash = hash;
	push(bucket(table, hash), entry);
}

void table_remove(struct table *table, struct table_entry *entry)
{
	struct table_entry **link = bucket(table, entry->hash);

	while (*link != entry)
		link = &(*link)->next;
	*link = entry->next;
	table->count--;
}

static struct table_entry *seek(struct table_entry *entry, uint64_t hash)
{
	while (entry && entry->hash != hash)
		entry = entry->next;
	return entry;
}

struct table_entry *table_first(const struct table *table, uint64_t hash)
{
	return seek(table->buckets ? table->buckets[hash & table->mask] : table->only_bucket, hash);
}

struct table_entry *table_next(const struct table_entry *entry)
{
	return seek(entry->next, entry->hash);
}
