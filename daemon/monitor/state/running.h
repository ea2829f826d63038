/* The running configuration: the model of the engine's, and the baseline of the file behind it.
 *
 * In the state file it is the body: `set` requests, each ended by an empty line. The first makes
 * the model, the second says where peers were heard, and any others are changes made since. A key
 * that the configuration file has is written as a stand-in. When there is no room for a new file,
 * a '#' over the first byte of a block or a prefix strikes out what has been revoked.
 * Exchanged keys never reach the
 * monitor's model. Version 1 has only the first request, and a digest of the file in place of a
 * baseline. */
#pragma once

#include "config/edit/baseline.h"
#include "config/request/model.h"
#include "daemon/monitor/state/state_file.h"

struct running {
	struct state_file *state;
	struct model model;
	struct baseline baseline;
	struct buffer hooks_peers;     /* Of struct dh_public, sorted: those that up hooks added. */
	struct request recall;	       /* Calls the peers that were heard before a restart. */
	const struct request *pending; /* Is on its way to the engine, and counts as made. */
	uint32_t saves;		       /* The file had SaveConfig when it was last read. */
	uint32_t is_unsaved;	       /* At a stop, the model could not be merged into it. */
	struct key_id old_digest;
};

void running_init(struct running *running, struct state_file *state);
void running_fini(struct running *running);

/* Completes a model from the state file with the keys of @config, whose digest is @digest, and
 * removes the peers that have been deleted from that. Returns 0 or -ENOMEM. */
MUST_USE int running_adopt(struct running *running, const struct config *config,
			   const struct key_id *digest);
/* Counts each peer that @config lacks as added by a hook. No reload removes those. */
void running_note_hooks_peers(struct running *running, const struct config *config);
/* Takes their removals out of @request. */
void running_spare_hooks_peers(const struct running *running, struct request *request);

/* Forgets all but where peers were heard. */
void running_forget(struct running *running);

/* Makes a client's @change the pending one, and puts it into the state file. Returns 0, or -errno
 * if it must be refused. One that only takes access away never is. */
MUST_USE int running_record(struct running *running, const struct request *change,
			    struct error *error);
void running_note_heard(struct running *running, const struct dh_public *key,
			const struct endpoint *endpoint);
