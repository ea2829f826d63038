#include "crypto/keccak.h"

#include "base/bytes.h"

#include <assert.h>

#define ROUNDS 24
#define LANE_LEN sizeof(uint64_t)

/* Unrolled, every index and rotation below is a constant and the lanes stay in registers. */
#define UNROLLED _Pragma("GCC unroll 5")

static const uint64_t iota[ROUNDS] = {
	0x0000000000000001, 0x0000000000008082, 0x800000000000808a, 0x8000000080008000,
	0x000000000000808b, 0x0000000080000001, 0x8000000080008081, 0x8000000000008009,
	0x000000000000008a, 0x0000000000000088, 0x0000000080008009, 0x000000008000000a,
	0x000000008000808b, 0x800000000000008b, 0x8000000000008089, 0x8000000000008003,
	0x8000000000008002, 0x8000000000000080, 0x000000000000800a, 0x800000008000000a,
	0x8000000080008081, 0x8000000000008080, 0x0000000080000001, 0x8000000080008008,
};

/* The rotation of lane (x, y), at x + 5y. */
static const uint8_t rho[25] = {
	0,  1,	62, 28, 27, 36, 44, 6,	55, 20, 3,  10, 43,
	25, 39, 41, 45, 15, 21, 8,  18, 2,  61, 56, 14,
};

static uint64_t rotate(uint64_t lane, unsigned bits)
{
	return lane << bits | lane >> (-bits & 63);
}

/* FIPS 202, section 3.3, one output row at a time. */
__attribute__((always_inline)) static inline void
run_round(uint64_t *restrict out, const uint64_t *restrict in, uint64_t constant)
{
	uint64_t parity[5], theta[5], row[5];

	UNROLLED
	for (unsigned x = 0; x < 5; x++)
		parity[x] = in[x] ^ in[x + 5] ^ in[x + 10] ^ in[x + 15] ^ in[x + 20];
	UNROLLED
	for (unsigned x = 0; x < 5; x++)
		theta[x] = parity[(x + 4) % 5] ^ rotate(parity[(x + 1) % 5], 1);
	UNROLLED
	for (unsigned y = 0; y < 5; y++) {
		UNROLLED
		for (unsigned x = 0; x < 5; x++) {
			unsigned column = (x + 3 * y) % 5; /* Pi brings lane (column, x) here. */

			row[x] = rotate(in[column + 5 * x] ^ theta[column], rho[column + 5 * x]);
		}
		UNROLLED
		for (unsigned x = 0; x < 5; x++) /* Chi. */
			out[x + 5 * y] = row[x] ^ (~row[(x + 1) % 5] & row[(x + 2) % 5]);
	}
	out[0] ^= constant;
}

static void permute(struct keccak *state)
{
	uint64_t between[25];

	for (size_t round = 0; round < ROUNDS; round += 2) {
		run_round(between, state->lanes, iota[round]);
		run_round(state->lanes, between, iota[round + 1]);
	}
	secret_wipe(between, sizeof(between));
	state->at = 0;
}

void keccak_init(struct keccak *state, enum keccak_function function)
{
	/* A suffix is the function's domain bits and the first bit of the padding. */
	static const struct {
		uint8_t rate, suffix;
	} functions[] = {
		[SHA3_256] = {136, 0x06},
		[SHA3_512] = {72, 0x06},
		[SHAKE128] = {168, 0x1f},
		[SHAKE256] = {136, 0x1f},
	};

	*state = (struct keccak){.rate = functions[function].rate,
				 .suffix = functions[function].suffix};
}

static void add_byte(struct keccak *state, size_t at, uint8_t byte)
{
	state->lanes[at / LANE_LEN] ^= (uint64_t)byte << 8 * (at % LANE_LEN);
}

void keccak_absorb(struct keccak *state, const void *in, size_t len)
{
	const uint8_t *bytes = in;

	assert(!state->squeezing);
	while (len) {
		size_t taken = 1;

		if (state->at % LANE_LEN == 0 && len >= LANE_LEN) {
			uint64_t *lanes = &state->lanes[state->at / LANE_LEN];
			size_t count = MIN(len, state->rate - state->at) / LANE_LEN;

			for (size_t i = 0; i < count; i++)
				lanes[i] ^= load_le64(bytes + i * LANE_LEN);
			taken = count * LANE_LEN;
		} else {
			add_byte(state, state->at, *bytes);
		}
		bytes += taken;
		len -= taken;
		state->at += taken;
		if (state->at == state->rate)
			permute(state);
	}
}

void keccak_squeeze(struct keccak *state, void *out, size_t len)
{
	uint8_t *bytes = out;

	if (!state->squeezing) {
		add_byte(state, state->at, state->suffix);
		add_byte(state, state->rate - 1, 0x80);
		state->at = state->rate;
		state->squeezing = true;
	}
	for (size_t step; len; bytes += step, len -= step, state->at += step) {
		if (state->at == state->rate)
			permute(state);

		const uint64_t lane = state->lanes[state->at / LANE_LEN];

		step = len >= LANE_LEN && state->at % LANE_LEN == 0 ? LANE_LEN : 1;
		if (step == LANE_LEN)
			store_le64(bytes, lane);
		else
			*bytes = (uint8_t)(lane >> 8 * (state->at % LANE_LEN));
	}
}

void keccak(enum keccak_function function, void *out, size_t out_len, const void *first,
	    size_t first_len, const void *second, size_t second_len)
{
	WIPED(keccak) state;

	keccak_init(&state, function);
	keccak_absorb(&state, first, first_len);
	keccak_absorb(&state, second, second_len);
	keccak_squeeze(&state, out, out_len);
}
