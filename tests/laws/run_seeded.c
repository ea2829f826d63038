/* Runs each law as a cmocka test. An argument, such as 'T4_*', picks among them. */
#include "base/compiler.h"
#include "crypto/init.h"
#include "tests/laws/law.h"
#include "tests/support/seeded.h"
#include "tests/support/test.h"

#include <assert.h>
#include <stdlib.h>

#define LAWS_MAX 256

static uint64_t seed;
static struct seeded seeded;
static unsigned run;

void law_draw(void *out, size_t len)
{
	rng_fill(&seeded.rng, out, len);
}

void law_fail(const char *check, const char *file, int line)
{
	fail_msg("%s:%d: run %u: %s", file, line, run, check);
	abort();
}

static void run_law(void **state)
{
	const struct law *law = *state;

	for (run = 0; run < law->runs; run++) {
		seeded_init(&seeded, seed << 32 | run);
		law->harness();
	}
}

int main(int argc, char **argv)
{
	static struct CMUnitTest tests[LAWS_MAX];
	size_t count = 0;

	if (!crypto_init())
		return EXIT_FAILURE;
	seed = seeded_run_seed();
	for (struct law *law = law_first; law; law = law->next) {
		assert(count < ARRAY_LEN(tests));
		tests[count++] = (struct CMUnitTest){law->name, run_law, NULL, NULL, law};
	}
	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return _cmocka_run_group_tests("laws", tests, count, NULL, NULL) != 0;
}
