#include "daemon/wireguard/session/replay.h"

#include "daemon/wireguard/session/constants.h"

/* Clears the words after @from up to @to. Visiting each word once bounds the work for any jump, and
 * keeps the indices constant, without which the proof does not finish. */
static void slide(struct wg_replay *window, uint64_t from, uint64_t to)
{
	uint8_t passed = (uint8_t)MIN(to - from, REPLAY_WORDS);
	uint8_t first = (uint8_t)(from + 1);

	for (uint8_t i = 0; i < REPLAY_WORDS; i++) {
		if ((uint8_t)(i - first) % REPLAY_WORDS < passed)
			window->seen[i] = 0;
	}
}

bool wg_replay_accept(struct wg_replay *window, uint64_t counter)
{
	if (counter >= REJECT_AFTER_MESSAGES || counter + REPLAY_WINDOW < window->highest)
		return false;
	if (counter / 64 > window->highest / 64)
		slide(window, window->highest / 64, counter / 64);

	uint64_t *word = &window->seen[counter / 64 % REPLAY_WORDS];
	uint64_t bit = UINT64_C(1) << counter % 64;

	if (*word & bit)
		return false;
	*word |= bit;
	window->highest = MAX(window->highest, counter);
	return true;
}
