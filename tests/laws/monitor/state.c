/* The state file. */
#include "daemon/monitor/mode/monitor.h"

#include "config/request/model.h"
#include "config/request/text.h"
#include "tests/laws/draws.h"
#include "tests/laws/law.h"
#include "tests/laws/monitor/common.h"
#include "tests/laws/monitor/heap.h"

#include <string.h>

static void begin(struct monitor *m)
{
	monitor_init(m, "law0", CONFIG_TUNNEL, 0);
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

static void draw_items(struct item_list *list)
{
	for (uint64_t n = law_below(6); n > 0; n--) {
		struct item item = {.prefix.addr = draw_address()};

		item.kind = (enum item_kind)law_below(ITEM_KIND_COUNT);
		item.prefix.len = (uint8_t)law_below(8 * ip_addr_len(&item.prefix.addr) + 1);
		item.table = (uint32_t)law_u64();
		item.metric = (uint32_t)law_u64();
		item.source = law_bool() ? draw_address() : (struct ip_addr){0};
		item_list_add(list, &item);
	}
	item_list_sort(list);
}

static void draw_state(struct monitor *m)
{
	struct buffer text = {0};
	struct request request;

	begin(m);
	m->was_up = law_bool();
	m->interface.ifindex = (uint32_t)law_u64();
	law_draw(&m->marks, sizeof(m->marks));
	draw_items(&m->keeper.made.items);
	draw_items(&m->keeper.made.from_hooks.items);
	draw_names(&m->resolver.names);
	draw_request(&text);
	LAW_CHECK(request_parse(&request, text.data, text.len, &(struct request_origin){0}) == 0);
	LAW_CHECK(model_apply(&m->running.model, &request) == 0);
	request_fini(&request);
	buffer_fini(&text);
}

static bool same_items(const struct item_list *a, const struct item_list *b)
{
	ITEM_FOREACH (item, a)
		if (!item_list_find(b, item) ||
		    ip_addr_compare(&item_list_find(b, item)->source, &item->source) != 0)
			return false;
	return a->items.len == b->items.len;
}

static bool same_model(const struct model *a, const struct model *b)
{
	CLEANUP(buffer_fini) struct buffer left = {0}, right = {0};
	CLEANUP(request_fini) struct request x = {0}, y = {0};

	LAW_CHECK(model_to_request(&x, a) == 0 && model_to_request(&y, b) == 0);
	request_format(&left, &x);
	request_format(&right, &y);
	return strcmp(buffer_text(&left), buffer_text(&right)) == 0;
}

static void check_round_trip(struct monitor *m)
{
	static struct monitor read;
	struct buffer text = {0};

	begin(&read);
	made_resume(&m->keeper.made);
	state_file_format(&m->state, &text);
	LAW_CHECK(state_file_parse(&read.state, &text) == 0);
	LAW_CHECK(read.interface.ifindex == m->interface.ifindex && read.was_up == m->was_up);
	LAW_CHECK(memcmp(&read.marks, &m->marks, sizeof(m->marks)) == 0);
	LAW_CHECK(same_model(&read.running.model, &m->running.model));
	LAW_CHECK(same_items(&read.keeper.made.items, &m->keeper.made.items));
	LAW_CHECK(same_items(&read.keeper.made.from_hooks.items, &m->keeper.made.from_hooks.items));
	LAW_CHECK(read.resolver.names.count == m->resolver.names.count);
	for (size_t i = 0; i < read.resolver.names.count; i++) {
		const struct name *was = &m->resolver.names.items[i],
				  *name = &read.resolver.names.items[i];

		LAW_CHECK(strcmp(name->host, was->host) == 0 && name->port == was->port);
		LAW_CHECK(endpoint_equal(&name->current, &was->current));
	}
	monitor_fini(&read);
	buffer_fini(&text);
}

static void draw_damaged_file(struct buffer *text)
{
	static struct monitor m;

	draw_state(&m);
	check_round_trip(&m);
	state_file_format(&m.state, text);
	damage(text);
	monitor_fini(&m);
}

/* The input is the file. */
LAW(G1, any_state_file_is_kept_whole_or_refused, 3000)
{
	static char input[DRAWS_INPUT_MAX];
	static struct monitor m;
	struct buffer text = {0};
	unsigned line_count = 1;

	buffer_append(&text, input, law_rest(input, sizeof(input)));
	if (!text.len)
		draw_damaged_file(&text);
	for (size_t i = 0; i < text.len; i++)
		line_count += text.data[i] == '\n';
	begin(&m);

	const bool has_nul = strlen(buffer_text(&text)) != text.len;
	const unsigned bad_line = state_file_parse(&m.state, &text);

	LAW_CHECK(bad_line <= line_count + 1);
	if (!bad_line) {
		LAW_CHECK(!has_nul);
		check_round_trip(&m);
	}
	monitor_fini(&m);
	buffer_fini(&text);
}

static struct buffer good_file;

static void read_and_write(void)
{
	static struct monitor m;
	struct buffer text = {0}, again = {0};

	begin(&m);
	buffer_append(&text, good_file.data, good_file.len);
	if (!text.failed && state_file_parse(&m.state, &text) == 0) {
		state_file_format(&m.state, &again);
		LAW_CHECK(again.failed || strcmp(again.data, good_file.data) == 0);
	}
	LAW_CHECK(heap_has_failed() || again.len == good_file.len);
	monitor_fini(&m);
	buffer_fini(&text);
	buffer_fini(&again);
}

LAW(G2, the_state_is_read_and_written_whole_or_not_at_all, 20)
{
	static struct monitor m;

	draw_state(&m);
	state_file_format(&m.state, &good_file);
	monitor_fini(&m);
	heap_fail_each(read_and_write);
	buffer_fini(&good_file);
}
