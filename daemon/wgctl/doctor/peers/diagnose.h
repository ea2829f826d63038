/* The reasoning of `wgctl doctor`: from evidence to findings, with no I/O.
 *
 * Both protocols meet a wrong key with silence, so most symptoms have several causes. A cause is
 * left out only where the evidence excludes it. */
#pragma once

#include "daemon/wgctl/doctor/core/findings.h"

#include <stdint.h>
#include <time.h>

/* As long as the daemon itself lets a sign of a fault count. */
#define EVIDENCE_LIFETIME_S 90

/* What a datagram to an endpoint showed. A zeroed struct shows nothing. */
struct path_evidence {
	int error;	     /* Such as ECONNREFUSED from a closed port. */
	uint32_t tunnel_mtu; /* The largest packet that the path carries unfragmented, or 0. */
};

struct peer_evidence {
	/* The peer's status before and after the probes, which may themselves change it. */
	const json_t *before, *after;
	time_t before_time;
	/* It ought to answer. A client that called us once may just have left. */
	bool expected;
	/* It counts as up, but has sent nothing, though it was pinged or its endpoint is closed. */
	bool silent;
	/* Nothing has shown just now that small packets get through. */
	bool is_untried;
	bool has_answered_ping;
	/* Its host shows itself to TCP, and not to UDP at any port that was tried. */
	bool answers_only_tcp;
	struct path_evidence wireguard, rosenpass;
	/* If full-size pings get lost, the largest size that does not; else 0. */
	uint32_t echo_mtu;
};

void diagnose_peer(struct findings *findings, const json_t *interface,
		   const struct peer_evidence *evidence);

/* From the interface's status at two times. Handshakes under a wrong key name no peer, so they show
 * only as drops. Anyone can cause those, so they count only while some peer is not up. */
void diagnose_interface(struct findings *findings, const json_t *before, const json_t *after);
/* Whether there have been such drops, but none between the two: watching longer might tell. */
bool diagnose_wants_time(const json_t *before, const json_t *after);
