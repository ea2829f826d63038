#include "daemon/wireguard/packet/verdict.h"

const char *wg_verdict_name(enum wg_verdict verdict)
{
	static const char *const names[WG_VERDICT_COUNT] = {
		[WG_OK] = "ok",
		[WG_DROP_LINK_DOWN] = "link_down",
		[WG_DROP_NO_MEMORY] = "no_memory",
		[WG_DROP_CLOSED] = "closed",
		[WG_DROP_NOT_ALLOWED] = "not_allowed",
		[WG_DROP_BAD_TYPE] = "bad_type",
		[WG_DROP_BAD_LENGTH] = "bad_length",
		[WG_DROP_UNKNOWN_INDEX] = "unknown_index",
		[WG_DROP_BAD_TAG] = "bad_tag",
		[WG_DROP_NO_IDENTITY] = "no_identity",
		[WG_DROP_BAD_MAC1] = "bad_mac1",
		[WG_DROP_COOKIE_NEEDED] = "cookie_needed",
		[WG_DROP_RATE_LIMITED] = "rate_limited",
		[WG_DROP_BACKLOG_FULL] = "backlog_full",
		[WG_DROP_WEAK_KEY] = "weak_key",
		[WG_DROP_UNKNOWN_PEER] = "unknown_peer",
		[WG_DROP_OLD_TIMESTAMP] = "old_timestamp",
		[WG_DROP_TOO_SOON] = "too_soon",
		[WG_DROP_NO_PSK] = "no_psk",
		[WG_DROP_WRONG_PSK] = "wrong_psk",
		[WG_DROP_UNASKED_COOKIE] = "unasked_cookie",
		[WG_DROP_WRONG_KIND] = "wrong_kind",
		[WG_DROP_SPARE_TWIN] = "spare_twin",
		[WG_DROP_EXPIRED] = "expired",
		[WG_DROP_REPLAY] = "replay",
		[WG_DROP_BAD_INNER] = "bad_inner",
		[WG_DROP_BAD_FRAME] = "bad_frame",
		[WG_DROP_FOREIGN_SOURCE] = "foreign_source",
		[WG_DROP_NOT_IP] = "not_ip",
		[WG_DROP_TOO_BIG] = "too_big",
		[WG_DROP_NO_ROUTE] = "no_route",
		[WG_DROP_NO_ENDPOINT] = "no_endpoint",
		[WG_DROP_ROUTING_LOOP] = "routing_loop",
		[WG_DROP_STAGE_FULL] = "stage_full",
		[WG_DROP_GAVE_UP] = "gave_up",
		[WG_DROP_CONGESTED] = "congested",
	};

	return names[verdict];
}
