/* The peers' handshakes: whom to answer, and with which preshared key. */
#pragma once

#include "daemon/wireguard/state.h"

/* Processes an initiation that has been admitted. */
MUST_USE enum wg_verdict wg_responder_take(struct wg_device *device,
					   const struct wg_waiting *waiting,
					   const struct instant *now);
