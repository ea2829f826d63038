/* Guests' offers that wait for the file, and the edit that turns an invitation into a peer. The
 * file alone decides, under the editors' lock: the engine's word for an invitation counts for
 * nothing. */
#pragma once

#include "config/file/config.h"
#include "config/request/model.h"
#include "daemon/ipc/messages.h"
#include "daemon/monitor/state/clock_file.h"

/* A zeroed queue is empty. */
struct offers {
	struct offer_news *items[2 * JOINS_MAX]; /* A removed invitation's may still be here. */
	size_t count;
};

void offers_fini(struct offers *offers);
/* Copies @news. Returns false if there is no room. */
MUST_USE bool offers_add(struct offers *offers, const struct offer_news *news);

/* Judges the oldest offer, and if it is good writes it into the file that @running came from. With
 * JOIN_WAIT an editor has that file, and the offer stays. A key that only @model has is taken too.
 */
struct verdict_news offers_redeem(struct offers *offers, const struct config *running,
				  const struct model *model, const struct clock_file *clock);
