/* One harness for each law of docs/laws.md.
 *
 * A harness draws its inputs, calls the shipped code through its headers, and checks the result
 * against a naive model. The same source runs three ways, which differ only in where draws come
 * from: a seeded generator under cmocka, the input of libFuzzer, and any value at all under CBMC.
 *
 *	LAW(T4, a_counter_is_accepted_once, 1000)
 *	{
 *		uint64_t counter = law_below(100);
 *		...
 *		LAW_CHECK(accepted == model_accepts(counter));
 *	}
 *
 * The number says how often the seeded run calls the harness. A harness frees what it allocates. */
#pragma once

#include "base/rng.h"

#include <stdbool.h>

struct law {
	const char *name; /* "T4_a_counter_is_accepted_once". */
	void (*harness)(void);
	unsigned runs;
	struct law *next;
};

/* The laws of this program, in the order of the source. */
extern struct law *law_first;
void law_register(struct law *law);

#define LAW(id, title, runs)                                                              \
	void law_##id##_##title(void);                                                    \
	__attribute__((constructor)) static void register_##id##_##title(void)            \
	{                                                                                 \
		static struct law law = {#id "_" #title, law_##id##_##title, runs, NULL}; \
		law_register(&law);                                                       \
	}                                                                                 \
	void law_##id##_##title(void)

/* The runner's part. */
void law_draw(void *out, size_t len);
_Noreturn void law_fail(const char *check, const char *file, int line);

#ifdef __CPROVER
#define LAW_CHECK(condition) __CPROVER_assert(condition, #condition)
#else
#define LAW_CHECK(condition) ((condition) ? (void)0 : law_fail(#condition, __FILE__, __LINE__))
#endif

/* For a parser's harness: copies up to @max bytes of what is left of a fuzzer's input, so that its
 * corpus can be plain files and packets. Returns 0 in a seeded run: then make up an input. */
size_t law_rest(void *out, size_t max);

/* A random source for the shipped code, which draws as the harness does. */
struct rng *law_rng(void);

static inline uint64_t law_u64(void)
{
	uint64_t value;

	law_draw(&value, sizeof(value));
	return value;
}

/* A number in 0..@limit-1. Small ranges use up little of a fuzzer's input. */
static inline uint64_t law_u64_below(uint64_t limit)
{
#ifdef __CPROVER
	uint64_t value = law_u64();

	__CPROVER_assume(value < limit);
	return value;
#else
	uint16_t small;

	if (limit > 4096)
		return law_u64() % limit;
	law_draw(&small, sizeof(small));
	return small % limit;
#endif
}

/* The same as a size_t, unless @limit is wider. */
#define law_below(limit)                                    \
	_Generic((limit), long long                         \
		 : law_u64_below(limit), unsigned long long \
		 : law_u64_below(limit), default            \
		 : (size_t)law_u64_below(limit))

static inline bool law_bool(void)
{
	return law_below(2) != 0;
}
