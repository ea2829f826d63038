#include "daemon/wireguard/handshake/parts.h"

void wg_parts_split(struct wg_part out[2], const uint8_t message[WG_HYBRID_INITIATION_LEN])
{
	for (uint8_t i = 0; i < 2; i++) {
		out[i] = (struct wg_part){.type = {WG_MSG_PART, i}};
		memcpy(out[i].sender, &message[offsetof(struct wg_initiation, sender)],
		       sizeof(out->sender));
		memcpy(out[i].half, &message[i * sizeof(out->half)], sizeof(out->half));
	}
}

struct wg_half *wg_parts_place(struct wg_half halves[STRANGERS_HALVES], const struct endpoint *from)
{
	struct wg_half *oldest = halves;

	for (struct wg_half *half = halves; half < halves + STRANGERS_HALVES; half++) {
		if (endpoint_equal(&half->from, from))
			return half;
		if (half->expires_ns < oldest->expires_ns)
			oldest = half;
	}
	return oldest;
}

bool wg_parts_join(struct wg_half *half, uint8_t out[WG_HYBRID_INITIATION_LEN],
		   const struct wg_part *part, const struct endpoint *from,
		   const struct instant *now)
{
	const struct wg_part *other = &half->part;

	if (now->ns >= half->expires_ns || !endpoint_equal(&half->from, from) ||
	    other->type[1] == part->type[1] ||
	    load_le32(other->sender) != load_le32(part->sender)) {
		*half = (struct wg_half){*from, now->ns + HALF_LIFETIME_NS, *part};
		return false;
	}
	memcpy(&out[part->type[1] * sizeof(part->half)], part->half, sizeof(part->half));
	memcpy(&out[other->type[1] * sizeof(part->half)], other->half, sizeof(part->half));
	half->expires_ns = 0;
	return true;
}
