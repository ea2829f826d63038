#include "crypto/kem/kyber_poly.h"

#include "crypto/keccak.h"

#include <assert.h>

#define INVERSE_OF_128 3303
#define ETA_MAX 3

/* 17 to the power of the index with its seven bits reversed. */
static const uint16_t zetas[KYBER_N / 2] = {
	1,    1729, 2580, 3289, 2642, 630,  1897, 848,	1062, 1919, 193,  797,	2786, 3260, 569,
	1746, 296,  2447, 1339, 1476, 3046, 56,	  2240, 1333, 1426, 2094, 535,	2882, 2393, 2879,
	1974, 821,  289,  331,	3253, 1756, 1197, 2304, 2277, 2055, 650,  1977, 2513, 632,  2865,
	33,   1320, 1915, 2319, 1435, 807,  452,  1438, 2868, 1534, 2402, 2647, 2617, 1481, 648,
	2474, 3110, 1227, 910,	17,   2761, 583,  2649, 1637, 723,  2288, 1100, 1409, 2662, 3281,
	233,  756,  2156, 3015, 3050, 1703, 1651, 2789, 1789, 1847, 952,  1461, 2687, 939,  2308,
	2437, 2388, 733,  2337, 268,  641,  1584, 2298, 2037, 3220, 375,  2549, 2090, 1645, 1063,
	319,  2773, 757,  2099, 561,  2466, 2594, 2804, 1092, 403,  1026, 1143, 2150, 2775, 886,
	1722, 1212, 1874, 1029, 2110, 2935, 885,  2154,
};

/* floor(@n / q) for @n below 2^25, by multiplying with 2^36 / q rounded up. A division instruction
 * takes a time that depends on its operands. */
static uint32_t quotient(uint32_t n)
{
	return (uint32_t)((uint64_t)n * 20642679 >> 36);
}

/* Its argument is at most two products of coefficients and one more coefficient. */
static uint16_t reduce(uint32_t n)
{
	static_assert(2 * KYBER_Q * KYBER_Q + KYBER_Q < 1 << 25, "the range of quotient()");
	return (uint16_t)(n - quotient(n) * KYBER_Q);
}

static uint16_t minus(uint32_t a, uint32_t b)
{
	return reduce(a + KYBER_Q - b);
}

void kyber_poly_add(struct kyber_poly *f, const struct kyber_poly *g)
{
	for (size_t i = 0; i < KYBER_N; i++)
		f->at[i] = reduce((uint32_t)f->at[i] + g->at[i]);
}

void kyber_poly_subtract(struct kyber_poly *f, const struct kyber_poly *g)
{
	for (size_t i = 0; i < KYBER_N; i++)
		f->at[i] = minus(f->at[i], g->at[i]);
}

void kyber_poly_ntt(struct kyber_poly *f)
{
	const uint16_t *zeta = &zetas[1];

	for (size_t len = KYBER_N / 2; len >= 2; len >>= 1) {
		for (uint16_t *low = f->at; low < f->at + KYBER_N; low += 2 * len, zeta++) {
			for (size_t i = 0; i < len; i++) {
				uint32_t product = reduce((uint32_t)*zeta * low[i + len]);

				low[i + len] = minus(low[i], product);
				low[i] = reduce(low[i] + product);
			}
		}
	}
}

void kyber_poly_inverse_ntt(struct kyber_poly *f)
{
	const uint16_t *zeta = &zetas[KYBER_N / 2 - 1];

	for (size_t len = 2; len <= KYBER_N / 2; len <<= 1) {
		for (uint16_t *low = f->at; low < f->at + KYBER_N; low += 2 * len, zeta--) {
			for (size_t i = 0; i < len; i++) {
				uint32_t a = low[i], b = low[i + len];

				low[i] = reduce(a + b);
				low[i + len] = reduce(*zeta * (b + KYBER_Q - a));
			}
		}
	}
	for (size_t i = 0; i < KYBER_N; i++)
		f->at[i] = reduce((uint32_t)f->at[i] * INVERSE_OF_128);
}

void kyber_poly_add_product(struct kyber_poly *sum, const struct kyber_poly *f,
			    const struct kyber_poly *g)
{
	for (size_t i = 0; i < KYBER_N; i += 2) {
		/* This pair is a residue modulo X^2 - root. Roots come as +zeta, then -zeta. */
		uint32_t zeta = zetas[KYBER_N / 4 + (i >> 2)];
		uint32_t root = i & 2 ? KYBER_Q - zeta : zeta;
		uint32_t f0 = f->at[i], f1 = f->at[i + 1], g0 = g->at[i], g1 = g->at[i + 1];

		sum->at[i] = reduce(sum->at[i] + f0 * g0 + root * reduce(f1 * g1));
		sum->at[i + 1] = reduce(sum->at[i + 1] + f0 * g1 + f1 * g0);
	}
}

/* Cuts bytes into 256 numbers of @bits each, least significant bit first. */
static void split(struct kyber_poly *f, const uint8_t *in, unsigned bits)
{
	uint32_t window = 0;
	unsigned held = 0;

	for (size_t i = 0; i < KYBER_N; i++) {
		for (; held < bits; held += 8)
			window |= (uint32_t)*in++ << held;
		f->at[i] = (uint16_t)(window & ((1U << bits) - 1));
		window >>= bits;
		held -= bits;
	}
}

void kyber_poly_encode(uint8_t *out, const struct kyber_poly *f, unsigned bits)
{
	uint32_t window = 0;
	unsigned held = 0;

	for (size_t i = 0; i < KYBER_N; i++) {
		uint32_t value = f->at[i];

		if (bits < KYBER_EXACT_BITS)
			value = quotient((value << bits) + KYBER_Q / 2) & ((1U << bits) - 1);
		window |= value << held;
		for (held += bits; held >= 8; held -= 8, window >>= 8)
			*out++ = (uint8_t)window;
	}
}

void kyber_poly_decode(struct kyber_poly *f, const uint8_t *in, unsigned bits)
{
	split(f, in, bits);
	for (size_t i = 0; i < KYBER_N; i++) {
		uint32_t value = kyber_opaque(f->at[i]); /* It may be one bit of the message. */

		if (bits < KYBER_EXACT_BITS)
			value = (value * KYBER_Q + (1U << (bits - 1))) >> bits;
		f->at[i] = reduce(value);
	}
}

void kyber_poly_uniform(struct kyber_poly *f, const uint8_t rho[KEY_LEN], uint8_t first,
			uint8_t second)
{
	const uint8_t position[] = {first, second};
	struct keccak stream;
	size_t count = 0;

	keccak_init(&stream, SHAKE128);
	keccak_absorb(&stream, rho, KEY_LEN);
	keccak_absorb(&stream, position, sizeof(position));
	while (count < KYBER_N) {
		uint8_t b[3];

		keccak_squeeze(&stream, b, sizeof(b));
		const int candidates[] = {b[0] | (b[1] & 15) << 8, b[1] >> 4 | b[2] << 4};

		for (size_t i = 0; i < ARRAY_LEN(candidates); i++)
			if (candidates[i] < KYBER_Q && count < KYBER_N)
				f->at[count++] = (uint16_t)candidates[i];
	}
}

void kyber_poly_noise(struct kyber_poly *f, unsigned eta, const uint8_t seed[KEY_LEN],
		      uint8_t nonce)
{
	uint8_t bytes[KYBER_POLY_LEN(2 * ETA_MAX)];

	assert(eta <= ETA_MAX);
	keccak(SHAKE256, bytes, KYBER_POLY_LEN(2 * eta), seed, KEY_LEN, &nonce, 1);
	split(f, bytes, 2 * eta);
	secret_wipe(bytes, sizeof(bytes));
	for (size_t i = 0; i < KYBER_N; i++) {
		uint32_t coins = f->at[i], up = 0, down = 0;

		for (unsigned bit = 0; bit < eta; bit++) {
			up += coins >> bit & 1;
			down += coins >> (eta + bit) & 1;
		}
		f->at[i] = minus(up, down);
	}
}
