#include "crypto/vector/poly1305.h"

#include "base/bytes.h"
#include "base/compiler.h"

/* With fewer blocks or fewer texts than these, scalar code is faster than a kernel. */
#define KERNEL_BLOCKS_MIN 12
#define KERNEL_TEXTS_MIN 3

struct number {
	uint64_t w0, w1, w2;
};

/* In C a carry takes a comparison, which a compiler is free to make a branch. So add() is assembly,
 * and so is multiply_add(), which is *high:*low += a * b. */
#ifdef __aarch64__
static inline struct number add(struct number n, uint64_t w0, uint64_t w1, uint64_t w2)
{
	__asm__("adds %0, %0, %x3\n"
		"adcs %1, %1, %x4\n"
		"adc %2, %2, %x5"
		: "+&r"(n.w0), "+&r"(n.w1), "+&r"(n.w2)
		: "rZ"(w0), "rZ"(w1), "rZ"(w2)
		: "cc");
	return n;
}

static inline void multiply_add(uint64_t *low, uint64_t *high, uint64_t a, uint64_t b)
{
	const __uint128_t product = (__uint128_t)a * b;

	__asm__("adds %0, %0, %2\n"
		"adc %1, %1, %3"
		: "+&r"(*low), "+&r"(*high)
		: "r"((uint64_t)product), "r"((uint64_t)(product >> 64))
		: "cc");
}
#else
static inline struct number add(struct number n, uint64_t w0, uint64_t w1, uint64_t w2)
{
	__asm__("add %3, %0\n"
		"adc %4, %1\n"
		"adc %5, %2"
		: "+&r"(n.w0), "+&r"(n.w1), "+&r"(n.w2)
		: "re"(w0), "re"(w1), "re"(w2)
		: "cc");
	return n;
}

static inline void multiply_add(uint64_t *low, uint64_t *high, uint64_t a, uint64_t b)
{
	__asm__("mul %3\n"
		"add %%rax, %0\n"
		"adc %%rdx, %1"
		: "+&r"(*low), "+&r"(*high), "+&a"(a)
		: "r"(b)
		: "rdx", "cc");
}
#endif

/* h = (h + block + 2^128) * r modulo p = 2^130 - 5, for each block. */
static void absorb(struct poly1305_sum *sum, const uint8_t *text, size_t blocks)
{
	/* Clamping makes r1 a multiple of 4, so r1 * 2^128 = r1 / 4 * 2^130 = r1 / 4 * 5. It also
	 * keeps r0 and r1 below 2^60, so that with h.w2 at most 6 nothing below overflows. */
	const uint64_t r0 = sum->r[0], r1 = sum->r[1], r1_wrapped = (r1 >> 2) * 5;
	struct number h = {sum->h[0], sum->h[1], sum->h[2]};

	for (; blocks > 0; blocks--, text += POLY1305_BLOCK_LEN) {
		h = add(h, load_le64(text), load_le64(text + 8), 1);

		__uint128_t low = (__uint128_t)h.w0 * r0;
		struct number d = {(uint64_t)low, h.w2 * r1_wrapped, h.w2 * r0};
		uint64_t over = (uint64_t)(low >> 64);

		multiply_add(&d.w1, &d.w2, h.w0, r1);
		multiply_add(&d.w1, &d.w2, h.w1, r0);
		multiply_add(&d.w0, &over, h.w1, r1_wrapped);
		h = add((struct number){d.w0, d.w1, d.w2 & 3}, (d.w2 >> 2) * 5, over, 0);
	}
	sum->h[0] = h.w0;
	sum->h[1] = h.w1;
	sum->h[2] = h.w2;
}

static void start(struct poly1305_job *job)
{
	job->sum = (struct poly1305_sum){
		.r = {load_le64(job->key) & 0x0ffffffc0fffffff,
		      load_le64(job->key + 8) & 0x0ffffffc0ffffffc},
		.next = job->text,
		.blocks = job->len / POLY1305_BLOCK_LEN,
	};
}

/* tag = (h modulo p) + s, modulo 2^128. */
static void write_tag(uint8_t *tag, const struct poly1305_sum *sum, const uint8_t *s)
{
	struct number h = {sum->h[0], sum->h[1], sum->h[2]};

	/* h < 2p, and h >= p just when h + 5 reaches 2^130. Modulo 2^128, h - p is h + 5. */
	h = add(h, (add(h, 5, 0, 0).w2 >> 2) * 5, 0, 0);
	h = add(h, load_le64(s), load_le64(s + 8), 0);
	store_le64(tag, h.w0);
	store_le64(tag + 8, h.w1);
}

static void finish(struct poly1305_job *job)
{
	uint8_t last[2 * POLY1305_BLOCK_LEN] = {0};
	size_t rest = job->len % POLY1305_BLOCK_LEN;

	absorb(&job->sum, job->sum.next, job->sum.blocks);
	store_le64(&last[POLY1305_BLOCK_LEN + 8], job->len);
	if (rest > 0) {
		memcpy(last, job->text + job->len - rest, rest);
		absorb(&job->sum, last, 2);
	} else {
		absorb(&job->sum, &last[POLY1305_BLOCK_LEN], 1);
	}
	write_tag(job->tag, &job->sum, job->key + 16);
}

/* Runs the kernel to the end of the shortest text, and frees the lanes of those that are nearly
 * done. Returns how many are still in use. */
static size_t run_lanes(const struct poly1305_kernel *kernel, struct poly1305_sum *lanes[],
			size_t used)
{
	size_t blocks = SIZE_MAX, kept = 0;

	for (size_t i = 0; i < kernel->lanes; i++) {
		if (i >= used)
			lanes[i] = lanes[0];
		blocks = MIN(blocks, lanes[i]->blocks);
	}
	kernel->absorb(lanes, blocks);
	for (size_t i = 0; i < used; i++) {
		lanes[i]->next += blocks * POLY1305_BLOCK_LEN;
		lanes[i]->blocks -= blocks;
		if (lanes[i]->blocks >= KERNEL_BLOCKS_MIN)
			lanes[kept++] = lanes[i];
	}
	return kept;
}

void poly1305_batch(const struct poly1305_kernel *kernel, struct poly1305_job *jobs, size_t count)
{
	struct poly1305_sum *lanes[POLY1305_LANES_MAX];
	size_t used = 0;

	for (struct poly1305_job *job = jobs; job < jobs + count; job++) {
		start(job);
		if (!kernel || job->sum.blocks < KERNEL_BLOCKS_MIN)
			continue;
		lanes[used++] = &job->sum;
		if (used == kernel->lanes)
			used = run_lanes(kernel, lanes, used);
	}
	while (used >= KERNEL_TEXTS_MIN)
		used = run_lanes(kernel, lanes, used);
	for (struct poly1305_job *job = jobs; job < jobs + count; job++)
		finish(job);
}

void poly1305_one(uint8_t tag[POLY1305_BLOCK_LEN], const uint8_t key[POLY1305_KEY_LEN],
		  const uint8_t *text, size_t len)
{
	struct poly1305_job job = {.text = text, .len = len, .tag = tag};

	memcpy(job.key, key, sizeof(job.key));
	start(&job);
	finish(&job);
}
