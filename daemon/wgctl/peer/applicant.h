/* Who `wgctl peer add` is to add: the holder of a card, or of a bare WireGuard key. */
#pragma once

#include "config/card/card.h"
#include "daemon/wgctl/files/interface_dir.h"

struct applicant {
	struct card *card; /* With --public-key it has only that. */
	bool has_card;
	struct fingerprint fingerprint;
};

/* Returns as the calls of interface_dir.h do. Finish @applicant either way. */
MUST_USE int applicant_read(struct applicant *applicant, struct interface_dir *dir);
void applicant_fini(struct applicant *applicant);

/* Prints all that the card says. */
void applicant_show(const struct applicant *applicant, const struct interface_dir *dir);
json_t *applicant_json(const struct applicant *applicant);
