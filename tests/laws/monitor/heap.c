#include "tests/laws/monitor/heap.h"

#include "base/compiler.h"
#include "tests/laws/draws.h"
#include "tests/laws/law.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static struct {
	size_t calls, failing_call; /* Counted from 1. With 0, nothing fails or is tracked. */
	void *live[1024];
	size_t live_count;
} heap;

typeof(malloc) __real_malloc, __wrap_malloc;
typeof(calloc) __real_calloc, __wrap_calloc;
typeof(reallocarray) __real_reallocarray, __wrap_reallocarray;
typeof(strdup) __real_strdup, __wrap_strdup;
typeof(free) __real_free, __wrap_free;

static bool fails(void)
{
	if (++heap.calls != heap.failing_call)
		return false;
	errno = ENOMEM;
	return true;
}

static void *track(void *memory)
{
	LAW_CHECK(heap.live_count < ARRAY_LEN(heap.live));
	if (heap.failing_call && memory)
		heap.live[heap.live_count++] = memory;
	return memory;
}

static void forget(const void *memory)
{
	for (size_t i = 0; i < heap.live_count; i++)
		if (heap.live[i] == memory)
			heap.live[i] = heap.live[--heap.live_count];
}

void *__wrap_malloc(size_t len)
{
	return fails() ? NULL : track(__real_malloc(len));
}

/* No fuzzer's input fills a longer message, and wiping one that was only announced would take all
 * its time. */
void *__wrap_calloc(size_t count, size_t len)
{
	return fails() || len > 8 * (size_t)DRAWS_INPUT_MAX ? NULL
							    : track(__real_calloc(count, len));
}

void *__wrap_reallocarray(void *old, size_t count, size_t len)
{
	if (fails())
		return NULL;
	forget(old);
	return track(__real_reallocarray(old, count, len));
}

char *__wrap_strdup(const char *text)
{
	return fails() ? NULL : track(__real_strdup(text));
}

void __wrap_free(void *memory)
{
	forget(memory);
	__real_free(memory);
}

bool heap_has_failed(void)
{
	return heap.failing_call && heap.calls >= heap.failing_call;
}

void heap_fail_each(void (*scene)(void))
{
	heap.failing_call = heap.live_count = 0;
	do {
		heap.calls = 0;
		heap.failing_call++;
		scene();
		LAW_CHECK(heap.live_count == 0);
	} while (heap_has_failed());
	LAW_CHECK(heap.failing_call > 2);
	heap.failing_call = 0;
}
