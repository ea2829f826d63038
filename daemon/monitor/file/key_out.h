/* Gives exchanged keys to files (RosenpassKeyOut) and to another device (RosenpassDevice).
 *
 * Whoever uses them cannot tell that a key has expired. So a key that expires, or that nobody is
 * left to watch over, is replaced by a random one: never by zeros, and never left as it is. */
#pragma once

#include "config/file/config.h"
#include "daemon/ipc/messages.h"
#include "daemon/monitor/file/sidecar.h"

struct key_out {
	struct dh_public peer;
	const char *device; /* These belong to the configuration. Either may be NULL. */
	const struct config_path *file;
	uint8_t peer_id[KEY_LEN];
	bool live; /* It holds an exchanged key. */
};

/* A zeroed list is empty. */
struct key_outs {
	struct key_out *items; /* Sorted by peer. */
	size_t count;
	char *device;
};

MUST_USE bool key_outs_init(struct key_outs *outs, const struct config *config);
void key_outs_fini(struct key_outs *outs);

/* Whether each file's directory, and the device if there is one, take keys from us. Changes
 * nothing, and waits for the device. */
MUST_USE bool key_outs_check(const struct key_outs *outs, struct sidecar *sidecar,
			     struct error *error);
/* Takes over from @old, which may be empty. Puts a random key wherever that has not been in charge,
 * on the device and in a file that exists, and expires the keys that it leaves behind. */
void key_outs_inherit(struct key_outs *outs, struct key_outs *old, struct sidecar *sidecar);

/* Ignores news of a peer that has no output. */
void key_outs_take(struct key_outs *outs, const struct key_news *news, struct sidecar *sidecar);
void key_outs_expire(struct key_outs *outs, struct sidecar *sidecar);
