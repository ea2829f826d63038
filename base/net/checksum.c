#include "base/net/checksum.h"

#include <endian.h>
#include <string.h>

/* The compiler turns these vectors into whatever the processor has. On x86-64 it makes a copy of
 * each loop for AVX2 too. musl's loader could not choose between them, so each call does. */
typedef uint32_t words __attribute__((vector_size(32)));
#ifdef __x86_64__
#define WIDE __attribute__((target("avx2")))
#define HAS_WIDE __builtin_cpu_supports("avx2")
#else
#define WIDE
#define HAS_WIDE 0
#endif

/* Copies too, unless @out is NULL. */
static inline __attribute__((always_inline)) uint64_t add_up(uint8_t *out, const uint8_t *in,
							     size_t len)
{
	/* Each lane adds at most 2 * 2048 values of 16 bits, so it cannot overflow. */
	words lanes = {0};
	uint64_t sum = 0;
	size_t at = 0;

	for (words w; at + sizeof(w) <= len; at += sizeof(w)) {
		memcpy(&w, in + at, sizeof(w));
		if (out)
			memcpy(out + at, &w, sizeof(w));
		lanes += (w & 0xffff) + (w >> 16);
	}
	for (size_t i = 0; i < sizeof(lanes) / sizeof(lanes[0]); i++)
		sum += lanes[i];
	for (uint32_t w; at + sizeof(w) <= len; at += sizeof(w)) {
		memcpy(&w, in + at, sizeof(w));
		if (out)
			memcpy(out + at, &w, sizeof(w));
		sum += w;
	}
	for (; at < len; at++) {
		if (out)
			out[at] = in[at];
		sum += htobe16((uint16_t)(at % 2 ? in[at] : in[at] << 8));
	}
	return sum;
}

WIDE static uint64_t sum_wide(const uint8_t *in, size_t len)
{
	return add_up(NULL, in, len);
}

WIDE __attribute__((nonnull)) static uint64_t copy_wide(uint8_t *out, const uint8_t *in, size_t len)
{
	return add_up(out, in, len);
}

uint64_t checksum_sum(const void *in, size_t len)
{
	return HAS_WIDE ? sum_wide(in, len) : add_up(NULL, in, len);
}

uint64_t checksum_copy(void *out, const void *in, size_t len)
{
	return HAS_WIDE ? copy_wide(out, in, len) : add_up(out, in, len);
}

uint64_t checksum_pseudo(const uint8_t *ip, uint8_t protocol, size_t len)
{
	uint64_t addresses = ip[0] >> 4 == 4 ? add_up(NULL, ip + 12, 8) : add_up(NULL, ip + 8, 32);

	return addresses + htobe16(protocol) + htobe16((uint16_t)len);
}

void checksum_store(uint8_t field[2], uint64_t sum)
{
	uint16_t checksum = (uint16_t)~checksum_fold(sum);

	memcpy(field, &checksum, sizeof(checksum));
}

void checksum_ipv4_header(uint8_t *header)
{
	memset(&header[10], 0, 2);
	checksum_store(&header[10], add_up(NULL, header, (header[0] & 0xfU) * 4));
}
