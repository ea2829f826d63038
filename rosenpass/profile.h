/* The three wire profiles. Nothing is negotiated, so the profile is a setting of each peer. They
 * differ only in the keyed hash and in the length of a McEliece ciphertext. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>

enum rp_profile {
	RP_V02_188, /* Every Rosenpass 0.2 release. */
	RP_V02_156, /* Rosenpass 0.3, protocol_version V02. */
	RP_V03_156, /* Rosenpass 0.3, protocol_version V03. */
	RP_PROFILE_COUNT,
};

/* "v02-188" and so on. */
const char *rp_profile_name(enum rp_profile profile);
/* Ignores letter case. */
MUST_USE bool rp_profile_parse(enum rp_profile *out, const char *name);
