#include "daemon/channel/guest.h"

#define ASK_AGAIN_NS (300 * NS_PER_MS)

static void enter(struct guest *guest, enum guest_stage stage)
{
	guest->stage = stage;
	window_init(&guest->window);
}

void guest_init(struct guest *guest, bool fetches)
{
	guest->verdict = JOIN_WAIT;
	guest->resume_ns = 0;
	guest->offer = NULL;
	enter(guest, fetches ? GUEST_FETCHING : GUEST_RESTING);
}

void guest_offer(struct guest *guest, const struct join_offer *offer)
{
	guest->offer = offer;
	if (guest->stage != GUEST_JUDGED)
		enter(guest, offer->has_rosenpass ? GUEST_SENDING : GUEST_OFFERING);
}

static bool take_verdict(struct guest *guest, const struct channel_frame *frame,
			 const struct instant *now)
{
	const bool names_key = frame->len == 1 + KEY_LEN;

	if ((frame->len != 1 && !names_key) || guest->stage == GUEST_JUDGED)
		return false;

	enum join_verdict verdict = MIN(frame->body[0], JOIN_FAILED);

	if (names_key &&
	    !(guest->offer && memcmp(&frame->body[1], &guest->offer->key, KEY_LEN) == 0)) {
		if (verdict != JOIN_DONE || !guest->offer)
			return true;
		verdict = JOIN_GONE; /* Another guest has won. */
	}
	guest->verdict = verdict;
	if (verdict >= JOIN_DONE)
		guest->stage = GUEST_JUDGED;
	else if (verdict == JOIN_MISSING && guest->stage == GUEST_OFFERING)
		guest_offer(guest, guest->offer);
	else if (verdict == JOIN_BUSY && guest->stage == GUEST_SENDING)
		enter(guest, GUEST_SENDING);
	if (verdict == JOIN_BUSY)
		guest->resume_ns = now->ns + ASK_AGAIN_NS;
	return true;
}

bool guest_take(struct guest *guest, const struct channel_frame *answer, const struct instant *now)
{
	const bool is_block = answer->type == FRAME_BLOCK;
	size_t index;

	if (answer->type == FRAME_VERDICT)
		return take_verdict(guest, answer, now);
	if ((!is_block && answer->type != FRAME_STORED) || !join_read_index(&index, answer) ||
	    answer->len != JOIN_INDEX_LEN + (is_block ? join_block_len(index) : 0))
		return false;
	if (guest->stage != (is_block ? GUEST_FETCHING : GUEST_SENDING))
		return true;
	if (is_block)
		memcpy(&guest->fetched.bytes[index * JOIN_BLOCK_LEN], &answer->body[JOIN_INDEX_LEN],
		       join_block_len(index));
	guest->verdict = JOIN_WAIT;
	window_answer(&guest->window, index, now);
	if (guest->window.done_count == JOIN_BLOCKS)
		enter(guest, is_block ? GUEST_RESTING : GUEST_OFFERING);
	return true;
}

bool guest_next(struct guest *guest, struct channel_frame *out, const struct instant *now)
{
	size_t index;

	if (now->ns < guest->resume_ns || guest->stage == GUEST_RESTING ||
	    guest->stage == GUEST_JUDGED)
		return false;
	guest->resume_ns = 0;
	if (guest->stage == GUEST_OFFERING) {
		frame_begin(out, FRAME_OFFER);
		frame_append(out, &guest->offer->key, KEY_LEN);
		frame_append(out, &guest->offer->has_rosenpass, 1);
		guest->resume_ns = now->ns + ASK_AGAIN_NS;
		return true;
	}
	if (!window_next(&guest->window, &index, now))
		return false;
	join_begin_indexed(out, guest->stage == GUEST_FETCHING ? FRAME_GET : FRAME_PUT, index);
	if (guest->stage == GUEST_SENDING) {
		frame_append(out, &guest->offer->key, KEY_LEN);
		frame_append(out, &guest->offer->rosenpass.bytes[index * JOIN_BLOCK_LEN],
			     join_block_len(index));
	}
	return true;
}

uint64_t guest_deadline_ns(const struct guest *guest)
{
	if (guest->stage == GUEST_RESTING || guest->stage == GUEST_JUDGED)
		return TIME_NEVER;
	return guest->resume_ns ? guest->resume_ns : window_deadline_ns(&guest->window);
}
