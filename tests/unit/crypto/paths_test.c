/* The cipher uses each vector kernel that the processor has.
 *
 * The laws check whichever kernels are in use. This runs once for each kernel, with the flag of
 * /proc/cpuinfo that it needs, so that one which this machine cannot check shows as a skip. */
#include "crypto/vector/aead.h"
#include "crypto/vector/batch.h"
#include "tests/support/test.h"

#include <stdio.h>
#include <stdlib.h>

#define EXIT_SKIPPED 77

static bool processor_has(const char *flag)
{
	FILE *file = fopen("/proc/cpuinfo", "r");
	bool found = false;
	char word[64];

	if (!file)
		abort();
	while (!found && fscanf(file, "%63s", word) == 1)
		found = strcmp(word, flag) == 0;
	fclose(file);
	return found;
}

static void the_kernel_is_in_use(void **state)
{
	const struct vector_aead *best = vector_aead_find(aead_current_path());

	assert_non_null(best);
	if (strcmp(*state, "avx512ifma") == 0)
		assert_ptr_equal(best->poly1305, &poly1305_ifma);
	else if (strcmp(*state, "avx512bw") == 0)
		assert_true(best->chacha20 == chacha20_avx512);
	else
		assert_non_null(vector_aead_find(AEAD_PATH_AVX2));
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return EXIT_FAILURE;

	const struct CMUnitTest tests[] = {
		cmocka_unit_test_prestate(the_kernel_is_in_use, argv[1])};

	if (!processor_has(argv[1])) {
		printf("This processor has no %s, so that kernel is not checked.\n", argv[1]);
		return EXIT_SKIPPED;
	}
	return cmocka_run_group_tests(tests, NULL, NULL);
}
