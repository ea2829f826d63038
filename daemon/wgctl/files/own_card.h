/* This host's card, which follows from its file. The calls return as those of interface_dir.h. */
#pragma once

#include "config/card/card.h"
#include "daemon/wgctl/files/interface_dir.h"

/* Fills a zeroed @card with all but the Rosenpass key. A name that no card can have is left out. */
MUST_USE int own_card_describe(struct interface_dir *dir, struct card *card,
			       const struct config *config);

/* Commits the edit, writes NAME.card for the result, and says so. */
MUST_USE int own_card_issue(struct interface_dir *dir);

/* Puts --name and --endpoint into the edit, and gives a file without a name that of the host. */
MUST_USE int own_card_note_identity(struct interface_dir *dir);
