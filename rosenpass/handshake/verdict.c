#include "rosenpass/handshake/verdict.h"

const char *rp_verdict_name(enum rp_verdict verdict)
{
	static const char *const names[RP_VERDICT_COUNT] = {
		[RP_OK] = "ok",
		[RP_DROP_BAD_TYPE] = "bad_type",
		[RP_DROP_BAD_LENGTH] = "bad_length",
		[RP_DROP_BAD_MAC] = "bad_mac",
		[RP_DROP_NO_IDENTITY] = "no_identity",
		[RP_DROP_BAD_AUTH] = "bad_auth",
		[RP_DROP_UNKNOWN_PEER] = "unknown_peer",
		[RP_DROP_WRONG_PROFILE] = "wrong_profile",
		[RP_DROP_UNKNOWN_SESSION] = "unknown_session",
		[RP_DROP_BAD_BISCUIT] = "bad_biscuit",
		[RP_DROP_OLD_BISCUIT] = "old_biscuit",
		[RP_DROP_NEEDS_COOKIE] = "needs_cookie",
		[RP_DROP_RATE_LIMITED] = "rate_limited",
		[RP_DROP_QUEUE_FULL] = "queue_full",
		[RP_DROP_NO_MEMORY] = "no_memory",
	};

	return names[verdict];
}
