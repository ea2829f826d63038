/* A device's configuration, kept as the one request that would give it to an empty device.
 *
 * The host appends each committed change to such a model. From it, it can set up a new engine,
 * write its state and save the file. A zeroed request is the model of an empty device.
 *
 * Both calls return 0, or -ENOMEM and then leave the meaning of their arguments unchanged. */
#pragma once

#include "config/request/request.h"

/* Moves @change onto the end of @model, and leaves it empty. Takes time linear in the change,
 * unless that replaces all peers, all settings or the private key. The model grows with every
 * block, so compact it now and then. */
MUST_USE int request_append(struct request *model, struct request *change);

/* Rewrites @model, in n log n time, as one block for each live peer in order of creation. Each
 * states its preshared key and keepalive, and replaces its prefixes with the final ones, oldest
 * first. Settings outlive their peer: those of absent peers follow, in @update_only blocks. */
MUST_USE int request_compact(struct request *model);
