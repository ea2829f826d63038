/* The vector cipher leaves nothing on the stack that depends on its key.
 *
 * One batch runs under two keys, on a stack of our own that starts out the same. The two images
 * must be equal, which also catches one-time keys, their powers and key stream in whatever form. */
#include "crypto/init.h"
#include "crypto/vector/batch.h"
#include "tests/support/test.h"

#include <string.h>
#include <ucontext.h>

#define STACK_LEN 65536
#define JOBS_MAX 45
#define LEN_MAX 1420

typedef void batch_work(struct aead_job *jobs, size_t count);

/* All at fixed addresses, so that pointers left on the stack are the same in each run. */
static struct {
	struct sym_key key;
	struct aead_job jobs[JOBS_MAX];
	uint8_t texts[JOBS_MAX][LEN_MAX + AEAD_TAG_LEN];
	size_t count;
	batch_work *work;
	ucontext_t start, caller;
	uint8_t stack[STACK_LEN];
} run;

static void do_work(void)
{
	run.work(run.jobs, run.count);
}

static void run_under_new_key(size_t len)
{
	rng_fill(crypto_rng(), &run.key, sizeof(run.key));
	memset(run.texts, 0, sizeof(run.texts));
	for (size_t i = 0; i < run.count; i++)
		run.jobs[i] = (struct aead_job){&run.key, i, run.texts[i], len, false};
	if (run.work == aead_open_batch) {
		aead_seal_batch(run.jobs, run.count);
		run.texts[1][0] ^= 1; /* One forgery, if there are two packets. */
	}
	memset(run.stack, 0xa5, sizeof(run.stack));
	run.start.uc_stack = (stack_t){.ss_sp = run.stack, .ss_size = sizeof(run.stack)};
	run.start.uc_link = &run.caller;
	makecontext(&run.start, do_work, 0);
	assert_int_equal(swapcontext(&run.caller, &run.start), 0);
}

static bool stack_depends_on_key(batch_work *work, size_t count, size_t len)
{
	static uint8_t first[STACK_LEN];

	run.work = work;
	run.count = count;
	run_under_new_key(len);
	memcpy(first, run.stack, sizeof(first));
	run_under_new_key(len);
	return memcmp(first, run.stack, sizeof(first)) != 0;
}

static void no_trace_of_the_key_stays_on_the_stack(void **state)
{
	static const size_t counts[] = {1, 2, 3, 16, JOBS_MAX}, lens[] = {0, 70, 500, LEN_MAX};

	if (!aead_use_path(*(enum aead_path *)*state))
		skip();
	for (size_t c = 0; c < ARRAY_LEN(counts); c++) {
		for (size_t l = 0; l < ARRAY_LEN(lens); l++) {
			assert_false(stack_depends_on_key(aead_seal_batch, counts[c], lens[l]));
			assert_false(stack_depends_on_key(aead_open_batch, counts[c], lens[l]));
		}
	}
}

static void leave_the_key(struct aead_job *jobs, size_t count)
{
	volatile struct sym_key copy = *jobs[count - 1].key;

	(void)copy;
}

static void a_key_left_behind_is_noticed(void **state)
{
	(void)state;
	assert_true(stack_depends_on_key(leave_the_key, 1, 0));
}

int main(void)
{
	enum aead_path avx2 = AEAD_PATH_AVX2, avx512 = AEAD_PATH_AVX512, neon = AEAD_PATH_NEON;
	const struct CMUnitTest tests[] = {
		{"neon_leaves_no_trace", no_trace_of_the_key_stays_on_the_stack, NULL, NULL, &neon},
		{"avx2_leaves_no_trace", no_trace_of_the_key_stays_on_the_stack, NULL, NULL, &avx2},
		{"avx512_leaves_no_trace", no_trace_of_the_key_stays_on_the_stack, NULL, NULL,
		 &avx512},
		cmocka_unit_test(a_key_left_behind_is_noticed),
	};

	if (!crypto_init() || getcontext(&run.start) != 0)
		return 1;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
