#include "crypto/aead_batch.h"

#include "base/bytes.h"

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
