#include "daemon/node/settings.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static void exchange_free(struct exchange *exchange)
{
	if (!exchange)
		return;
	rp_peer_free(exchange->rosenpass);
	free(exchange->settings.label);
	free(exchange->settings.fault);
	secret_free(exchange, sizeof(*exchange));
}

static struct exchange *exchange_new(const struct request_settings *wanted, struct rp_key *key)
{
	const struct rp_peer_setup setup = {
		.key = key,
		.profile = wanted->profile,
		.label = wanted->label ? wanted->label : "",
	};
	struct exchange *exchange = calloc(1, sizeof(*exchange));

	if (!exchange)
		return NULL;
	exchange->settings = *wanted;
	exchange->settings.name = NULL;
	exchange->settings.access = (struct access){0};
	exchange->settings.label = strdup(setup.label);
	if (wanted->fault)
		exchange->settings.fault = strdup(wanted->fault);
	else
		exchange->rosenpass = rp_peer_new(&setup, exchange);
	if (!exchange->settings.label || !(exchange->rosenpass || exchange->settings.fault)) {
		exchange_free(exchange);
		return NULL;
	}
	return exchange;
}

static int fill(struct settings *item, const struct request_settings *wanted,
		struct public_keys *keys)
{
	struct rp_key *key = NULL;

	if (!access_copy(&item->access, &wanted->access))
		return -ENOMEM;
	if (wanted->name) {
		item->name = strdup(wanted->name);
		if (!item->name)
			return -ENOMEM;
	}
	if (!wanted->rosenpass && !wanted->fault)
		return 0;

	int error = wanted->fault ? 0 : public_keys_claim(keys, &key, &wanted->key);

	if (error)
		return error;
	item->exchange = exchange_new(wanted, key);
	return item->exchange ? 0 : -ENOMEM;
}

int settings_init(struct settings_list *list, const struct request *request,
		  struct public_keys *keys)
{
	size_t count = 0;

	*list = (struct settings_list){.hybrid = request->hybrid};
	for (size_t i = 0; i < request->peer_count; i++)
		count += request->peers[i].settings != NULL;
	if (count == 0)
		return 0;
	list->items = calloc(count, sizeof(*list->items));
	if (!list->items)
		return -ENOMEM;

	for (size_t i = 0; i < request->peer_count; i++) {
		const struct request_peer *block = &request->peers[i];

		if (!block->settings)
			continue;
		if (block->settings->rosenpass && !block->settings->fault &&
		    !request->rosenpass_secret)
			return -EINVAL;

		struct settings *item = &list->items[list->count++];
		int error = fill(item, block->settings, keys);

		if (error)
			return error;
		item->key = block->public_key;
		item->has_tcp_endpoint = block->settings->has_tcp_endpoint;
		item->hybrid = item->access.invited_until ? HYBRID_TRUE : block->settings->hybrid;
	}

	qsort(list->items, count, sizeof(*list->items), dh_public_compare);
	for (size_t i = 1; i < count; i++)
		if (dh_public_compare(&list->items[i - 1], &list->items[i]) == 0)
			return -EINVAL;
	return 0;
}

void settings_fini(struct settings_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		free(list->items[i].access.destinations);
		free(list->items[i].name);
		exchange_free(list->items[i].exchange);
	}
	free(list->items);
	*list = (struct settings_list){0};
}

struct settings *settings_find(const struct settings_list *list, const struct dh_public *key)
{
	if (list->count == 0)
		return NULL;
	return bsearch(key, list->items, list->count, sizeof(*list->items), dh_public_compare);
}

/* Hand-over rule 6 lists what revokes. The PresharedKey is the peer's part. */
static bool makes_same_keys(const struct request_settings *a, const struct request_settings *b)
{
	return !a->fault && !b->fault && memcmp(&a->key, &b->key, sizeof(a->key)) == 0 &&
	       a->profile == b->profile && strcmp(a->label, b->label) == 0;
}

static void inherit(struct settings *item, struct settings *old, bool revoke)
{
	struct exchange *fresh = item->exchange;
	struct exchange *running = old->exchange;

	if (fresh->settings.has_endpoint)
		fresh->endpoint = running->endpoint;
	if (revoke || !makes_same_keys(&fresh->settings, &running->settings))
		return;

	struct request_settings outdated = running->settings;

	running->settings = fresh->settings;
	running->endpoint = fresh->endpoint;
	fresh->settings = outdated;
	item->exchange = running;
	old->exchange = fresh;
}

void settings_inherit(struct settings_list *list, struct settings_list *old, bool revoke_all)
{
	for (size_t i = 0; i < list->count; i++) {
		struct settings *item = &list->items[i];
		struct settings *before = settings_find(old, &item->key);

		if (item->exchange && before && before->exchange)
			inherit(item, before, revoke_all);
	}
}
