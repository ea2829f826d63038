#include "daemon/wireguard/handshake/fields.h"

struct layout {
	size_t head_len, kem_len, tail_len;
};

static struct layout layout_of(uint8_t type, enum wg_kind kind)
{
	const bool is_initiation = type == WG_MSG_INITIATION;
	const size_t head_len = is_initiation ? offsetof(struct wg_initiation, sealed_static)
					      : offsetof(struct wg_response, sealed_empty);
	const size_t kem_len = is_initiation ? WG_SEALED_EK_LEN : WG_SEALED_CT_LEN;
	const size_t len =
		is_initiation ? sizeof(struct wg_initiation) : sizeof(struct wg_response);

	return (struct layout){head_len, kind == WG_HYBRID ? kem_len : 0, len - head_len};
}

size_t wg_fields_len(const struct wg_fields *fields)
{
	const struct layout at = layout_of(fields->type[0], fields->kind);

	return at.head_len + at.kem_len + at.tail_len;
}

void wg_fields_read(struct wg_fields *out, const uint8_t *message, size_t len)
{
	uint8_t *classical = (uint8_t *)&out->initiation;

	out->kind = wg_kind_of(len);

	const struct layout at = layout_of(message[0], out->kind);

	assert(len == at.head_len + at.kem_len + at.tail_len);
	memcpy(classical, message, at.head_len);
	memcpy(out->sealed_kem, message + at.head_len, at.kem_len);
	memcpy(classical + at.head_len, message + at.head_len + at.kem_len, at.tail_len);
}

void wg_fields_write(uint8_t out[WG_HYBRID_INITIATION_LEN], const struct wg_fields *fields)
{
	const struct layout at = layout_of(fields->type[0], fields->kind);
	const uint8_t *classical = (const uint8_t *)&fields->initiation;

	memcpy(out, classical, at.head_len);
	memcpy(out + at.head_len, fields->sealed_kem, at.kem_len);
	memcpy(out + at.head_len + at.kem_len, classical + at.head_len, at.tail_len);
}
