/* Runs the law that $WGD_LAW names under libFuzzer. Without it, lists this program's laws. */
#include "crypto/init.h"
#include "tests/laws/draws.h"
#include "tests/laws/law.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *input, size_t len);

static const struct law *chosen;

void law_fail(const char *check, const char *file, int line)
{
	fprintf(stderr, "%s:%d: %s is broken: %s\n", file, line, chosen->name, check);
	abort();
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer sets the signature. */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	const char *name = getenv("WGD_LAW");

	(void)argc;
	for (const struct law *law = law_first; law; law = law->next) {
		if (!name)
			puts(law->name);
		else if (strcmp(law->name, name) == 0)
			chosen = law;
	}
	if (!name)
		exit(EXIT_SUCCESS);
	if (!chosen) {
		fprintf(stderr, "%s has no law %s\n", (*argv)[0], name);
		exit(2);
	}
	if (!crypto_init())
		exit(EXIT_FAILURE);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t len)
{
	if (len <= DRAWS_INPUT_MAX) {
		draws_begin(input, len, 0);
		chosen->harness();
	}
	return 0;
}
