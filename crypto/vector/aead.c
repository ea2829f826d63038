#include "crypto/vector/aead.h"

/* The jobs that go through each step together. Their one-time keys fill the widest vector, and
 * full-size packets stay in the first-level cache from one step to the next. */
#define GROUP_MAX 16
/* So few packets, if all are short, would leave most lanes empty. They go one by one. */
#define LONE_COUNT_MAX 2

/* More stack than either way uses, kernels included. tests/constant_time checks that it is. */
#define GROUP_STACK_LEN 7168
#define LONE_STACK_LEN 1536

#define NOINLINE __attribute__((noinline))

#ifdef __aarch64__
/* Every arm64 processor has NEON. Its multiplier takes only two lanes, so Poly1305 stays scalar. */
const struct vector_aead *vector_aead_find(enum aead_path path)
{
	static const struct vector_aead neon = {chacha20_neon, NULL,
						CHACHA20_SHORT_LEN - CHACHA20_BLOCK_LEN};

	return path == AEAD_PATH_NEON ? &neon : NULL;
}
#else
const struct vector_aead *vector_aead_find(enum aead_path path)
{
	static const struct vector_aead avx2 = {chacha20_avx2, &poly1305_avx2, 1216};
	/* Processors without IFMA lower their clock for 512-bit multiplication, which costs the
	 * rest of a packet's path more than a wider Poly1305 saves. */
	static const struct vector_aead avx512 = {chacha20_avx512, &poly1305_avx2, 1216};
	static const struct vector_aead avx512_ifma = {chacha20_avx512, &poly1305_ifma, 448};

	if (!__builtin_cpu_supports("avx2"))
		return NULL;
	if (path == AEAD_PATH_AVX2)
		return &avx2;
	if (path == AEAD_PATH_AVX512 && __builtin_cpu_supports("avx512f") &&
	    __builtin_cpu_supports("avx512bw"))
		return __builtin_cpu_supports("avx512ifma") ? &avx512_ifma : &avx512;
	return NULL;
}
#endif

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

static bool check_tag(struct aead_job *job, const uint8_t tag[AEAD_TAG_LEN])
{
	job->authentic = secret_equal(tag, job->data + job->len, AEAD_TAG_LEN);
	return job->authentic;
}

/* For a span of one block, on which a kernel would spend a whole pass. */
NOINLINE static void run_short(const struct chacha20_span *span)
{
	uint8_t stream[CHACHA20_SHORT_LEN];

	chacha20_short(stream, span->key, span->nonce, span->first_block);
	chacha20_xor(span->text, stream, span->len);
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
	if (count == 1)
		run_short(&spans[0]);
	else
		aead->chacha20(spans, count);
	poly1305_batch(aead->poly1305, macs, count);
	for (size_t i = 0; i < count; i++) {
		if (check_tag(&jobs[i], tags[i]))
			spans[authentic++] = text_span(&jobs[i]);
	}
	aead->chacha20(spans, authentic);
}

/* @stream holds the first blocks of @job's key stream, and is used up. */
static void lone_xor(const struct aead_job *job, uint8_t stream[CHACHA20_SHORT_LEN])
{
	size_t done = MIN(job->len, CHACHA20_SHORT_LEN - CHACHA20_BLOCK_LEN);

	chacha20_xor(job->data, &stream[CHACHA20_BLOCK_LEN], done);
	for (; done < job->len; done += CHACHA20_SHORT_LEN) {
		chacha20_short(stream, job->key, job->counter,
			       1 + (uint32_t)done / CHACHA20_BLOCK_LEN);
		chacha20_xor(&job->data[done], stream, MIN(job->len - done, CHACHA20_SHORT_LEN));
	}
}

NOINLINE static void seal_lone(const struct aead_job *job)
{
	uint8_t stream[CHACHA20_SHORT_LEN], mac_key[POLY1305_KEY_LEN];

	chacha20_short(stream, job->key, job->counter, 0);
	memcpy(mac_key, stream, sizeof(mac_key));
	lone_xor(job, stream);
	poly1305_one(job->data + job->len, mac_key, job->data, job->len);
}

NOINLINE static void open_lone(struct aead_job *job)
{
	uint8_t stream[CHACHA20_SHORT_LEN], tag[AEAD_TAG_LEN];

	chacha20_short(stream, job->key, job->counter, 0);
	poly1305_one(tag, stream, job->data, job->len);
	if (check_tag(job, tag))
		lone_xor(job, stream);
}

static bool are_lone(const struct vector_aead *aead, const struct aead_job *jobs, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (count > LONE_COUNT_MAX || jobs[i].len > aead->lone_len_max)
			return false;
	}
	return true;
}

/* Its frame lies where those of the calls before it did, so this reaches what they left and what
 * the compiler spilled. The stack grows down: the end of the array is what is used first. */
NOINLINE static void wipe_stack(size_t len)
{
	uint8_t used[GROUP_STACK_LEN];

	secret_wipe(&used[sizeof(used) - len], len);
}

void vector_aead_seal(const struct vector_aead *aead, struct aead_job *jobs, size_t count)
{
	if (are_lone(aead, jobs, count)) {
		for (size_t i = 0; i < count; i++)
			seal_lone(&jobs[i]);
		wipe_stack(LONE_STACK_LEN);
		return;
	}
	for (size_t done = 0; done < count; done += GROUP_MAX)
		seal_group(aead, jobs + done, MIN(count - done, GROUP_MAX));
	wipe_stack(GROUP_STACK_LEN);
}

void vector_aead_open(const struct vector_aead *aead, struct aead_job *jobs, size_t count)
{
	if (are_lone(aead, jobs, count)) {
		for (size_t i = 0; i < count; i++)
			open_lone(&jobs[i]);
		wipe_stack(LONE_STACK_LEN);
		return;
	}
	for (size_t done = 0; done < count; done += GROUP_MAX)
		open_group(aead, jobs + done, MIN(count - done, GROUP_MAX));
	wipe_stack(GROUP_STACK_LEN);
}
