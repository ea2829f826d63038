/* Runs each law as a cmocka test: with seeded draws, and then on each input that fuzzing has left
 * in tests/fuzz/corpus. An argument, such as 'T4_*', picks among the laws. */
#include "base/compiler.h"
#include "crypto/init.h"
#include "tests/laws/draws.h"
#include "tests/laws/law.h"
#include "tests/support/seeded.h"
#include "tests/support/test.h"

#include <assert.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#define LAWS_MAX 256

static uint64_t seed;
static char run_name[PATH_MAX];

void law_fail(const char *check, const char *file, int line)
{
	fail_msg("%s:%d: %s: %s", file, line, run_name, check);
	abort();
}

static void replay(const struct law *law, const char *path)
{
	static uint8_t input[DRAWS_INPUT_MAX];
	FILE *file = fopen(path, "rbe");

	assert_non_null(file);
	draws_begin(input, fread(input, 1, sizeof(input), file), 0);
	assert_false(ferror(file));
	fclose(file);
	snprintf(run_name, sizeof(run_name), "%s", path);
	law->harness();
}

static void replay_corpus(const struct law *law)
{
	char pattern[PATH_MAX];
	glob_t found = {0};
	int result;

	snprintf(pattern, sizeof(pattern), "%s/%s/*", LAW_CORPUS_DIR, law->name);
	result = glob(pattern, 0, NULL, &found);
	assert_true(result == 0 || result == GLOB_NOMATCH);
	for (size_t i = 0; i < found.gl_pathc; i++)
		replay(law, found.gl_pathv[i]);
	globfree(&found);
}

static void run_law(void **state)
{
	const struct law *law = *state;

	for (unsigned run = 0; run < law->runs; run++) {
		snprintf(run_name, sizeof(run_name), "run %u", run);
		draws_begin(NULL, 0, seed << 32 | run);
		law->harness();
	}
	replay_corpus(law);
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
