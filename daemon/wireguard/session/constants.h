/* The limits of the protocol (WireGuard paper, section 6.1), with the Linux driver's values where
 * implementations differ. An age reaches a limit when it equals it. */
#pragma once

#include "base/time/clock.h"

#define REKEY_AFTER_MESSAGES (UINT64_C(1) << 60)
#define REJECT_AFTER_MESSAGES (UINT64_MAX - 8129)

#define REKEY_AFTER_TIME_NS (120 * NS_PER_S)
#define REJECT_AFTER_TIME_NS (180 * NS_PER_S)
#define REKEY_TIMEOUT_NS (5 * NS_PER_S)
#define KEEPALIVE_TIMEOUT_NS (10 * NS_PER_S)
#define JITTER_MAX_NS (333 * NS_PER_MS)

/* An initiator that only receives rekeys at this age, which leaves time for one retry. */
#define LAST_MINUTE_NS (REJECT_AFTER_TIME_NS - KEEPALIVE_TIMEOUT_NS - REKEY_TIMEOUT_NS)

#define INITIATIONS_PER_ATTEMPT 20
#define INITIATIONS_PER_CALL 3 /* Beyond the paper: see wg_peer_call(). */
/* The least time between two initiations that a responder takes from one peer. */
#define INITIATION_GAP_NS (20 * NS_PER_MS)

/* docs/hybrid.md: how long a twin waits for its hybrid, and which tries of an attempt have one. */
#define TWIN_PATIENCE_NS (100 * NS_PER_MS)
#define HYBRID_FIRST_TRIES 3
#define HYBRID_TRY_GAP 4
