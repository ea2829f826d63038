/* Why a Rosenpass datagram was dropped. */
#pragma once

enum rp_verdict {
	RP_OK,
	RP_DROP_BAD_TYPE,
	RP_DROP_BAD_LENGTH,
	RP_DROP_BAD_MAC,
	RP_VERDICT_COUNT,
};

/* A stable name in snake case, such as "bad_mac". */
const char *rp_verdict_name(enum rp_verdict verdict);
