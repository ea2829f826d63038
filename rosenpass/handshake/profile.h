/* The four wire profiles. Nothing is negotiated, so the profile is a setting of each peer. They
 * differ only in the keyed hash and in the length of a McEliece ciphertext. */
#pragma once

#include "crypto/kem/mceliece.h"

enum rp_profile {
	RP_V02_188, /* Every Rosenpass 0.2 release, and the main branch with V02. */
	RP_V03_188, /* The main branch with V03. */
	RP_V02_156, /* These two are that branch until September 2026. */
	RP_V03_156,
	RP_PROFILE_COUNT,
};

enum rp_hash {
	RP_BLAKE2B,
	RP_SHAKE256,
	RP_HASH_COUNT,
};

/* "v02-188" and so on. */
const char *rp_profile_name(enum rp_profile profile);
/* Ignores letter case. */
MUST_USE bool rp_profile_parse(enum rp_profile *out, const char *name);

enum rp_hash rp_profile_hash(enum rp_profile profile);
enum mceliece_form rp_profile_form(enum rp_profile profile);
/* Whether every initiator in this profile obeys a CookieReply. Rosenpass 0.2 does not. */
bool rp_profile_has_cookies(enum rp_profile profile);
enum rp_profile rp_profile_of(enum rp_hash hash, enum mceliece_form form);
