/* The table, the timer heap and the buffer, each beside a plain array. */
#include "base/buffer.h"
#include "base/table.h"
#include "base/time/timer.h"
#include "tests/support/seeded.h"
#include "tests/support/test.h"

#include <stdlib.h>
#include <string.h>

#define ITEMS 200
#define STEPS 10000

static struct seeded seeded;
static bool memory_is_short;
static size_t secrets_freed;
static struct {
	const void *start;
	size_t len;
} watched; /* Is searched for a secret when it is freed. */

typeof(malloc) __wrap_malloc;
typeof(calloc) __real_calloc, __wrap_calloc;
typeof(free) __real_free, __wrap_free;

void *__wrap_malloc(size_t len)
{
	return memory_is_short ? NULL : __real_calloc(1, len);
}

void *__wrap_calloc(size_t count, size_t len)
{
	return memory_is_short ? NULL : __real_calloc(count, len);
}

void __wrap_free(void *memory)
{
	if (memory && memory == watched.start) {
		secrets_freed += memmem(memory, watched.len, "secret", 6) != NULL;
		watched.start = NULL;
	}
	__real_free(memory);
}

static size_t below(size_t limit)
{
	size_t value;

	rng_fill(&seeded.rng, &value, sizeof(value));
	return value % limit;
}

/* Few values, which share their low bits too. */
static uint64_t hash_of(size_t item)
{
	return item % 61 * 8;
}

static void check_table(bool short_of_memory)
{
	struct table_entry entries[ITEMS];
	bool present[ITEMS] = {false};
	struct table table = {0};

	memory_is_short = short_of_memory;
	for (int step = 0; step < STEPS; step++) {
		const size_t item = below(ITEMS);
		size_t expected = 0, total = 0, found = 0;

		present[item] = !present[item];
		if (present[item])
			table_insert(&table, &entries[item], hash_of(item));
		else
			table_remove(&table, &entries[item]);
		for (size_t i = 0; i < ITEMS; i++) {
			total += present[i];
			expected += present[i] && hash_of(i) == hash_of(item);
		}
		for (struct table_entry *e = table_first(&table, hash_of(item)); e;
		     e = table_next(e), found++)
			assert_true(present[e - entries] && e->hash == hash_of(item));
		assert_int_equal(found, expected);
		assert_int_equal(table.count, total);
		assert_true(short_of_memory || total <= table.mask + 1);
	}
	table_fini(&table);
	memory_is_short = false;
}

static void a_table_finds_what_it_holds_even_if_it_cannot_grow(void **state)
{
	(void)state;
	check_table(false);
	check_table(true);
}

static void timers_come_due_in_order_however_they_are_moved(void **state)
{
	struct timer timers[ITEMS] = {0};
	struct timer_heap heap = {0};
	uint64_t due_ns[ITEMS];

	(void)state;
	for (size_t i = 0; i < ITEMS; i++)
		due_ns[i] = TIME_NEVER;
	for (int step = 0; step < STEPS; step++) {
		const size_t item = below(ITEMS);
		uint64_t first_ns = TIME_NEVER;

		due_ns[item] = below(5) ? 1 + below(500) : TIME_NEVER;
		timer_set(&heap, &timers[item], due_ns[item]);
		for (size_t i = 0; i < ITEMS; i++) {
			assert_int_equal(timer_due_ns(&timers[i]), due_ns[i]);
			first_ns = MIN(first_ns, due_ns[i]);
		}
		assert_int_equal(timer_next_ns(&heap), first_ns);
		assert_null(timer_take_due(&heap, first_ns - 1));
		if (first_ns != TIME_NEVER && below(4) == 0) {
			const struct timer *due = timer_take_due(&heap, first_ns);

			assert_int_equal(due_ns[due - timers], first_ns);
			due_ns[due - timers] = TIME_NEVER;
		}
	}
}

static void a_buffer_holds_what_was_written_and_not_dropped(void **state)
{
	static char expected[STEPS * 400];
	struct buffer buffer = {0};
	size_t from = 0, to = 0;

	(void)state;
	for (int step = 0; step < STEPS; step++) {
		const size_t len = below(400), dropped = MIN(len, to - from);

		memset(expected + to, 'a' + step % 26, len);
		switch (below(4)) {
		case 0:
			buffer_append(&buffer, expected + to, len);
			to += len;
			break;
		case 1:
			buffer_printf(&buffer, "%.*s", (int)len, expected + to);
			to += len;
			break;
		case 2:
			buffer_consume(&buffer, dropped);
			from += dropped;
			break;
		default:
			to -= dropped;
			buffer_truncate(&buffer, to - from);
		}
		assert_int_equal(buffer.len, to - from);
		assert_int_equal(strlen(buffer_text(&buffer)), buffer.len);
		assert_int_equal(memcmp(buffer_text(&buffer), expected + from, buffer.len), 0);
	}
	buffer_fini(&buffer);
}

static void a_buffer_that_has_failed_keeps_its_start_and_takes_no_more(void **state)
{
	struct buffer buffer = {0};

	(void)state;
	buffer_append_text(&buffer, "start");
	memory_is_short = true;
	buffer_printf(&buffer, "%1000s", "");
	memory_is_short = false;
	buffer_append_text(&buffer, "end");
	assert_true(buffer.failed);
	assert_string_equal(buffer_text(&buffer), "start");
	buffer_fini(&buffer);
	assert_null(buffer_reserve(&buffer, SIZE_MAX));
}

static void a_buffer_leaves_no_secret_in_freed_memory(void **state)
{
	struct buffer buffer = {0};

	(void)state;
	for (int way = 0; way < 4; way++) {
		buffer_append_text(&buffer, "a secret");
		watched.start = buffer.data;
		watched.len = buffer.capacity;
		if (way == 1)
			buffer_consume(&buffer, buffer.len);
		if (way == 2)
			buffer_truncate(&buffer, 1);
		if (way == 3) /* A first try that does not fit, and then a move. */
			buffer_printf(&buffer, "a secret%1000s", "");
		buffer_fini(&buffer);
		assert_null(watched.start);
		assert_int_equal(secrets_freed, 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_table_finds_what_it_holds_even_if_it_cannot_grow),
		cmocka_unit_test(timers_come_due_in_order_however_they_are_moved),
		cmocka_unit_test(a_buffer_holds_what_was_written_and_not_dropped),
		cmocka_unit_test(a_buffer_that_has_failed_keeps_its_start_and_takes_no_more),
		cmocka_unit_test(a_buffer_leaves_no_secret_in_freed_memory),
	};

	seeded_init(&seeded, seeded_run_seed());
	return cmocka_run_group_tests(tests, NULL, NULL);
}
