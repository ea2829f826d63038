/* ChaCha20-Poly1305 for transport packets: many at once, in place, with WireGuard's nonce (four
 * zero bytes, then the counter) and no associated data. Keys and lengths may be mixed. */
#pragma once

#include "crypto/aead.h"

/* Neither touches a byte outside a job's text and tag. */
void aead_seal_batch(struct aead_job *jobs, size_t count);
void aead_open_batch(struct aead_job *jobs, size_t count);

/* "libsodium", "neon", "avx2" or "avx512". */
const char *aead_path_name(enum aead_path path);
MUST_USE bool aead_path_parse(enum aead_path *path, const char *name);

/* The fastest path that the processor and the build have, unless another was chosen. */
enum aead_path aead_current_path(void);
/* Chooses @path for the whole process, before other threads seal or open. Returns false, and
 * changes nothing, if the processor or the build lacks it. */
MUST_USE bool aead_use_path(enum aead_path path);
