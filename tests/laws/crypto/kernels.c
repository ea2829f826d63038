/* Law C1 for the vector kernels, with keys and sums that the AEAD would meet only by chance. */
#include "base/bytes.h"
#include "crypto/vector/aead.h"
#include "tests/laws/crypto/ifma_model.h"
#include "tests/laws/law.h"

#include <sodium.h>

#define TEXTS_MAX 12
#define TEXT_LEN_MAX 640
#define BLOCK POLY1305_BLOCK_LEN

struct text {
	uint8_t bytes[TEXT_LEN_MAX + 2 * BLOCK]; /* With room for the model's last blocks. */
	uint8_t tag[BLOCK];
};

LAW(C1, chacha20_equals_libsodium_however_the_text_is_split, 500)
{
	uint8_t plain[4096], expected[sizeof(plain)], text[sizeof(plain)];
	uint8_t nonce[AEAD_NONCE_LEN] = {0};
	struct chacha20_span spans[32];
	struct sym_key key;
	uint64_t counter = law_u64();
	uint32_t len = (uint32_t)law_below(sizeof(plain)), done = 0;
	size_t count = 0;

	law_draw(&key, sizeof(key));
	law_draw(plain, sizeof(plain));
	store_le64(&nonce[4], counter);
	memcpy(expected, plain, sizeof(plain));
	crypto_stream_chacha20_ietf_xor(expected, plain, len, nonce, key.bytes);
	while (done < len) {
		uint32_t piece = CHACHA20_BLOCK_LEN * (uint32_t)law_below(20);

		if (piece > len - done || count == ARRAY_LEN(spans) - 1)
			piece = len - done;
		spans[count++] = (struct chacha20_span){&key, counter, &text[done], piece,
							done / CHACHA20_BLOCK_LEN};
		done += piece;
	}
	for (enum aead_path path = 0; path < AEAD_PATH_COUNT; path++) {
		const struct vector_aead *aead = vector_aead_find(path);

		if (!aead)
			continue;
		memcpy(text, plain, sizeof(plain));
		aead->chacha20(spans, count);
		LAW_CHECK(memcmp(text, expected, sizeof(text)) == 0);
	}
}

static void model_tag(uint8_t tag[BLOCK], struct text *text, const struct poly1305_job *job)
{
	size_t padded = (job->len + BLOCK - 1) / BLOCK * BLOCK;

	memset(&text->bytes[job->len], 0, padded + BLOCK - job->len);
	store_le64(&text->bytes[padded + 8], job->len);
	crypto_onetimeauth_poly1305(tag, text->bytes, padded + BLOCK, job->key);
}

static void check_kernel(const struct poly1305_kernel *kernel, struct poly1305_job *jobs,
			 struct text *texts, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		jobs[i].text = texts[i].bytes;
		jobs[i].tag = memset(texts[i].tag, 0xa5, BLOCK);
	}
	poly1305_batch(kernel, jobs, count);
	for (size_t i = 0; i < count; i++) {
		uint8_t expected[BLOCK];

		model_tag(expected, &texts[i], &jobs[i]);
		LAW_CHECK(memcmp(texts[i].tag, expected, BLOCK) == 0);
	}
}

static void check_tags(struct poly1305_job *jobs, struct text *texts, size_t count)
{
	for (enum aead_path path = 0; path < AEAD_PATH_COUNT; path++) {
		const struct vector_aead *aead = vector_aead_find(path);

		if (aead)
			check_kernel(aead->poly1305, jobs, texts, count);
	}
#ifdef __x86_64__
	if (vector_aead_find(AEAD_PATH_AVX2))
		check_kernel(&poly1305_ifma_model, jobs, texts, count);
#endif
}

/* A block at or near 0, 2^128 or a power of two, where carries run far; or any block. */
static void draw_edge(uint8_t block[BLOCK])
{
	uint64_t kind = law_below(16);

	memset(block, kind & 1 ? 0xff : 0, BLOCK);
	if (kind >= 14)
		law_draw(block, BLOCK);
	else if (kind >= 11)
		block[law_below(BLOCK)] ^= (uint8_t)(1 << law_below(8));
	else if (kind >= 6)
		block[0] ^= (uint8_t)law_below(8);
}

LAW(C1, poly1305_equals_libsodium_where_carries_run_far, 3000)
{
	struct poly1305_job jobs[TEXTS_MAX];
	struct text texts[TEXTS_MAX];
	size_t count = 1 + law_below(TEXTS_MAX);

	for (size_t i = 0; i < count; i++) {
		draw_edge(jobs[i].key);
		draw_edge(jobs[i].key + BLOCK);
		jobs[i].len = law_below(TEXT_LEN_MAX + 1);
		for (size_t at = 0; at < jobs[i].len; at += BLOCK)
			draw_edge(&texts[i].bytes[at]);
	}
	check_tags(jobs, texts, count);
}

/* With r = 1 the sum is that of the blocks, each plus 2^128. One block is chosen to bring it to
 * within 16 of a multiple of 2^128, which for one length in four is a multiple of 2^130. */
LAW(C1, poly1305_equals_libsodium_on_both_sides_of_the_modulus, 1000)
{
	struct poly1305_job jobs[TEXTS_MAX] = {0};
	struct text texts[TEXTS_MAX] = {0};
	size_t count = 1 + law_below(TEXTS_MAX);

	for (size_t i = 0; i < count; i++) {
		size_t blocks = 1 + law_below(TEXT_LEN_MAX / BLOCK);
		uint8_t *chosen = &texts[i].bytes[BLOCK * law_below(blocks)];
		uint8_t sum[BLOCK], target[BLOCK];

		jobs[i].key[0] = 1;
		jobs[i].len = BLOCK * blocks;
		model_tag(sum, &texts[i], &jobs[i]);
		memset(target, law_bool() ? 0xff : 0, BLOCK);
		target[0] ^= (uint8_t)law_below(16);
		memcpy(chosen, target, BLOCK);
		sodium_sub(chosen, sum, BLOCK);
		draw_edge(jobs[i].key + BLOCK);
	}
	check_tags(jobs, texts, count);
}
