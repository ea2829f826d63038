#include "daemon/wireguard/packet/gather.h"

enum wg_verdict wg_gather_push(struct wg_gather *gather, struct wg_pile *pile,
			       const struct packet *packet)
{
	struct wg_copy *copy = wg_copy_new(packet);

	if (!copy)
		return WG_DROP_NO_MEMORY;
	if (STAILQ_EMPTY(&pile->packets)) {
		STAILQ_INIT(&pile->packets);
		TAILQ_INSERT_TAIL(&gather->piles, pile, link);
	}
	STAILQ_INSERT_TAIL(&pile->packets, copy, link);
	gather->len += wg_copy_footprint(packet);
	return WG_OK;
}

struct wg_copy *wg_gather_pop(struct wg_gather *gather, struct wg_pile *pile)
{
	struct wg_copy *copy = STAILQ_FIRST(&pile->packets);

	if (!copy)
		return NULL;
	STAILQ_REMOVE_HEAD(&pile->packets, link);
	if (STAILQ_EMPTY(&pile->packets))
		TAILQ_REMOVE(&gather->piles, pile, link);
	gather->len -= wg_copy_footprint(&copy->packet);
	return copy;
}
