#include "rosenpass/handshake/profile.h"

#include <strings.h>

static const struct {
	const char *name;
	enum rp_hash hash;
	enum mceliece_form form;
	bool has_cookies;
} profiles[RP_PROFILE_COUNT] = {
	[RP_V02_188] = {"v02-188", RP_BLAKE2B, MCELIECE_CT_188, false},
	[RP_V03_188] = {"v03-188", RP_SHAKE256, MCELIECE_CT_188, true},
	[RP_V02_156] = {"v02-156", RP_BLAKE2B, MCELIECE_CT_156, true},
	[RP_V03_156] = {"v03-156", RP_SHAKE256, MCELIECE_CT_156, true},
};

const char *rp_profile_name(enum rp_profile profile)
{
	return profiles[profile].name;
}

bool rp_profile_parse(enum rp_profile *out, const char *name)
{
	for (enum rp_profile profile = 0; profile < RP_PROFILE_COUNT; profile++) {
		if (strcasecmp(name, profiles[profile].name) == 0) {
			*out = profile;
			return true;
		}
	}
	return false;
}

enum rp_hash rp_profile_hash(enum rp_profile profile)
{
	return profiles[profile].hash;
}

enum mceliece_form rp_profile_form(enum rp_profile profile)
{
	return profiles[profile].form;
}

bool rp_profile_has_cookies(enum rp_profile profile)
{
	return profiles[profile].has_cookies;
}

enum rp_profile rp_profile_of(enum rp_hash hash, enum mceliece_form form)
{
	enum rp_profile profile = 0;

	while (profiles[profile].hash != hash || profiles[profile].form != form)
		profile++;
	return profile;
}
