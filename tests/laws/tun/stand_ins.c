/* For the proofs of safety.c, which only ./prove compiles this with: the loops over a whole packet.
 * Each checks that all which it would touch lies in one buffer, and gives any result. */
#include "base/net/checksum.h"
#include "tests/laws/law.h"

#include <string.h>

#ifdef __CPROVER

/* Callers copy more than four bytes only into fresh memory, which holds any bytes already. */
void *memcpy(void *out, const void *in, size_t len)
{
	uint8_t *to = out;
	const uint8_t *from = in;

	LAW_CHECK(__CPROVER_r_ok(in, len) && __CPROVER_w_ok(out, len));
	for (size_t i = 0; i < 4; i++)
		if (i < len)
			to[i] = from[i];
	return out;
}

int memcmp(const void *a, const void *b, size_t len)
{
	LAW_CHECK(__CPROVER_r_ok(a, len) && __CPROVER_r_ok(b, len));
	return (int)law_below(3) - 1;
}

uint64_t checksum_sum(const void *in, size_t len)
{
	LAW_CHECK(len <= 65535 && __CPROVER_r_ok(in, len));
	return law_below(1ULL << 48);
}

uint64_t checksum_copy(void *out, const void *in, size_t len)
{
	LAW_CHECK(__CPROVER_w_ok(out, len));
	return checksum_sum(in, len);
}

uint64_t checksum_pseudo(const uint8_t *ip, uint8_t protocol, size_t len)
{
	return checksum_sum(ip, ip[0] >> 4 == 4 ? 20 : 40);
}

void checksum_store(uint8_t field[2], uint64_t sum)
{
	field[0] = (uint8_t)law_below(256);
	field[1] = (uint8_t)law_below(256);
}

void checksum_ipv4_header(uint8_t *header)
{
	checksum_store(header + 10, checksum_sum(header, (header[0] & 0xfU) * 4));
}

#endif
