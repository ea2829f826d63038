/* The vector checksum. */
#include "base/net/checksum.h"

#include "tests/laws/law.h"
#include "tests/laws/tun/model.h"

#include <stdlib.h>
#include <string.h>

static bool folds_to(uint64_t sum, size_t expected)
{
	const uint16_t folded = checksum_fold(sum);

	return sum < 1ULL << 48 && model_get16((const uint8_t *)&folded) == expected;
}

/* The data ends where its allocation does, and begins at any alignment. */
static void check_length(size_t len)
{
	const size_t in_skew = law_below(32), out_skew = law_below(32);
	uint8_t *in = malloc(1 + in_skew + len), *out = calloc(1, 1 + out_skew + len);

	LAW_CHECK(in && out);

	uint8_t *from = in + 1 + in_skew, *to = out + 1 + out_skew;

	if (law_below(4))
		law_draw(from, len);
	else /* No carry at all, or every carry that there can be. */
		memset(from, law_below(4) ? 0xff : 0, len);

	const size_t expected = model_sum(0, from, len);

	LAW_CHECK(folds_to(checksum_sum(from, len), expected));
	LAW_CHECK(folds_to(checksum_copy(to, from, len), expected));
	LAW_CHECK(memcmp(to, from, len) == 0 && to[-1] == 0);
	free(in);
	free(out);
}

LAW(O3, a_checksum_is_the_naive_one, 4)
{
	for (size_t len = 0; len <= 2100; len++)
		check_length(len);
	for (int i = 0; i < 16; i++)
		check_length(law_bool() ? IP_MAX_LEN - law_below(33) : law_below(IP_MAX_LEN));
}

LAW(O3, folding_loses_no_carry, 20000)
{
	uint64_t sum = 0;

	for (int i = 0; i < 4; i++)
		sum = sum << 16 | (law_bool() ? (0xfffe + law_below(4)) % 65536 : law_below(65536));
	LAW_CHECK(checksum_fold(sum) == (sum ? (sum - 1) % 0xffff + 1 : 0));
}
