#include "daemon/wireguard/packet/staged.h"

#include <stdlib.h>
#include <string.h>

size_t wg_copy_footprint(const struct packet *packet)
{
	return sizeof(struct wg_copy) + PACKET_HEADROOM + packet->len + PACKET_TAILROOM;
}

struct wg_copy *wg_copy_new(const struct packet *packet)
{
	struct wg_copy *copy = malloc(wg_copy_footprint(packet));

	if (!copy)
		return NULL;
	copy->packet = (struct packet){.data = &copy->room[PACKET_HEADROOM], .len = packet->len};
	if (packet->data)
		memcpy(copy->packet.data, packet->data, packet->len);
	return copy;
}

void wg_copies_free(struct wg_copies *copies)
{
	for (struct wg_copy *copy = STAILQ_FIRST(copies), *next; copy; copy = next) {
		next = STAILQ_NEXT(copy, link);
		free(copy);
	}
	STAILQ_INIT(copies);
}

void wg_staged_init(struct wg_staged *staged)
{
	STAILQ_INIT(&staged->packets);
	staged->count = 0;
}

enum wg_verdict wg_staged_push(struct wg_staged *staged, size_t *total_len, uint64_t *displaced,
			       const struct packet *packet)
{
	size_t len = wg_copy_footprint(packet);

	while (staged->count == STAGED_PACKETS_MAX || *total_len + len > STAGED_TOTAL_LEN_MAX) {
		if (staged->count == 0)
			return WG_DROP_STAGE_FULL;
		wg_staged_drop(staged, total_len, 1);
		++*displaced;
	}

	struct wg_copy *copy = wg_copy_new(packet);

	if (!copy)
		return WG_DROP_NO_MEMORY;

	STAILQ_INSERT_TAIL(&staged->packets, copy, link);
	staged->count++;
	*total_len += len;
	return WG_OK;
}

void wg_staged_drop(struct wg_staged *staged, size_t *total_len, size_t count)
{
	for (; count; count--) {
		struct wg_copy *oldest = STAILQ_FIRST(&staged->packets);

		STAILQ_REMOVE_HEAD(&staged->packets, link);
		staged->count--;
		*total_len -= wg_copy_footprint(&oldest->packet);
		free(oldest);
	}
}
