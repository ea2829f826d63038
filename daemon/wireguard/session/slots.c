#include "daemon/wireguard/session/slots.h"

static struct wg_session *retire(struct wg_slots *slots, struct wg_session *session,
				 const struct instant *now)
{
	struct wg_session *displaced = NULL;

	if (!session)
		return NULL;
	session->expires_ns = MIN(session->expires_ns, now->ns + RETIREMENT_NS);
	if (slots->at[WG_SLOT_RETIRED]) {
		displaced = slots->at[WG_SLOT_RETIRED_EARLIER];
		slots->at[WG_SLOT_RETIRED_EARLIER] = slots->at[WG_SLOT_RETIRED];
	}
	slots->at[WG_SLOT_RETIRED] = session;
	return displaced;
}

struct wg_session *wg_slots_add(struct wg_slots *slots, struct wg_session *session,
				const struct instant *now)
{
	struct wg_session *previous = slots->at[WG_SLOT_PREVIOUS];
	struct wg_session *current = slots->at[WG_SLOT_CURRENT];
	struct wg_session *next = slots->at[WG_SLOT_NEXT];

	if (!session->initiator) {
		slots->at[WG_SLOT_PREVIOUS] = NULL;
		slots->at[WG_SLOT_NEXT] = session;
		return retire(slots, next ? next : previous, now);
	}
	/* After crossed handshakes the peer sends under what is our next, so that one must stay. */
	slots->at[WG_SLOT_PREVIOUS] = next ? next : current;
	slots->at[WG_SLOT_CURRENT] = session;
	slots->at[WG_SLOT_NEXT] = NULL;
	return retire(slots, next ? current : previous, now);
}

bool wg_slots_confirm(struct wg_slots *slots, const struct wg_session *session)
{
	if (session != slots->at[WG_SLOT_NEXT])
		return false;
	slots->at[WG_SLOT_PREVIOUS] = slots->at[WG_SLOT_CURRENT];
	slots->at[WG_SLOT_CURRENT] = slots->at[WG_SLOT_NEXT];
	slots->at[WG_SLOT_NEXT] = NULL;
	return true;
}
