/* What a file said when it was last applied. A reload needs that to tell a setting that was deleted
 * from one that was never there, and SaveConfig to tell an edit of the file from a change by `wg`.
 *
 * Each setting is kept as a fingerprint of its value. So the baseline can go into the state file,
 * and gives away no key. */
#pragma once

#include "config/file/config.h"

/* The settings that both the file and the running device have. */
enum setting {
	SETTING_PRIVATE_KEY,
	SETTING_LISTEN_PORT,
	SETTING_FWMARK,
	SETTING_ADDRESS,
	SETTING_MTU,

	SETTING_PRESHARED_KEY,
	SETTING_ALLOWED_IPS,
	SETTING_ENDPOINT,
	SETTING_KEEPALIVE,
	SETTING_COUNT,
};
#define FIRST_PEER_SETTING SETTING_PRESHARED_KEY

struct baseline_section {
	struct dh_public public_key;	      /* Zero for the interface. */
	uint64_t fingerprints[SETTING_COUNT]; /* 0 where the section has no such setting. */
	bool endpoint_deleted;		      /* From an earlier file, and not named since. */
};

/* A zeroed baseline is that of no file. */
struct baseline {
	struct baseline_section interface;
	struct baseline_section *peers; /* In order of key. */
	size_t peer_count, peer_capacity;
};

/* Returns 0 or -ENOMEM. Finish @baseline either way. */
MUST_USE int baseline_init(struct baseline *baseline, const struct config *config);
void baseline_fini(struct baseline *baseline);

/* Adds a copy of @section, or returns NULL. Sort before the next search. */
MUST_USE struct baseline_section *baseline_add(struct baseline *baseline,
					       const struct baseline_section *section);
void baseline_sort(struct baseline *baseline);
/* NULL if the file had no such peer. */
struct baseline_section *baseline_find(const struct baseline *baseline,
				       const struct dh_public *key);

/* Replaces the text in @out with a setting as a file would spell it, which is nothing if it is
 * unset, and returns its fingerprint. It comes from @peer or from @config, as befits @setting. */
uint64_t setting_spell(struct buffer *out, enum setting setting, const struct config *config,
		       const struct config_peer *peer);

uint64_t fingerprint_of_private_key(const struct dh_secret *key);
uint64_t fingerprint_of_preshared_key(const struct sym_key *key);
