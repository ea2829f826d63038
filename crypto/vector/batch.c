#include "crypto/vector/batch.h"

#include "base/bytes.h"
#include "crypto/vector/aead.h"

#include <string.h>

static const char *const path_names[AEAD_PATH_COUNT] = {"libsodium", "neon", "avx2", "avx512"};

static bool path_is_chosen;
static enum aead_path chosen_path;

const char *aead_path_name(enum aead_path path)
{
	return path_names[path];
}

bool aead_path_parse(enum aead_path *path, const char *name)
{
	for (enum aead_path known = 0; known < AEAD_PATH_COUNT; known++) {
		if (strcmp(name, path_names[known]) == 0) {
			*path = known;
			return true;
		}
	}
	return false;
}

static bool have_path(enum aead_path path)
{
#ifdef WGD_VECTOR_CIPHER
	if (vector_aead_find(path))
		return true;
#endif
	return path == AEAD_PATH_LIBSODIUM;
}

enum aead_path aead_current_path(void)
{
	enum aead_path path = AEAD_PATH_COUNT - 1;

	if (path_is_chosen)
		return chosen_path;
	while (!have_path(path))
		path--;
	return path;
}

bool aead_use_path(enum aead_path path)
{
	if (!have_path(path))
		return false;
	chosen_path = path;
	path_is_chosen = true;
	return true;
}

void aead_seal_batch(struct aead_job *jobs, size_t count)
{
#ifdef WGD_VECTOR_CIPHER
	const struct vector_aead *vector = vector_aead_find(aead_current_path());

	if (vector) {
		vector_aead_seal(vector, jobs, count);
		return;
	}
#endif
	for (struct aead_job *job = jobs; job < jobs + count; job++) {
		uint8_t nonce[AEAD_NONCE_LEN] = {0};

		store_le64(&nonce[4], job->counter);
		aead_seal(job->data, job->key, nonce, job->data, job->len, NULL, 0);
	}
}

void aead_open_batch(struct aead_job *jobs, size_t count)
{
#ifdef WGD_VECTOR_CIPHER
	const struct vector_aead *vector = vector_aead_find(aead_current_path());

	if (vector) {
		vector_aead_open(vector, jobs, count);
		return;
	}
#endif
	for (struct aead_job *job = jobs; job < jobs + count; job++) {
		uint8_t nonce[AEAD_NONCE_LEN] = {0};

		store_le64(&nonce[4], job->counter);
		job->authentic =
			aead_open(job->data, job->key, nonce, job->data, job->len, NULL, 0);
	}
}
