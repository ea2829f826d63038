/* Classic McEliece 460896, over libmceliece. Safe to call from any thread. */
#pragma once

#include "base/rng.h"
#include "crypto/secret.h"

#define MCELIECE_PUBLIC_LEN 524160
#define MCELIECE_SECRET_LEN 13608	/* The layout of libmceliece and of round 4. */
#define MCELIECE_SHORT_SECRET_LEN 13568 /* The older layout, which Rosenpass 0.2 stores. */

/* One key pair serves both forms. Each is named by, and equal to, its ciphertext's length. */
enum mceliece_form {
	MCELIECE_CT_156 = 156, /* Round 4. */
	MCELIECE_CT_188 = 188, /* With plaintext confirmation. */
};
#define MCELIECE_CT_MAX_LEN 188

struct mceliece_public {
	uint8_t bytes[MCELIECE_PUBLIC_LEN];
};

struct mceliece_secret {
	uint8_t bytes[MCELIECE_SECRET_LEN];
};
DEFINE_WIPE(mceliece_secret)

void mceliece_generate(struct mceliece_public *public, struct mceliece_secret *secret,
		       struct rng *rng);
void mceliece_encaps(struct sym_key *shared, uint8_t *ct, enum mceliece_form form,
		     const struct mceliece_public *public, struct rng *rng);
/* A bad ciphertext is no error: it gives a pseudorandom secret. */
void mceliece_decaps(struct sym_key *shared, const uint8_t *ct, enum mceliece_form form,
		     const struct mceliece_secret *secret);

/* Whether @secret opens what is sent to @public. */
MUST_USE bool mceliece_is_pair(const struct mceliece_public *public,
			       const struct mceliece_secret *secret, struct rng *rng);

/* Reads a secret key in either layout. Returns false if @len is that of neither. */
MUST_USE bool mceliece_secret_import(struct mceliece_secret *out, const uint8_t *in, size_t len);
void mceliece_secret_export_short(uint8_t out[MCELIECE_SHORT_SECRET_LEN],
				  const struct mceliece_secret *secret);
