/* Takes the place of the batch cipher in bench_no_cipher. It protects nothing. */
#include "crypto/vector/batch.h"

#include <string.h>

void __wrap_aead_seal_batch(struct aead_job *jobs, size_t count);
void __wrap_aead_open_batch(struct aead_job *jobs, size_t count);

void __wrap_aead_seal_batch(struct aead_job *jobs, size_t count)
{
	for (size_t i = 0; i < count; i++)
		memset(jobs[i].data + jobs[i].len, 0, AEAD_TAG_LEN);
}

void __wrap_aead_open_batch(struct aead_job *jobs, size_t count)
{
	for (size_t i = 0; i < count; i++)
		jobs[i].authentic = true;
}
