#include "daemon/channel/window.h"

#define SIZE_MIN_BLOCKS 8
#define SIZE_MAX_BLOCKS 64
#define TIMEOUT_MARGIN_NS (50 * NS_PER_MS)
#define TIMEOUT_MAX_NS (4 * NS_PER_S)

void window_init(struct window *window)
{
	*window = (struct window){
		.size = SIZE_MIN_BLOCKS, .threshold = SIZE_MAX_BLOCKS, .timeout_ns = NS_PER_S};
	for (size_t i = 0; i < JOIN_BLOCKS; i++)
		window->sent_ns[i] = TIME_NEVER;
}

/* Once for all that was under way together. Total silence may also mean that the timeout is short.
 */
static void note_loss(struct window *window, uint64_t sent_ns, const struct instant *now)
{
	if (sent_ns < window->shrunk_ns)
		return;
	window->size = window->threshold = MAX(window->size / 2, SIZE_MIN_BLOCKS);
	if (!window->was_answered)
		window->timeout_ns = MIN(2 * window->timeout_ns, TIMEOUT_MAX_NS);
	window->shrunk_ns = now->ns;
	window->was_answered = false;
}

bool window_next(struct window *window, size_t *index, const struct instant *now)
{
	*index = JOIN_BLOCKS;
	for (size_t i = JOIN_BLOCKS; i--;) {
		if (window->sent_ns[i] != TIME_NEVER &&
		    now->ns - window->sent_ns[i] >= window->timeout_ns) {
			note_loss(window, window->sent_ns[i], now);
			window->sent_ns[i] = TIME_NEVER;
			window->flying--;
		}
		if (!window->is_done[i] && window->sent_ns[i] == TIME_NEVER)
			*index = i;
	}
	if (*index == JOIN_BLOCKS || window->flying >= window->size)
		return false;
	window->sent_ns[*index] = now->ns;
	window->tries[*index] = window->tries[*index] ? 2 : 1;
	window->flying++;
	return true;
}

void window_answer(struct window *window, size_t index, const struct instant *now)
{
	const uint64_t took_ns = age_ns(window->sent_ns[index], now);

	if (window->is_done[index])
		return;
	/* An answer to a block that went twice may be to either. */
	if (took_ns != TIME_NEVER && window->tries[index] == 1) {
		window->round_trip_ns =
			window->round_trip_ns ? (7 * window->round_trip_ns + took_ns) / 8 : took_ns;
		window->timeout_ns =
			MIN(2 * window->round_trip_ns + TIMEOUT_MARGIN_NS, TIMEOUT_MAX_NS);
	}
	window->flying -= took_ns != TIME_NEVER;
	window->sent_ns[index] = TIME_NEVER;
	window->is_done[index] = window->was_answered = true;
	window->done_count++;
	if (window->size < window->threshold || ++window->growth >= window->size) {
		window->size = MIN(window->size + 1, SIZE_MAX_BLOCKS);
		window->growth = 0;
	}
}

uint64_t window_deadline_ns(const struct window *window)
{
	uint64_t oldest_ns = TIME_NEVER;

	for (size_t i = 0; i < JOIN_BLOCKS; i++)
		oldest_ns = MIN(oldest_ns, window->sent_ns[i]);
	return oldest_ns == TIME_NEVER ? TIME_NEVER : oldest_ns + window->timeout_ns;
}
