#include "daemon/wireguard/packet/allowed_ips.h"

#include "base/bytes.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>

struct wg_prefix {
	struct table_entry entry;
	union {
		TAILQ_ENTRY(wg_prefix) link;
		struct wg_prefix *next_spare;
	};
	struct wg_prefixes *owner;
	struct ip_prefix prefix;
};

/* An address as a number, with its first bit at the top of @high in both families. */
struct bits {
	uint64_t high, low;
};

static struct bits bits_of(sa_family_t family, const uint8_t *address)
{
	if (family == AF_INET)
		return (struct bits){(uint64_t)load_be32(address) << 32, 0};
	return (struct bits){load_be64(address), load_be64(&address[8])};
}

static struct bits first_bits(struct bits bits, uint8_t len)
{
	if (len > 64)
		return (struct bits){bits.high, bits.low & UINT64_MAX << (128 - len)};
	return (struct bits){len ? bits.high & UINT64_MAX << (64 - len) : 0, 0};
}

static uint64_t stir(uint64_t value)
{
	value = (value ^ value >> 32) * UINT64_C(0x9e3779b97f4a7c15); /* 2^64 / the golden ratio. */
	return value ^ value >> 32;
}

/* Needs no key: only the administrator decides what is in the table. */
static uint64_t hash_of(struct bits network, uint8_t len)
{
	return stir(stir(stir(network.high) + network.low) + len);
}

static struct wg_prefix *find_exact(const struct wg_allowed_ips *ips, sa_family_t family,
				    struct bits address, uint8_t len)
{
	struct bits network = first_bits(address, len);

	for (struct table_entry *e = table_first(&ips->table, hash_of(network, len)); e;
	     e = table_next(e)) {
		struct wg_prefix *node = CONTAINER_OF(e, struct wg_prefix, entry);
		const struct ip_prefix *prefix = &node->prefix;
		struct bits bits = bits_of(prefix->addr.family, prefix->addr.bytes);

		if (prefix->addr.family == family && prefix->len == len &&
		    bits.high == network.high && bits.low == network.low)
			return node;
	}
	return NULL;
}

static struct wg_prefix *find_prefix(const struct wg_allowed_ips *ips,
				     const struct ip_prefix *prefix)
{
	const struct ip_addr *addr = &prefix->addr;

	return find_exact(ips, addr->family, bits_of(addr->family, addr->bytes), prefix->len);
}

struct wg_prefixes *wg_allowed_ips_find(const struct wg_allowed_ips *ips,
					struct wg_last_lookup *last, sa_family_t family,
					const uint8_t *address)
{
	const struct wg_prefix_lens *lens = family == AF_INET ? &ips->v4 : &ips->v6;
	const struct wg_prefix *node = NULL;
	struct bits bits = bits_of(family, address);

	if (last->family == family && last->high == bits.high && last->low == bits.low)
		return last->owner;
	for (size_t i = 0; !node && i < lens->in_use_count; i++)
		node = find_exact(ips, family, bits, lens->in_use[i]);
	*last = (struct wg_last_lookup){family, bits.high, bits.low, node ? node->owner : NULL};
	return last->owner;
}

static void count_len(struct wg_allowed_ips *ips, const struct ip_prefix *prefix, bool added)
{
	struct wg_prefix_lens *lens = prefix->addr.family == AF_INET ? &ips->v4 : &ips->v6;
	size_t others = added ? lens->uses[prefix->len]++ : --lens->uses[prefix->len];

	if (others)
		return;
	lens->in_use_count = 0;
	for (size_t len = PREFIX_LEN_COUNT; len--;) {
		if (lens->uses[len])
			lens->in_use[lens->in_use_count++] = (uint8_t)len;
	}
}

static struct wg_prefix *take_spare(struct wg_allowed_ips *ips)
{
	struct wg_prefix *node = ips->spares;

	assert(node);
	ips->spares = node->next_spare;
	ips->spare_count--;
	return node;
}

int wg_allowed_ips_reserve(struct wg_allowed_ips *ips, size_t count)
{
	while (ips->spare_count > count)
		free(take_spare(ips));
	while (ips->spare_count < count) {
		struct wg_prefix *node = malloc(sizeof(*node));

		if (!node)
			return -ENOMEM;
		node->next_spare = ips->spares;
		ips->spares = node;
		ips->spare_count++;
	}
	return 0;
}

void wg_allowed_ips_fini(struct wg_allowed_ips *ips)
{
	while (ips->spare_count)
		free(take_spare(ips));
	table_fini(&ips->table);
}

void wg_allowed_ips_add(struct wg_allowed_ips *ips, struct wg_prefixes *owner,
			const struct ip_prefix *prefix)
{
	struct wg_prefix *node = find_prefix(ips, prefix);

	if (node) {
		TAILQ_REMOVE(node->owner, node, link);
	} else {
		node = take_spare(ips);
		node->prefix = ip_prefix_network(prefix);
		table_insert(&ips->table, &node->entry,
			     hash_of(bits_of(prefix->addr.family, node->prefix.addr.bytes),
				     prefix->len));
		count_len(ips, prefix, true);
	}
	node->owner = owner;
	TAILQ_INSERT_TAIL(owner, node, link);
}

static void delete_node(struct wg_allowed_ips *ips, struct wg_prefix *node)
{
	TAILQ_REMOVE(node->owner, node, link);
	table_remove(&ips->table, &node->entry);
	count_len(ips, &node->prefix, false);
	free(node);
}

void wg_allowed_ips_remove(struct wg_allowed_ips *ips, struct wg_prefixes *owner,
			   const struct ip_prefix *prefix)
{
	struct wg_prefix *node = find_prefix(ips, prefix);

	if (node && node->owner == owner)
		delete_node(ips, node);
}

void wg_allowed_ips_clear(struct wg_allowed_ips *ips, struct wg_prefixes *owner)
{
	for (struct wg_prefix *node = TAILQ_FIRST(owner), *next; node; node = next) {
		next = TAILQ_NEXT(node, link);
		delete_node(ips, node);
	}
}

const struct ip_prefix *wg_allowed_ips_next(const struct wg_prefixes *owner,
					    const struct ip_prefix *previous)
{
	const struct wg_prefix *node =
		previous ? TAILQ_NEXT(CONTAINER_OF(previous, struct wg_prefix, prefix), link)
			 : TAILQ_FIRST(owner);

	return node ? &node->prefix : NULL;
}
