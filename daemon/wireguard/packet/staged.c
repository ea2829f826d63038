#include "daemon/wireguard/packet/staged.h"

#include <stdlib.h>
#include <string.h>

static size_t footprint(const struct packet *packet)
{
	return sizeof(struct wg_staged_packet) + PACKET_HEADROOM + packet->len + PACKET_TAILROOM;
}

void wg_staged_init(struct wg_staged *staged)
{
	STAILQ_INIT(&staged->packets);
	staged->count = 0;
}

enum wg_verdict wg_staged_push(struct wg_staged *staged, size_t *total_len, uint64_t *displaced,
			       const struct packet *packet)
{
	size_t len = footprint(packet);

	while (staged->count == STAGED_PACKETS_MAX || *total_len + len > STAGED_TOTAL_LEN_MAX) {
		if (staged->count == 0)
			return WG_DROP_STAGE_FULL;
		wg_staged_drop(staged, total_len, 1);
		++*displaced;
	}

	struct wg_staged_packet *copy = malloc(len);

	if (!copy)
		return WG_DROP_NO_MEMORY;
	copy->packet = (struct packet){.data = &copy->room[PACKET_HEADROOM], .len = packet->len};
	memcpy(copy->packet.data, packet->data, packet->len);
	STAILQ_INSERT_TAIL(&staged->packets, copy, link);
	staged->count++;
	*total_len += len;
	return WG_OK;
}

void wg_staged_drop(struct wg_staged *staged, size_t *total_len, size_t count)
{
	for (; count; count--) {
		struct wg_staged_packet *oldest = STAILQ_FIRST(&staged->packets);

		STAILQ_REMOVE_HEAD(&staged->packets, link);
		staged->count--;
		*total_len -= footprint(&oldest->packet);
		free(oldest);
	}
}
