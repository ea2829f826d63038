#include "daemon/monitor/state/state.h"

#include "base/file.h"
#include "base/number.h"
#include "config/request/text.h"
#include "crypto/encoding.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define FIRST_LINE "wgd-state=1"
#define STATE_FILE_MAX (1U << 29)

static const struct {
	const char *key;
	size_t offset;
} numbers[] = {
	{"ifindex", offsetof(struct state, ifindex)},
	{"was_up", offsetof(struct state, was_up)},
	{"pre_up_begun", offsetof(struct state, hooks_begun[CONFIG_PRE_UP])},
	{"post_up_begun", offsetof(struct state, hooks_begun[CONFIG_POST_UP])},
	{"pre_down_begun", offsetof(struct state, hooks_begun[CONFIG_PRE_DOWN])},
	{"post_down_begun", offsetof(struct state, hooks_begun[CONFIG_POST_DOWN])},
	{"file_mtu", offsetof(struct state, file_mtu)},
	{"file_mark", offsetof(struct state, file_mark)},
	{"file_saves", offsetof(struct state, file_saves)},
	{"rescued", offsetof(struct state, rescued)},
	{"automatic_mark", offsetof(struct state, automatic_mark)},
	{"dns_set", offsetof(struct state, dns_set)},
};

static const char *const item_keys[ITEM_KIND_COUNT] = {
	[ITEM_ADDRESS] = "address",
	[ITEM_ROUTE] = "route",
	[ITEM_POLICY] = "policy",
};

/* Indexed by whether the name is Rosenpass's. */
static const char *const name_keys[] = {"endpoint", "rosenpass_endpoint"};

void state_fini(struct state *state)
{
	plan_fini(&state->owned);
	buffer_fini(&state->servers);
	request_fini(&state->model);
	*state = (struct state){0};
}

void state_format(struct buffer *out, const struct state *state, const struct names *names)
{
	buffer_append_text(out, FIRST_LINE "\n");
	for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
		buffer_printf(
			out, "%s=%" PRIu32 "\n", numbers[i].key,
			*(const uint32_t *)(const void *)((const char *)state + numbers[i].offset));
	buffer_printf(out, "file_digest=%s\nservers=%s\n",
		      key_to_hex(state->file_digest.bytes).text, buffer_text(&state->servers));
	for (size_t i = 0; i < state->owned.count; i++) {
		const struct plan_item *item = &state->owned.items[i];

		buffer_printf(out, "%s=%s %" PRIu32 "\n", item_keys[item->kind],
			      ip_prefix_format(&item->prefix).text, item->table);
	}
	for (size_t i = 0; i < names->count; i++) {
		const struct name *name = &names->items[i];

		if (endpoint_is_set(&name->current))
			buffer_printf(out, "%s=%s %s %u %" PRIu32 " %s\n",
				      name_keys[name->rosenpass], key_to_hex(name->peer.bytes).text,
				      ip_addr_format(&name->current.addr).text, name->port,
				      name->current.scope_id, name->host);
	}
	buffer_append_text(out, "\n");
	request_format(out, &state->model);
}

static const char *take_word(char **rest)
{
	return *rest ? strsep(rest, " ") : "";
}

static bool take_number(uint32_t *out, char **rest, uint32_t max)
{
	uint64_t number;

	if (!number_parse(&number, take_word(rest), max))
		return false;
	*out = (uint32_t)number;
	return true;
}

static bool parse_item(struct plan *owned, enum item_kind kind, char *rest)
{
	struct plan_item item = {.kind = kind};

	if (ip_prefix_parse(&item.prefix, take_word(&rest)) < 0 ||
	    !take_number(&item.table, &rest, UINT32_MAX))
		return false;
	plan_add(owned, &item);
	return !owned->failed;
}

/* Names are written in order, so none can be there twice. */
static bool comes_last(const struct names *names, const struct dh_public *peer, bool rosenpass)
{
	if (names->count == 0)
		return true;

	const struct name *last = &names->items[names->count - 1];
	const int order = memcmp(peer, &last->peer, sizeof(*peer));

	return order ? order > 0 : rosenpass && !last->rosenpass;
}

static bool parse_name(struct names *names, bool rosenpass, char *rest)
{
	struct endpoint current = {0};
	struct dh_public peer;
	uint32_t port;

	if (!key_from_hex(peer.bytes, take_word(&rest)) || !comes_last(names, &peer, rosenpass) ||
	    !ip_addr_parse(&current.addr, take_word(&rest)) ||
	    !take_number(&port, &rest, UINT16_MAX) ||
	    !take_number(&current.scope_id, &rest, UINT32_MAX))
		return false;
	current.port = (uint16_t)port;

	struct name *name = names_add(names, &peer, rosenpass, take_word(&rest), current.port);

	if (name) {
		name->current = current;
		name->due_ns = TIME_NEVER;
	}
	return name != NULL;
}

static bool parse_line(struct state *state, struct names *names, char *value)
{
	const char *key = strsep(&value, "=");

	if (!value)
		return false;
	for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
		if (strcmp(key, numbers[i].key) == 0)
			return take_number((void *)((char *)state + numbers[i].offset), &value,
					   UINT32_MAX);
	for (enum item_kind kind = 0; kind < ITEM_KIND_COUNT; kind++)
		if (strcmp(key, item_keys[kind]) == 0)
			return parse_item(&state->owned, kind, value);
	for (size_t i = 0; i < ARRAY_LEN(name_keys); i++)
		if (strcmp(key, name_keys[i]) == 0)
			return parse_name(names, i == 1, value);
	if (strcmp(key, "file_digest") == 0)
		return key_from_hex(state->file_digest.bytes, value);
	if (strcmp(key, "servers") == 0)
		buffer_append_text(&state->servers, value);
	return !state->servers.failed;
}

/* Read as the host's, for its larger limits. But Rosenpass settings come only from the file. */
static bool parse_model(struct request *model, const char *text, size_t len)
{
	if (request_parse(model, text, len, &(struct request_origin){.from_host = true}) < 0)
		return false;
	for (size_t i = 0; i < model->peer_count; i++)
		if (endpoint_is_set(&model->peers[i].rosenpass_endpoint))
			return false;
	return !model->replace_settings;
}

unsigned state_parse(struct state *state, struct names *names, struct buffer *file)
{
	char *text = file->data;
	unsigned number = 2;

	if (!text || strlen(text) != file->len || strcmp(strsep(&text, "\n"), FIRST_LINE) != 0)
		return 1;
	for (char *line; (line = strsep(&text, "\n")) && *line; number++)
		if (!parse_line(state, names, line))
			return number;
	plan_sort(&state->owned);
	return text && parse_model(&state->model, text, strlen(text)) ? 0 : number;
}

struct state_path {
	char text[sizeof(STATE_DIRECTORY "/.state") + IFNAMSIZ];
};

static struct state_path state_path(const char *name)
{
	struct state_path path;

	snprintf(path.text, sizeof(path.text), STATE_DIRECTORY "/%s.state", name);
	return path;
}

bool state_write(const struct state *state, const struct names *names, const char *name,
		 struct error *error)
{
	struct buffer text = {0};

	state_format(&text, state, names);
	if (text.failed)
		error_set(error, "out of memory");

	bool written = !text.failed &&
		       file_replace(state_path(name).text, text.data, text.len, 0600, error) == 0;

	buffer_fini(&text);
	return written;
}

int state_read(struct state *state, struct names *names, const char *name, struct error *error)
{
	const struct state_path path = state_path(name);
	struct buffer text = {0};
	int failure = file_read(&text, NULL, path.text, STATE_FILE_MAX, error);
	unsigned line = failure ? 0 : state_parse(state, names, &text);

	buffer_fini(&text);
	if (!line)
		return failure;
	error_set(error, "%s:%u: damaged: remove this file and the interface", path.text, line);
	return -EINVAL;
}

void state_remove(const char *name)
{
	unlink(state_path(name).text);
}

bool state_may_exist(const char *name)
{
	return access(state_path(name).text, F_OK) == 0 || errno != ENOENT;
}
