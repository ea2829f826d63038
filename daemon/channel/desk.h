/* The inviter's side of one invitation. It collects a guest's keys, and leaves it to its owner to
 * judge them. */
#pragma once

#include "daemon/channel/join.h"

/* A guest that is silent for so long loses its place. */
#define DESK_PATIENCE_NS (10 * NS_PER_S)
/* A verdict is repeated for so long. After that the same offer is judged afresh. */
#define DESK_VERDICT_NS NS_PER_S

/* A zeroed desk is empty. */
struct desk {
	struct upload {
		uint64_t heard_ns, judged_ns;
		enum {
			UPLOAD_OPEN,
			UPLOAD_OFFERED,
			UPLOAD_TAKEN,
			UPLOAD_JUDGED
		} stage;
		enum join_verdict verdict;
		size_t count;
		bool has[JOIN_BLOCKS];
		struct join_offer offer;
	} * upload;
};

/* What all desks of an interface share. */
struct desk_setting {
	const struct mceliece_public *own_key; /* Or NULL. */
	size_t *upload_count;
	bool has_expired;
};

/* Returns false for a frame that is no request of a guest's. Otherwise there is a @reply. */
MUST_USE bool desk_answer(struct desk *desk, struct channel_frame *reply,
			  const struct channel_frame *request, const struct desk_setting *setting,
			  const struct instant *now);

/* Gives a whole offer once, or NULL. The desk keeps its place until desk_judge(). */
const struct join_offer *desk_take_offer(struct desk *desk);
/* Returns false if no offer was waiting. Otherwise @news is for the guest. */
MUST_USE bool desk_judge(struct desk *desk, struct channel_frame *news, enum join_verdict verdict,
			 const struct instant *now);

/* When to call desk_clear(), or TIME_NEVER. */
uint64_t desk_deadline_ns(const struct desk *desk);
void desk_clear(struct desk *desk, size_t *upload_count);
