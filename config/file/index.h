/* A configuration's peers in order of public key, and then of their place in the file. */
#pragma once

#include "config/file/config.h"

struct config_index {
	const struct config_peer **peers; /* Borrowed from the configuration. */
	size_t count;
};

/* Returns 0, or -ENOMEM and an empty index. */
MUST_USE int config_index_init(struct config_index *index, const struct config *config);
void config_index_fini(struct config_index *index);

/* NULL if no peer has @key. */
const struct config_peer *config_index_find(const struct config_index *index,
					    const struct dh_public *key);
