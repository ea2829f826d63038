#include "crypto/kem/kyber_poly.h"

#include "base/bytes.h"
#include "crypto/keccak.h"

#include <assert.h>
#include <string.h>

#define INVERSE_OF_128 3303
#define ETA_MAX 3

/* The transforms see a polynomial as a square, and work on whole rows. Compilers turn that into the
 * vector instructions of any processor. */
#define ROW_LEN 16

/* A constant to multiply by, with its quotient by q as a 16-bit fraction (Shoup's method). */
struct factor {
	uint16_t value, fraction;
};
#define F(value)                                 \
	{                                        \
		value, ((value) << 16) / KYBER_Q \
	}

/* A factor for each place of a row. */
struct factors {
	uint16_t value[ROW_LEN], fraction[ROW_LEN];
};

/* 17 to the power of the index with its seven bits reversed. */
static const struct factor zetas[KYBER_N / 2] = {
	F(1),	 F(1729), F(2580), F(3289), F(2642), F(630),  F(1897), F(848),	F(1062), F(1919),
	F(193),	 F(797),  F(2786), F(3260), F(569),  F(1746), F(296),  F(2447), F(1339), F(1476),
	F(3046), F(56),	  F(2240), F(1333), F(1426), F(2094), F(535),  F(2882), F(2393), F(2879),
	F(1974), F(821),  F(289),  F(331),  F(3253), F(1756), F(1197), F(2304), F(2277), F(2055),
	F(650),	 F(1977), F(2513), F(632),  F(2865), F(33),   F(1320), F(1915), F(2319), F(1435),
	F(807),	 F(452),  F(1438), F(2868), F(1534), F(2402), F(2647), F(2617), F(1481), F(648),
	F(2474), F(3110), F(1227), F(910),  F(17),   F(2761), F(583),  F(2649), F(1637), F(723),
	F(2288), F(1100), F(1409), F(2662), F(3281), F(233),  F(756),  F(2156), F(3015), F(3050),
	F(1703), F(1651), F(2789), F(1789), F(1847), F(952),  F(1461), F(2687), F(939),	 F(2308),
	F(2437), F(2388), F(733),  F(2337), F(268),  F(641),  F(1584), F(2298), F(2037), F(3220),
	F(375),	 F(2549), F(2090), F(1645), F(1063), F(319),  F(2773), F(757),	F(2099), F(561),
	F(2466), F(2594), F(2804), F(1092), F(403),  F(1026), F(1143), F(2150), F(2775), F(886),
	F(1722), F(1212), F(1874), F(1029), F(2110), F(2935), F(885),  F(2154),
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

/* Takes @limit off @a if it can. @a is below twice that. */
static uint16_t trim(uint16_t a, uint16_t limit)
{
	const uint16_t less = (uint16_t)(a - limit);

	return (uint16_t)(less + (limit & (uint16_t)((int16_t)less >> 15)));
}

static uint16_t minus(uint16_t a, uint16_t b)
{
	return trim((uint16_t)(a + KYBER_Q - b), KYBER_Q);
}

/* Below 2q, for any @a. */
static uint16_t times(uint16_t a, uint16_t value, uint16_t fraction)
{
	const uint16_t estimate = (uint16_t)((uint32_t)a * fraction >> 16);

	return (uint16_t)((uint32_t)a * value - (uint32_t)estimate * KYBER_Q);
}

void kyber_poly_add(struct kyber_poly *restrict f, const struct kyber_poly *restrict g)
{
	for (size_t i = 0; i < KYBER_N; i++)
		f->at[i] = trim((uint16_t)(f->at[i] + g->at[i]), KYBER_Q);
}

void kyber_poly_subtract(struct kyber_poly *restrict f, const struct kyber_poly *restrict g)
{
	for (size_t i = 0; i < KYBER_N; i++)
		f->at[i] = minus(f->at[i], g->at[i]);
}

static void scale(struct kyber_poly *f, struct factor by)
{
	for (size_t i = 0; i < KYBER_N; i++)
		f->at[i] = trim(times(f->at[i], by.value, by.fraction), KYBER_Q);
}

static void transpose(struct kyber_poly *f)
{
	for (size_t row = 1; row < ROW_LEN; row++) {
		for (size_t column = 0; column < row; column++) {
			const uint16_t held = f->at[row * ROW_LEN + column];

			f->at[row * ROW_LEN + column] = f->at[column * ROW_LEN + row];
			f->at[column * ROW_LEN + row] = held;
		}
	}
}

/* Each layer adds at most 2q, so seven fit into 16 bits. */
static void butterflies(uint16_t *restrict low, uint16_t *restrict high,
			const struct factors *restrict z)
{
	for (size_t i = 0; i < ROW_LEN; i++) {
		const uint16_t product = times(high[i], z->value[i], z->fraction[i]);

		high[i] = (uint16_t)(low[i] + 2 * KYBER_Q - product);
		low[i] = (uint16_t)(low[i] + product);
	}
}

/* Everything stays below 2q. */
static void inverse_butterflies(uint16_t *restrict low, uint16_t *restrict high,
				const struct factors *restrict z)
{
	for (size_t i = 0; i < ROW_LEN; i++) {
		const uint16_t a = low[i], b = high[i];

		low[i] = trim((uint16_t)(a + b), 2 * KYBER_Q);
		high[i] = times((uint16_t)(b + 2 * KYBER_Q - a), z->value[i], z->fraction[i]);
	}
}

/* The layer of FIPS 203's algorithm 9 or 10 that has @groups groups. From ROW_LEN of them on, the
 * square must be transposed: then each place of a row belongs to a group of its own. */
static void run_layer(struct kyber_poly *f, size_t groups, bool inverse)
{
	const size_t stride = groups / ROW_LEN, blocks = stride ? stride : groups;
	struct factors z;

	for (size_t block = 0, len = KYBER_N / 2 >> __builtin_ctzl(blocks); block < blocks;
	     block++) {
		uint16_t *low = &f->at[2 * block * len];

		for (size_t i = 0; i < ROW_LEN; i++) {
			const size_t group = block + i * stride;
			const struct factor zeta =
				zetas[inverse ? 2 * groups - 1 - group : groups + group];

			z.value[i] = zeta.value;
			z.fraction[i] = zeta.fraction;
		}
		for (size_t at = 0; at < len; at += ROW_LEN)
			(inverse ? inverse_butterflies : butterflies)(&low[at], &low[at + len], &z);
	}
}

void kyber_poly_ntt(struct kyber_poly *f)
{
	for (size_t groups = 1; groups < KYBER_N / 2; groups <<= 1) {
		if (groups == ROW_LEN)
			transpose(f);
		run_layer(f, groups, false);
	}
	transpose(f);
	scale(f, (struct factor)F(1));
}

void kyber_poly_inverse_ntt(struct kyber_poly *f)
{
	transpose(f);
	for (size_t groups = KYBER_N / 4; groups; groups >>= 1) {
		run_layer(f, groups, true);
		if (groups == ROW_LEN)
			transpose(f);
	}
	scale(f, (struct factor)F(INVERSE_OF_128));
}

void kyber_poly_add_product(struct kyber_poly *sum, const struct kyber_poly *f,
			    const struct kyber_poly *g)
{
	for (size_t i = 0; i < KYBER_N; i += 2) {
		/* This pair is a residue modulo X^2 - root. Roots come as +zeta, then -zeta. */
		uint32_t zeta = zetas[KYBER_N / 4 + (i >> 2)].value;
		uint32_t root = i & 2 ? KYBER_Q - zeta : zeta;
		uint32_t f0 = f->at[i], f1 = f->at[i + 1], g0 = g->at[i], g1 = g->at[i + 1];

		sum->at[i] = reduce(sum->at[i] + f0 * g0 + root * reduce(f1 * g1));
		sum->at[i + 1] = reduce(sum->at[i + 1] + f0 * g1 + f1 * g0);
	}
}

/* Cuts bytes into 256 numbers of @bits each, least significant bit first. */
static void split(struct kyber_poly *f, const uint8_t *in, unsigned bits)
{
	uint64_t window = 0;
	unsigned held = 0;

	for (size_t i = 0; i < KYBER_N; i++) {
		if (held < bits) {
			window |= (uint64_t)load_le32(in) << held;
			in += sizeof(uint32_t);
			held += 32;
		}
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
	uint16_t taken[KYBER_N + 112]; /* The last block may give too many. */
	struct keccak stream;
	size_t count = 0;

	keccak_init(&stream, SHAKE128);
	keccak_absorb(&stream, rho, KEY_LEN);
	keccak_absorb(&stream, position, sizeof(position));
	while (count < KYBER_N) {
		uint8_t block[168];

		keccak_squeeze(&stream, block, sizeof(block));
		for (const uint8_t *b = block; b < block + sizeof(block); b += 3) {
			taken[count] = (uint16_t)(b[0] | (b[1] & 15) << 8);
			count += taken[count] < KYBER_Q;
			taken[count] = (uint16_t)(b[1] >> 4 | b[2] << 4);
			count += taken[count] < KYBER_Q;
		}
	}
	memcpy(f->at, taken, sizeof(f->at));
}

static uint16_t count_ones(uint16_t three_bits)
{
	return (uint16_t)(three_bits - (three_bits >> 1) - (three_bits >> 2));
}

void kyber_poly_noise(struct kyber_poly *f, unsigned eta, const uint8_t seed[KEY_LEN],
		      uint8_t nonce)
{
	const uint16_t mask = (uint16_t)((1U << eta) - 1);
	uint8_t bytes[KYBER_POLY_LEN(2 * ETA_MAX)];

	assert(eta <= ETA_MAX);
	keccak(SHAKE256, bytes, KYBER_POLY_LEN(2 * eta), seed, KEY_LEN, &nonce, 1);
	split(f, bytes, 2 * eta);
	secret_wipe(bytes, sizeof(bytes));
	for (size_t i = 0; i < KYBER_N; i++) {
		const uint16_t up = (uint16_t)(f->at[i] & mask), down = (uint16_t)(f->at[i] >> eta);

		f->at[i] = minus(count_ones(up), count_ones(down));
	}
}
