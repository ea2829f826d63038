/* The state file. */
#include "daemon/monitor/state/state.h"

#include "config/request/model.h"
#include "config/request/text.h"
#include "tests/laws/draws.h"
#include "tests/laws/law.h"
#include "tests/laws/monitor/common.h"
#include "tests/laws/monitor/heap.h"

#include <string.h>

struct saved {
	struct state state;
	struct names names;
};

static void saved_fini(struct saved *saved)
{
	state_fini(&saved->state);
	names_fini(&saved->names);
}

static void draw_names(struct names *names)
{
	for (uint8_t i = 0; i < 8; i++) {
		if (law_bool())
			continue;

		struct name *name = names_add(names, &(struct dh_public){{i / 2}}, i % 2,
					      law_bool() ? "vpn.example.org" : "fe80::1%eth0",
					      (uint16_t)law_u64());

		LAW_CHECK(name);
		name->current = (struct endpoint){draw_address(), name->port, 0};
		name->current.scope_id = (uint32_t)law_u64();
	}
}

static void draw_saved(struct saved *saved)
{
	struct state *state = &saved->state;
	struct buffer text = {0};

	law_draw(state, offsetof(struct state, owned));
	state->dns_set = law_bool();
	buffer_append_text(&state->servers, law_bool() ? "192.0.2.53,2001:db8::53" : "");
	for (uint64_t n = law_below(6); n > 0; n--) {
		struct plan_item item = {.prefix.addr = draw_address()};

		item.kind = (enum item_kind)law_below(ITEM_KIND_COUNT);
		item.prefix.len = (uint8_t)law_below(8 * ip_addr_len(&item.prefix.addr) + 1);
		item.table = (uint32_t)law_u64();
		plan_add(&state->owned, &item);
	}
	plan_sort(&state->owned);
	draw_names(&saved->names);
	draw_request(&text);
	LAW_CHECK(request_parse(&state->model, text.data, text.len, &(struct request_origin){0}) ==
		  0);
	buffer_fini(&text);
}

static bool same_model(const struct request *a, const struct request *b)
{
	struct buffer left = {0}, right = {0};

	request_format(&left, a);
	request_format(&right, b);

	const bool same = strcmp(buffer_text(&left), buffer_text(&right)) == 0;

	buffer_fini(&left);
	buffer_fini(&right);
	return same;
}

static void check_round_trip(const struct saved *saved)
{
	const struct state *state = &saved->state;
	struct buffer text = {0};
	struct saved read = {0};

	state_format(&text, state, &saved->names);
	LAW_CHECK(state_parse(&read.state, &read.names, &text) == 0);
	LAW_CHECK(memcmp(&read.state.file_digest, &state->file_digest, KEY_LEN) == 0);
	LAW_CHECK(memcmp(read.state.hooks_begun, state->hooks_begun, sizeof(state->hooks_begun)) ==
		  0);
	LAW_CHECK(read.state.ifindex == state->ifindex && read.state.was_up == state->was_up);
	LAW_CHECK(read.state.file_mtu == state->file_mtu && read.state.dns_set == state->dns_set);
	LAW_CHECK(read.state.file_mark == state->file_mark);
	LAW_CHECK(read.state.file_saves == state->file_saves);
	LAW_CHECK(read.state.rescued == state->rescued);
	LAW_CHECK(read.state.automatic_mark == state->automatic_mark);
	LAW_CHECK(strcmp(buffer_text(&read.state.servers), buffer_text(&state->servers)) == 0);
	LAW_CHECK(same_model(&read.state.model, &state->model));
	LAW_CHECK(read.state.owned.count == state->owned.count);
	for (size_t i = 0; i < state->owned.count; i++)
		LAW_CHECK(plan_has(&read.state.owned, &state->owned.items[i]));
	LAW_CHECK(read.names.count == saved->names.count);
	for (size_t i = 0; i < read.names.count; i++) {
		const struct name *was = &saved->names.items[i];
		const struct name *name = names_find(&read.names, &was->peer, was->rosenpass);

		LAW_CHECK(name && strcmp(name->host, was->host) == 0 && name->port == was->port);
		LAW_CHECK(endpoint_equal(&name->current, &was->current));
	}
	saved_fini(&read);
	buffer_fini(&text);
}

static void draw_damaged_file(struct buffer *text)
{
	struct saved saved = {0};

	draw_saved(&saved);
	check_round_trip(&saved);
	state_format(text, &saved.state, &saved.names);
	damage(text);
	saved_fini(&saved);
}

/* The input is the file. */
LAW(G1, any_state_file_is_kept_whole_or_refused, 3000)
{
	static char input[DRAWS_INPUT_MAX];
	struct buffer text = {0};
	struct saved saved = {0};
	unsigned line_count = 1;

	buffer_append(&text, input, law_rest(input, sizeof(input)));
	if (!text.len)
		draw_damaged_file(&text);
	for (size_t i = 0; i < text.len; i++)
		line_count += text.data[i] == '\n';

	const bool has_nul = strlen(buffer_text(&text)) != text.len;
	const unsigned bad_line = state_parse(&saved.state, &saved.names, &text);

	LAW_CHECK(bad_line <= line_count + 1);
	if (!bad_line) {
		LAW_CHECK(!has_nul && !has_settings(&saved.state.model));
		check_round_trip(&saved);
		LAW_CHECK(request_compact(&saved.state.model) == 0);
	}
	saved_fini(&saved);
	buffer_fini(&text);
}

static struct buffer good_file;

static void read_and_write(void)
{
	struct buffer text = {0}, again = {0};
	struct saved saved = {0};

	buffer_append(&text, good_file.data, good_file.len);
	if (!text.failed && state_parse(&saved.state, &saved.names, &text) == 0) {
		state_format(&again, &saved.state, &saved.names);
		LAW_CHECK(again.failed || strcmp(again.data, good_file.data) == 0);
	}
	LAW_CHECK(heap_has_failed() || again.len == good_file.len);
	saved_fini(&saved);
	buffer_fini(&text);
	buffer_fini(&again);
}

LAW(G2, the_state_is_read_and_written_whole_or_not_at_all, 20)
{
	struct saved saved = {0};

	draw_saved(&saved);
	state_format(&good_file, &saved.state, &saved.names);
	saved_fini(&saved);
	heap_fail_each(read_and_write);
	buffer_fini(&good_file);
}
