/* Law C2 for transport packets: every path of the batch cipher gives libsodium's bytes. */
#include "crypto/vector/batch.h"
#include "base/bytes.h"
#include "tests/laws/law.h"

#include <sodium.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define JOBS_MAX 130
#define KEYS 3
#define EVERY_LEN_MAX 2100
#define MARGIN 64

/* The text lies at any alignment between two margins, which nothing may change. */
struct packet {
	uint8_t *buffer, *plain, *sealed; /* The same size: one to work in, and what it must be. */
	size_t start, size;
};

struct batch {
	struct sym_key keys[KEYS];
	struct aead_job jobs[JOBS_MAX];
	struct packet packets[JOBS_MAX];
	size_t count;
};

static void model_seal(uint8_t *text, const struct aead_job *job)
{
	uint8_t nonce[AEAD_NONCE_LEN] = {0};

	store_le64(&nonce[4], job->counter);
	crypto_aead_chacha20poly1305_ietf_encrypt(text, NULL, text, job->len, NULL, 0, NULL, nonce,
						  job->key->bytes);
}

static uint64_t draw_counter(void)
{
	static const uint64_t edges[] = {0, 1ULL << 32, 1ULL << 60, UINT64_MAX - (1 << 13)};

	return law_bool() ? law_u64() : edges[law_below(ARRAY_LEN(edges))] + law_below(8) - 4;
}

static size_t draw_len(void)
{
	static const size_t limits[] = {2, 130, 130, 400, EVERY_LEN_MAX + 1};

	return law_below(limits[law_below(ARRAY_LEN(limits))]);
}

static void batch_add(struct batch *batch, size_t len)
{
	struct aead_job *job = &batch->jobs[batch->count];
	struct packet *packet = &batch->packets[batch->count];

	if (batch->count++ == 0)
		law_draw(batch->keys, sizeof(batch->keys));
	packet->start = MARGIN + law_below(64);
	packet->size = packet->start + len + AEAD_TAG_LEN + MARGIN;
	packet->buffer = malloc(3 * packet->size);
	LAW_CHECK(packet->buffer);
	packet->plain = packet->buffer + packet->size;
	packet->sealed = packet->plain + packet->size;
	*job = (struct aead_job){&batch->keys[law_below(KEYS)], draw_counter(),
				 packet->buffer + packet->start, len, law_bool()};
	law_draw(packet->plain, packet->size);
	memcpy(packet->sealed, packet->plain, packet->size);
	model_seal(packet->sealed + packet->start, job);
}

static void batch_free(struct batch *batch)
{
	while (batch->count > 0)
		free(batch->packets[--batch->count].buffer);
}

static void check_sealing(struct batch *batch)
{
	struct packet *end = batch->packets + batch->count;

	for (struct packet *p = batch->packets; p < end; p++)
		memcpy(p->buffer, p->plain, p->size);
	aead_seal_batch(batch->jobs, batch->count);
	for (struct packet *p = batch->packets; p < end; p++)
		LAW_CHECK(memcmp(p->buffer, p->sealed, p->size) == 0);
}

/* A refused text is as it came, or zeroed, which is what libsodium does. */
static void check_refused(const struct aead_job *job, const struct packet *packet, size_t bit)
{
	LAW_CHECK(!job->authentic);
	if (sodium_is_zero(job->data, job->len) && bit / 8 < job->len)
		return;
	job->data[bit / 8] ^= (uint8_t)(1 << bit % 8);
	LAW_CHECK(sodium_is_zero(job->data, job->len) ||
		  memcmp(job->data, packet->sealed + packet->start, job->len) == 0);
}

/* Flips a bit of packet @forged first, if there is one by that number. */
static void check_opening(struct batch *batch, size_t forged)
{
	size_t bit = 0;

	for (size_t i = 0; i < batch->count; i++) {
		struct aead_job *job = &batch->jobs[i];

		memcpy(batch->packets[i].buffer, batch->packets[i].sealed, batch->packets[i].size);
		job->authentic = i == forged;
		if (i == forged) {
			bit = law_bool() ? 8 * job->len + law_below(8 * AEAD_TAG_LEN)
					 : law_below(8 * (job->len + AEAD_TAG_LEN));
			job->data[bit / 8] ^= (uint8_t)(1 << bit % 8);
		}
	}
	aead_open_batch(batch->jobs, batch->count);
	for (size_t i = 0; i < batch->count; i++) {
		const struct packet *p = &batch->packets[i];
		size_t len = batch->jobs[i].len, after = p->size - MARGIN;

		LAW_CHECK(memcmp(p->buffer, p->plain, p->start) == 0);
		LAW_CHECK(memcmp(p->buffer + after, p->plain + after, MARGIN) == 0);
		if (i == forged) {
			check_refused(&batch->jobs[i], p, bit);
			continue;
		}
		LAW_CHECK(batch->jobs[i].authentic);
		LAW_CHECK(memcmp(p->buffer + p->start, p->plain + p->start, len) == 0);
	}
}

static void check_and_free(struct batch *batch)
{
	for (enum aead_path path = 0; path < AEAD_PATH_COUNT; path++) {
		if (!aead_use_path(path))
			continue;
		check_sealing(batch);
		check_opening(batch, SIZE_MAX);
		check_opening(batch, law_below(batch->count + 1));
	}
	batch_free(batch);
}

LAW(C2, a_mixed_batch_equals_libsodium, 300)
{
	struct batch batch = {0};

	for (size_t left = law_below(40); left > 0; left--)
		batch_add(&batch, draw_len());
	check_and_free(&batch);
}

LAW(C2, every_length_equals_libsodium_alone_and_in_a_batch, 1)
{
	struct batch batch = {0};

	for (size_t len = 0; len <= EVERY_LEN_MAX; len++) {
		batch_add(&batch, len);
		check_and_free(&batch);
		for (size_t left = 3 + law_below(7); left > 0; left--)
			batch_add(&batch, len);
		check_and_free(&batch);
	}
}

LAW(C2, every_batch_size_equals_libsodium, 1)
{
	struct batch batch = {0};

	for (size_t count = 0; count <= JOBS_MAX; count++) {
		while (batch.count < count)
			batch_add(&batch, draw_len());
		check_and_free(&batch);
	}
}

LAW(C2, long_packets_among_short_ones_equal_libsodium, 20)
{
	struct batch batch = {0};

	for (size_t left = 1 + law_below(10); left > 0; left--) {
		batch_add(&batch, UINT16_MAX - law_below(law_bool() ? 2 : UINT16_MAX));
		batch_add(&batch, draw_len());
	}
	check_and_free(&batch);
}

LAW(C2, a_forgery_in_any_position_is_refused_alone, 2)
{
	struct batch batch = {0};

	while (batch.count < JOBS_MAX)
		batch_add(&batch, draw_len());
	for (enum aead_path path = 0; path < AEAD_PATH_COUNT; path++) {
		for (size_t forged = 0; aead_use_path(path) && forged < batch.count; forged++)
			check_opening(&batch, forged);
	}
	batch_free(&batch);
}

/* Sanitizers do not see every vector load, but a read beyond either end faults here. */
LAW(C2, no_byte_outside_a_job_is_read, 300)
{
	size_t page = (size_t)getpagesize(), count = 1 + law_below(10);
	size_t size = (2 * count + 1) * page;
	uint8_t *pages = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct aead_job jobs[10];
	struct sym_key key;

	LAW_CHECK(pages != MAP_FAILED);
	law_draw(&key, sizeof(key));
	for (size_t i = 0; i < count; i++) {
		uint8_t *usable = pages + (2 * i + 1) * page;
		size_t len = draw_len(), start = law_bool() ? 0 : page - len - AEAD_TAG_LEN;

		LAW_CHECK(mprotect(usable, page, PROT_READ | PROT_WRITE) == 0);
		jobs[i] = (struct aead_job){&key, i, usable + start, len, false};
	}
	for (enum aead_path path = 0; path < AEAD_PATH_COUNT; path++) {
		if (!aead_use_path(path))
			continue;
		aead_seal_batch(jobs, count);
		aead_open_batch(jobs, count);
		for (size_t i = 0; i < count; i++)
			LAW_CHECK(jobs[i].authentic && sodium_is_zero(jobs[i].data, jobs[i].len));
	}
	munmap(pages, size);
}
