#include "tests/laws/wireguard/meter.h"

#include "crypto/dh.h"

#include <assert.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

void *__real_malloc(size_t len);
void *__real_calloc(size_t count, size_t len);
void __real_free(void *memory);
bool __real_dh_agree(struct dh_shared *out, const struct dh_secret *ours,
		     const struct dh_public *theirs);
__typeof__(__real_malloc) __wrap_malloc;
__typeof__(__real_calloc) __wrap_calloc;
__typeof__(__real_free) __wrap_free;
__typeof__(__real_dh_agree) __wrap_dh_agree;

struct block {
	const void *memory;
	size_t len;
};

struct search {
	const uint8_t *secret;
	bool found;
};

struct meter meter;
static void *blocks;
static struct search search;

static int by_address(const void *a, const void *b)
{
	uintptr_t left = (uintptr_t)((const struct block *)a)->memory;
	uintptr_t right = (uintptr_t)((const struct block *)b)->memory;

	return (left > right) - (left < right);
}

static void *track(void *memory, size_t len)
{
	struct block *block = __real_malloc(sizeof(*block));

	assert(memory && block);
	*block = (struct block){memory, len};
	tsearch(block, &blocks, by_address);
	meter.live++;
	return memory;
}

void *__wrap_malloc(size_t len)
{
	return ++meter.allocations == meter.fail_at ? NULL : track(__real_malloc(len), len);
}

void *__wrap_calloc(size_t count, size_t len)
{
	return ++meter.allocations == meter.fail_at ? NULL
						    : track(__real_calloc(count, len), count * len);
}

void __wrap_free(void *memory)
{
	struct block **node = tfind(&(struct block){memory, 0}, &blocks, by_address);

	if (node) {
		struct block *block = *node;

		meter.unwiped +=
			meter.watched && memmem(memory, block->len, meter.watched, KEY_LEN);
		meter.live--;
		tdelete(block, &blocks, by_address);
		__real_free(block);
	}
	__real_free(memory);
}

bool __wrap_dh_agree(struct dh_shared *out, const struct dh_secret *ours,
		     const struct dh_public *theirs)
{
	meter.dhs++;
	return __real_dh_agree(out, ours, theirs);
}

static void search_block(const void *node, VISIT visit, int depth)
{
	const struct block *block = *(const struct block *const *)node;

	(void)depth;
	if (visit == postorder || visit == leaf)
		search.found |= memmem(block->memory, block->len, search.secret, KEY_LEN) != NULL;
}

bool meter_finds(const uint8_t *secret)
{
	search = (struct search){secret, false};
	twalk(blocks, search_block);
	return search.found;
}
