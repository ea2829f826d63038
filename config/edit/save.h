/* SaveConfig: a merge of three, which are the baseline, the file as it is now, and the device.
 *
 * A setting is written where the device's differs from the baseline's and the file's does not. All
 * else stays: comments, host names, Rosenpass keys, and edits that have not been applied yet. */
#pragma once

#include "config/edit/baseline.h"
#include "config/edit/edit.h"
#include "config/request/model.h"

/* The interface as it is now. */
struct save_link {
	struct config_prefixes addresses; /* Those that the file lacks are added to it. */
	uint32_t mtu;			  /* Or 0. It is written only if the file has an MTU. */
	uint32_t automatic_mark;	  /* Is never written. */
};

/* Merges @running into the file that @edit has open, and commits it. On success, @baseline takes in
 * what was written. Returns 0 or -errno. */
MUST_USE int config_save(struct config_edit *edit, struct baseline *baseline,
			 const struct model *running, const struct save_link *link,
			 struct error *error);
