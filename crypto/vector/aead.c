#include "crypto/vector/aead.h"

#include "base/bytes.h"

/* The jobs that go through each step together. Their one-time keys fill the widest vector, and
 * full-size packets stay in the first-level cache from one step to the next. */
#define GROUP_MAX 16
/* More than a group and its kernels use. tests/constant_time checks that it is. */
#define STACK_USED_MAX 6144

#define NOINLINE __attribute__((noinline))

const struct vector_aead *vector_aead_find(enum aead_path path)
{
	static const struct vector_aead avx2 = {chacha20_avx2, &poly1305_avx2};
	static const struct vector_aead avx512 = {chacha20_avx512, &poly1305_avx2};
	static const struct vector_aead avx512_ifma = {chacha20_avx512, &poly1305_ifma};

	if (!__builtin_cpu_supports("avx2"))
		return NULL;
	if (path == AEAD_PATH_AVX2)
		return &avx2;
	if (path == AEAD_PATH_AVX512 && __builtin_cpu_supports("avx512f") &&
	    __builtin_cpu_supports("avx512bw"))
		return __builtin_cpu_supports("avx512ifma") ? &avx512_ifma : &avx512;
	return NULL;
}

/* Prepares @mac for @job. The span, once run, gives it its one-time key: the start of block 0. */
static struct chacha20_span key_span(struct poly1305_job *mac, const struct aead_job *job,
				     uint8_t *tag)
{
	memset(mac->key, 0, sizeof(mac->key));
	mac->text = job->data;
	mac->len = job->len;
	mac->tag = tag;
	return (struct chacha20_span){job->key, job->counter, mac->key, sizeof(mac->key), 0};
}

static struct chacha20_span text_span(const struct aead_job *job)
{
	return (struct chacha20_span){job->key, job->counter, job->data, (uint32_t)job->len, 1};
}

NOINLINE static void seal_group(const struct vector_aead *aead, struct aead_job *jobs, size_t count)
{
	struct poly1305_job macs[GROUP_MAX];
	struct chacha20_span spans[2 * GROUP_MAX];

	for (size_t i = 0; i < count; i++) {
		spans[i] = key_span(&macs[i], &jobs[i], jobs[i].data + jobs[i].len);
		spans[count + i] = text_span(&jobs[i]);
	}
	aead->chacha20(spans, 2 * count);
	poly1305_batch(aead->poly1305, macs, count);
}

NOINLINE static void open_group(const struct vector_aead *aead, struct aead_job *jobs, size_t count)
{
	struct poly1305_job macs[GROUP_MAX];
	struct chacha20_span spans[GROUP_MAX];
	uint8_t tags[GROUP_MAX][AEAD_TAG_LEN];
	size_t authentic = 0;

	for (size_t i = 0; i < count; i++)
		spans[i] = key_span(&macs[i], &jobs[i], tags[i]);
	aead->chacha20(spans, count);
	poly1305_batch(aead->poly1305, macs, count);
	for (size_t i = 0; i < count; i++) {
		jobs[i].authentic = secret_equal(tags[i], jobs[i].data + jobs[i].len, AEAD_TAG_LEN);
		if (jobs[i].authentic)
			spans[authentic++] = text_span(&jobs[i]);
	}
	aead->chacha20(spans, authentic);
}

/* Its frame lies where a group's did, so this also reaches what the compiler spilled. */
NOINLINE static void wipe_stack(void)
{
	uint8_t used[STACK_USED_MAX];

	secret_wipe(used, sizeof(used));
}

void vector_aead_seal(const struct vector_aead *aead, struct aead_job *jobs, size_t count)
{
	for (size_t done = 0; done < count; done += GROUP_MAX)
		seal_group(aead, jobs + done, MIN(count - done, GROUP_MAX));
	wipe_stack();
}

void vector_aead_open(const struct vector_aead *aead, struct aead_job *jobs, size_t count)
{
	for (size_t done = 0; done < count; done += GROUP_MAX)
		open_group(aead, jobs + done, MIN(count - done, GROUP_MAX));
	wipe_stack();
}
