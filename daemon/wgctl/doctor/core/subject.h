/* What the checks of `wgctl doctor` and `wgctl check` look at: a daemon's status, and its file as
 * it is on the disk now. */
#pragma once

#include "config/file/config.h"
#include "daemon/wgctl/doctor/core/findings.h"

#include <jansson.h>

struct subject {
	const json_t *status; /* NULL if no daemon runs. */
	json_t *running;      /* Its peers, by public key. */
	const char *only;     /* The public key of the one peer to look at, or NULL. */
	struct config config; /* Zeroed if there is no file that can be read. */
	bool is_whole;	      /* Its key files have been read too. */
};

/* Reads the file at @path, unless that is empty, and adds a finding if it has a fault. */
void subject_init(struct subject *subject, struct findings *findings, const json_t *status,
		  const char *path);
void subject_fini(struct subject *subject);

/* Whether the peer with this "public_key" is one to look at. */
bool subject_covers(const struct subject *subject, const json_t *peer);
/* A new object with the "name" and "public_key" of a peer of the file. */
json_t *subject_label(const struct config_peer *peer);
