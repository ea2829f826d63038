/* The joining side: fetches the inviter's Rosenpass key, and then offers its own keys. */
#pragma once

#include "daemon/channel/window.h"

enum guest_stage {
	GUEST_FETCHING,
	GUEST_RESTING, /* Until guest_offer(). */
	GUEST_SENDING,
	GUEST_OFFERING,
	GUEST_JUDGED,
};

struct guest {
	enum guest_stage stage;
	enum join_verdict verdict; /* The last, which is final once it is judged. */
	struct window window;
	uint64_t resume_ns; /* Nothing is sent before. */
	const struct join_offer *offer;
	struct mceliece_public fetched;
};

void guest_init(struct guest *guest, bool fetches);
/* @offer is borrowed from now on. */
void guest_offer(struct guest *guest, const struct join_offer *offer);

/* Returns false for a frame that is no answer of an inviter's. */
bool guest_take(struct guest *guest, const struct channel_frame *answer, const struct instant *now);
/* Gives a frame to send now. Call it until it has none, after every other call and at the deadline.
 */
MUST_USE bool guest_next(struct guest *guest, struct channel_frame *out, const struct instant *now);
uint64_t guest_deadline_ns(const struct guest *guest);
