/* Why a Rosenpass datagram was dropped. */
#pragma once

enum rp_verdict {
	RP_OK,
	RP_DROP_BAD_TYPE,
	RP_DROP_BAD_LENGTH,
	RP_DROP_BAD_MAC,
	RP_DROP_NO_IDENTITY,	 /* We have no key pair, or have yet to hash it. */
	RP_DROP_BAD_AUTH,	 /* A sealed field did not open. */
	RP_DROP_UNKNOWN_PEER,	 /* The peer id is nobody's. */
	RP_DROP_WRONG_PROFILE,	 /* Not the profile that is configured for this peer. */
	RP_DROP_UNKNOWN_SESSION, /* No exchange of ours with this session id awaits it. */
	RP_DROP_BAD_BISCUIT,	 /* Not ours, or older than our biscuit keys. */
	RP_DROP_OLD_BISCUIT,	 /* Its number is not above the peer's last. */
	RP_DROP_NEEDS_COOKIE,	 /* We are under load, and sent a CookieReply instead. */
	RP_DROP_RATE_LIMITED,
	RP_DROP_QUEUE_FULL,
	RP_DROP_NO_MEMORY,
	RP_VERDICT_COUNT,
};

/* A stable name in snake case, such as "bad_mac". */
const char *rp_verdict_name(enum rp_verdict verdict);
