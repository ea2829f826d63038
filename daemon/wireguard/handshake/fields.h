/* An initiation or a response of either kind, taken apart so that one piece of code serves both. */
#pragma once

#include "daemon/wireguard/packet/messages.h"

struct wg_fields {
	enum wg_kind kind;
	union {
		uint8_t type[4];
		struct wg_initiation initiation;
		struct wg_response response;
	};
	uint8_t sealed_kem[WG_SEALED_EK_LEN]; /* Of a hybrid message: its ek, or its ct. */
};

/* The length of the message on the wire. */
size_t wg_fields_len(const struct wg_fields *fields);
/* @message has passed the gate. */
void wg_fields_read(struct wg_fields *out, const uint8_t *message, size_t len);
void wg_fields_write(uint8_t out[WG_HYBRID_INITIATION_LEN], const struct wg_fields *fields);
