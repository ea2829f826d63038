/* Why a WireGuard datagram, or a packet bound for the tunnel, was dropped. */
#pragma once

enum wg_verdict {
	WG_OK,
	WG_DROP_BAD_TYPE,
	WG_DROP_BAD_LENGTH,
	WG_DROP_BAD_MAC1,
	WG_VERDICT_COUNT,
};

/* A stable name in snake case, such as "bad_mac1". */
const char *wg_verdict_name(enum wg_verdict verdict);
