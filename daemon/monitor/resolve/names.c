#include "daemon/monitor/resolve/names.h"

#include "crypto/encoding.h"

#include <inttypes.h>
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

struct name *names_add(struct names *names, const struct dh_public *peer, enum name_kind kind,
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
		(struct name){.peer = *peer, .kind = kind, .host = copy, .port = port};
	return &names->items[names->count++];
}

static int compare_names(const void *left, const void *right)
{
	const struct name *a = left, *b = right;
	int order = memcmp(&a->peer, &b->peer, sizeof(a->peer));

	return order ? order : (int)a->kind - (int)b->kind;
}

void names_sort(struct names *names)
{
	if (names->count)
		qsort(names->items, names->count, sizeof(*names->items), compare_names);
}

static const struct config_endpoint *written(const struct config_peer *peer, enum name_kind kind)
{
	return kind == NAME_TCP		? &peer->tcp_endpoint
	       : kind == NAME_ROSENPASS ? &peer->rosenpass_endpoint
					: &peer->endpoint;
}

struct host_text {
	char text[256 + IFNAMSIZ];
};

/* What has to be looked up, or "". An address whose scope is an interface's name does, too. */
static struct host_text host_of(const struct config_endpoint *e)
{
	struct host_text host = {""};

	if (e->host && (!endpoint_is_set(&e->numeric) || e->scope[0]))
		snprintf(host.text, sizeof(host.text), "%s%s%s", e->host, e->scope[0] ? "%" : "",
			 e->scope);
	return host;
}

static bool add_endpoint(struct names *names, const struct config_peer *peer, enum name_kind kind)
{
	const struct config_endpoint *e = written(peer, kind);
	const struct host_text host = host_of(e);

	return !host.text[0] || names_add(names, &peer->public_key, kind, host.text, e->port);
}

bool names_from_config(struct names *names, const struct config *config)
{
	for (size_t i = 0; i < config->peer_count; i++)
		for (enum name_kind kind = 0; kind < NAME_KIND_COUNT; kind++)
			if (!add_endpoint(names, &config->peers[i], kind))
				return false;
	names_sort(names);
	return true;
}

struct name *names_find(const struct names *names, const struct dh_public *peer,
			enum name_kind kind)
{
	const struct name wanted = {.peer = *peer, .kind = kind};

	if (names->count == 0)
		return NULL;
	return bsearch(&wanted, names->items, names->count, sizeof(wanted), compare_names);
}

struct endpoint names_endpoint(const struct names *names, const struct config_peer *peer,
			       enum name_kind kind)
{
	const struct config_endpoint *e = written(peer, kind);
	const struct name *name = names_find(names, &peer->public_key, kind);
	const struct host_text host = host_of(e);

	if (!host.text[0])
		return e->numeric;
	return name && name->port == e->port && strcmp(name->host, host.text) == 0
		       ? name->current
		       : (struct endpoint){0};
}

static struct endpoint other_of(const struct name *name)
{
	for (size_t i = 0; i < name->address_count; i++)
		if (name->addresses[i].addr.family != name->current.addr.family)
			return name->addresses[i];
	return (struct endpoint){0};
}

struct endpoint names_other(const struct names *names, const struct config_peer *peer)
{
	const struct endpoint current = names_endpoint(names, peer, NAME_WIREGUARD);

	return endpoint_is_set(&current) && host_of(&peer->endpoint).text[0]
		       ? other_of(names_find(names, &peer->public_key, NAME_WIREGUARD))
		       : (struct endpoint){0};
}

void names_inherit(struct names *names, const struct names *old)
{
	for (size_t i = 0; i < names->count; i++) {
		struct name *name = &names->items[i];
		const struct name *before = names_find(old, &name->peer, name->kind);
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
	struct endpoint *fields[NAME_KIND_COUNT] = {&block->endpoint, &block->rosenpass_endpoint,
						    &block->tcp_endpoint};

	*fields[name->kind] = name->current;
	block->other_endpoint = other_of(name);
}

/* Only what has been resolved is kept. */
static void write_names(struct buffer *out, const char *key, const void *owner)
{
	const struct names *names = owner;

	for (const struct name *name = names->items; name && name < names->items + names->count;
	     name++)
		if (endpoint_is_set(&name->current))
			buffer_printf(out, "%s%s=%s %s %u %" PRIu32 " %s\n",
				      (const char *[]){"", "rosenpass_", "tcp_"}[name->kind], key,
				      key_to_hex(name->peer.bytes).text,
				      ip_addr_format(&name->current.addr).text, name->port,
				      name->current.scope_id, name->host);
}

/* Names are written in order, so none can be there twice. */
static bool comes_last(const struct names *names, const struct dh_public *peer, enum name_kind kind)
{
	if (names->count == 0)
		return true;

	const struct name *last = &names->items[names->count - 1];
	const int order = memcmp(peer, &last->peer, sizeof(*peer));

	return order ? order > 0 : kind > last->kind;
}

static bool read_name(struct names *names, enum name_kind kind, char *rest)
{
	struct endpoint current = {0};
	struct dh_public peer;
	uint32_t port;

	if (!key_from_hex(peer.bytes, state_take_word(&rest)) || !comes_last(names, &peer, kind) ||
	    !ip_addr_parse(&current.addr, state_take_word(&rest)) ||
	    !state_take_number(&port, &rest) || port > UINT16_MAX ||
	    !state_take_number(&current.scope_id, &rest))
		return false;
	current.port = (uint16_t)port;

	struct name *name = names_add(names, &peer, kind, state_take_word(&rest), current.port);

	if (name) {
		name->current = current;
		name->due_ns = TIME_NEVER;
	}
	return name != NULL;
}

static bool read_endpoint(void *names, char *value)
{
	return read_name(names, NAME_WIREGUARD, value);
}

static bool read_rosenpass_endpoint(void *names, char *value)
{
	return read_name(names, NAME_ROSENPASS, value);
}

static bool read_tcp_endpoint(void *names, char *value)
{
	return read_name(names, NAME_TCP, value);
}

void names_keep_in(struct names *names, struct state_file *state)
{
	state_file_add(state, (struct state_field){"endpoint", names, write_names, read_endpoint});
	state_file_add(state, (struct state_field){"rosenpass_endpoint", names, NULL,
						   read_rosenpass_endpoint});
	state_file_add(state, (struct state_field){"tcp_endpoint", names, NULL, read_tcp_endpoint});
}
