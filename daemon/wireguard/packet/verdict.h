/* Why a WireGuard datagram, or a packet bound for the tunnel, was dropped. */
#pragma once

enum wg_verdict {
	WG_OK,

	/* Either direction. */
	WG_DROP_LINK_DOWN,
	WG_DROP_NO_MEMORY,
	WG_DROP_CLOSED,	     /* The peer may pass no packet. */
	WG_DROP_NOT_ALLOWED, /* The other address is not among the peer's destinations. */

	/* Any datagram. */
	WG_DROP_BAD_TYPE,
	WG_DROP_BAD_LENGTH,
	WG_DROP_UNKNOWN_INDEX, /* It names nothing that can take such a message. */
	WG_DROP_BAD_TAG,

	/* Handshake messages. */
	WG_DROP_NO_IDENTITY, /* We have no private key, or no longer the one it was meant for. */
	WG_DROP_BAD_MAC1,
	WG_DROP_COOKIE_NEEDED, /* Under load and without a good mac2: it earned a cookie reply. */
	WG_DROP_RATE_LIMITED,
	WG_DROP_BACKLOG_FULL,
	WG_DROP_WEAK_KEY, /* A low-order point, or an ML-KEM key out of range. */
	WG_DROP_UNKNOWN_PEER,
	WG_DROP_OLD_TIMESTAMP,
	WG_DROP_TOO_SOON,  /* Within 20 ms of the peer's last initiation. */
	WG_DROP_NO_PSK,	   /* An authentic initiation, but the policy offers no key. */
	WG_DROP_WRONG_PSK, /* A response that opens under no key on offer. */
	WG_DROP_UNASKED_COOKIE,
	WG_DROP_WRONG_KIND, /* Hybrid or classical, where the peer's setting takes only the other.
			     */
	WG_DROP_SPARE_TWIN, /* Its hybrid initiation has come, as it usually does. */

	/* Transport messages. */
	WG_DROP_EXPIRED,
	WG_DROP_REPLAY,
	WG_DROP_BAD_INNER, /* The plaintext is no IP packet, or is shorter than it claims. */
	WG_DROP_BAD_FRAME,
	WG_DROP_FOREIGN_SOURCE, /* The inner source is not routed to the peer that sent it. */

	/* Packets bound for the tunnel. */
	WG_DROP_NOT_IP,
	WG_DROP_TOO_BIG, /* No datagram could hold it. */
	WG_DROP_NO_ROUTE,
	WG_DROP_NO_ENDPOINT,
	WG_DROP_ROUTING_LOOP, /* Our own datagram: the peer's endpoint is routed to that peer. */
	WG_DROP_STAGE_FULL,
	WG_DROP_GAVE_UP, /* It was staged for a handshake that twenty initiations did not bring. */
	WG_DROP_CONGESTED, /* Its flow sends faster than the outer link carries. */

	WG_VERDICT_COUNT,
};

/* A stable name in snake case, such as "bad_mac1". */
const char *wg_verdict_name(enum wg_verdict verdict);
