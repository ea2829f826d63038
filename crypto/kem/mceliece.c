#include "crypto/kem/mceliece.h"

#include <assert.h>
#include <mceliece.h>
#include <string.h>

static_assert(MCELIECE_PUBLIC_LEN == mceliece460896_PUBLICKEYBYTES, "libmceliece");
static_assert(MCELIECE_SECRET_LEN == mceliece460896_SECRETKEYBYTES, "libmceliece");
static_assert(MCELIECE_CT_156 == mceliece460896_CIPHERTEXTBYTES, "libmceliece");
static_assert(MCELIECE_CT_188 == mceliece460896pc_CIPHERTEXTBYTES, "libmceliece");

/* The two layouts of a secret key. Decapsulation reads neither the seed nor the pivots. */
#define GOPPA_AND_CONTROL_LEN (192 + 12800)
#define REJECTION_LEN 576

struct long_layout {
	uint8_t seed[32], pivots[8];
	uint8_t goppa_and_control[GOPPA_AND_CONTROL_LEN];
	uint8_t rejection[REJECTION_LEN];
};
static_assert(sizeof(struct long_layout) == MCELIECE_SECRET_LEN, "round 4");

struct short_layout {
	uint8_t rejection[REJECTION_LEN];
	uint8_t goppa_and_control[GOPPA_AND_CONTROL_LEN];
};
static_assert(sizeof(struct short_layout) == MCELIECE_SHORT_SECRET_LEN, "Rosenpass 0.2");

/* libmceliece takes no random source: it calls librandombytes' one function. Defining that function
 * here, where it also overrides a shared librandombytes, keeps randomness an input and keeps the
 * library from opening a device. The source is lent for the length of one call. */
static _Thread_local struct rng *lent_rng;

__attribute__((visibility("default"))) void
randombytes_internal_void_voidstar_longlong(void *out, long long len);

void randombytes_internal_void_voidstar_longlong(void *out, long long len)
{
	assert(lent_rng && len >= 0);
	rng_fill(lent_rng, out, (size_t)len);
}

void mceliece_generate(struct mceliece_public *public, struct mceliece_secret *secret,
		       struct rng *rng)
{
	lent_rng = rng;
	/* The "f" variant needs fewer attempts, and its keys work with all the others. */
	mceliece460896f_keypair(public->bytes, secret->bytes);
	lent_rng = NULL;
}

void mceliece_encaps(struct sym_key *shared, uint8_t *ct, enum mceliece_form form,
		     const struct mceliece_public *public, struct rng *rng)
{
	lent_rng = rng;
	int error = form == MCELIECE_CT_188 ? mceliece460896pc_enc(ct, shared->bytes, public->bytes)
					    : mceliece460896_enc(ct, shared->bytes, public->bytes);
	lent_rng = NULL;
	assert(!error); /* Only padding bits can be wrong, and this parameter set has none. */
}

void mceliece_decaps(struct sym_key *shared, const uint8_t *ct, enum mceliece_form form,
		     const struct mceliece_secret *secret)
{
	int error = form == MCELIECE_CT_188 ? mceliece460896pc_dec(shared->bytes, ct, secret->bytes)
					    : mceliece460896_dec(shared->bytes, ct, secret->bytes);

	assert(!error); /* As above. */
}

bool mceliece_is_pair(const struct mceliece_public *public, const struct mceliece_secret *secret,
		      struct rng *rng)
{
	WIPED(sym_key) sent = {0};
	WIPED(sym_key) opened = {0};
	uint8_t ct[MCELIECE_CT_156];

	mceliece_encaps(&sent, ct, MCELIECE_CT_156, public, rng);
	mceliece_decaps(&opened, ct, MCELIECE_CT_156, secret);
	return secret_equal(&sent, &opened, sizeof(sent));
}

bool mceliece_secret_import(struct mceliece_secret *out, const uint8_t *in, size_t len)
{
	struct long_layout *to = (struct long_layout *)out->bytes;
	const struct short_layout *from = (const struct short_layout *)in;

	if (len == MCELIECE_SECRET_LEN) {
		memcpy(out->bytes, in, len);
		return true;
	}
	if (len != MCELIECE_SHORT_SECRET_LEN)
		return false;
	*to = (struct long_layout){.pivots = {0xff, 0xff, 0xff, 0xff}};
	memcpy(to->goppa_and_control, from->goppa_and_control, GOPPA_AND_CONTROL_LEN);
	memcpy(to->rejection, from->rejection, REJECTION_LEN);
	return true;
}

void mceliece_secret_export_short(uint8_t out[MCELIECE_SHORT_SECRET_LEN],
				  const struct mceliece_secret *secret)
{
	struct short_layout *to = (struct short_layout *)out;
	const struct long_layout *from = (const struct long_layout *)secret->bytes;

	memcpy(to->rejection, from->rejection, REJECTION_LEN);
	memcpy(to->goppa_and_control, from->goppa_and_control, GOPPA_AND_CONTROL_LEN);
}
