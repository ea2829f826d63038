#include "crypto/aead_batch.h"

#include "base/bytes.h"

#include <string.h>

static const char *const path_names[AEAD_PATH_COUNT] = {"libsodium", "avx2", "avx512"};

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

enum aead_path aead_current_path(void)
{
	return AEAD_PATH_LIBSODIUM;
}

bool aead_use_path(enum aead_path path)
{
	return path == AEAD_PATH_LIBSODIUM;
}

void aead_seal_batch(struct aead_job *jobs, size_t count)
{
	for (struct aead_job *job = jobs; job < jobs + count; job++) {
		uint8_t nonce[AEAD_NONCE_LEN] = {0};

		store_le64(&nonce[4], job->counter);
		aead_seal(job->data, job->key, nonce, job->data, job->len, NULL, 0);
	}
}

void aead_open_batch(struct aead_job *jobs, size_t count)
{
	for (struct aead_job *job = jobs; job < jobs + count; job++) {
		uint8_t nonce[AEAD_NONCE_LEN] = {0};

		store_le64(&nonce[4], job->counter);
		job->authentic =
			aead_open(job->data, job->key, nonce, job->data, job->len, NULL, 0);
	}
}
