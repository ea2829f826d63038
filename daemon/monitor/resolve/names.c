#include "daemon/monitor/resolve/names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void names_fini(struct names *names)
{
	for (size_t i = 0; i < names->count; i++)
		free(names->items[i].host);
	free(names->items);
	*names = (struct names){0};
}

struct name *names_add(struct names *names, const struct dh_public *peer, bool rosenpass,
		       const char *host, uint16_t port)
{
	/* The list is full whenever its count is a power of two. */
	if ((names->count & (names->count - 1)) == 0) {
		struct name *items =
			reallocarray(names->items, MAX(2 * names->count, 1), sizeof(*items));

		if (!items)
			return NULL;
		names->items = items;
	}

	char *copy = strdup(host);

	if (!copy)
		return NULL;
	names->items[names->count] =
		(struct name){.peer = *peer, .rosenpass = rosenpass, .host = copy, .port = port};
	return &names->items[names->count++];
}

static int compare_names(const void *left, const void *right)
{
	const struct name *a = left, *b = right;
	int order = memcmp(&a->peer, &b->peer, sizeof(a->peer));

	return order ? order : a->rosenpass - b->rosenpass;
}

void names_sort(struct names *names)
{
	if (names->count)
		qsort(names->items, names->count, sizeof(*names->items), compare_names);
}

/* An address whose scope is an interface's name needs resolving as a host's name does. */
static bool add_endpoint(struct names *names, const struct config_peer *peer, bool rosenpass)
{
	const struct config_endpoint *e = rosenpass ? &peer->rosenpass_endpoint : &peer->endpoint;
	char scoped[INET6_ADDRSTRLEN + IFNAMSIZ];

	if (!e->host || (endpoint_is_set(&e->numeric) && !e->scope[0]))
		return true;
	snprintf(scoped, sizeof(scoped), "%.45s%%%s", e->host, e->scope);
	return names_add(names, &peer->public_key, rosenpass, e->scope[0] ? scoped : e->host,
			 e->port);
}

bool names_from_config(struct names *names, const struct config *config)
{
	for (size_t i = 0; i < config->peer_count; i++)
		if (!add_endpoint(names, &config->peers[i], false) ||
		    !add_endpoint(names, &config->peers[i], true))
			return false;
	names_sort(names);
	return true;
}

struct name *names_find(const struct names *names, const struct dh_public *peer, bool rosenpass)
{
	const struct name wanted = {.peer = *peer, .rosenpass = rosenpass};

	if (names->count == 0)
		return NULL;
	return bsearch(&wanted, names->items, names->count, sizeof(wanted), compare_names);
}

void names_inherit(struct names *names, const struct names *old)
{
	for (size_t i = 0; i < names->count; i++) {
		struct name *name = &names->items[i];
		const struct name *before = names_find(old, &name->peer, name->rosenpass);
		char *host = name->host;

		if (!before || before->port != name->port || strcmp(before->host, host) != 0)
			continue;
		*name = *before;
		name->host = host;
	}
}

/* Servers shuffle their answers, so "in turn" goes by value and not by place in the answer. */
void name_advance(struct name *name)
{
	const struct endpoint *lowest = name->addresses, *next = NULL;
	bool is_listed = false;

	for (const struct endpoint *e = lowest; e < name->addresses + name->address_count; e++) {
		int order = ip_addr_compare(&e->addr, &name->current.addr);

		is_listed |= order == 0;
		if (ip_addr_compare(&e->addr, &lowest->addr) < 0)
			lowest = e;
		if (order > 0 && (!next || ip_addr_compare(&e->addr, &next->addr) < 0))
			next = e;
	}
	if (is_listed)
		name->current = next ? *next : *lowest;
	else if (name->address_count)
		name->current = name->addresses[0];
}

void name_fill_block(const struct name *name, struct request_peer *block)
{
	*(name->rosenpass ? &block->rosenpass_endpoint : &block->endpoint) = name->current;
}
