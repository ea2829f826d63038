#include "daemon/wireguard/path/search.h"

#include "daemon/wireguard/packet/inner.h"

void wg_search_init(struct wg_search *search, uint32_t top)
{
	*search = (struct wg_search){.top = top, .limit = MIN(top, SEARCH_USUAL)};
}

void wg_search_begin(struct wg_search *search, const struct instant *now)
{
	search->is_upwards = search->known < search->top && now->ns >= search->rise_ns;
	search->size = search->is_upwards ? search->top : search->known;
	search->good = MAX(search->is_upwards ? search->known : 0, MIN(SEARCH_FLOOR, search->top));
	search->bad = search->size + 1;
	search->misses = 0;
}

/* Packets are padded, so only multiples of the padding are worth a try. Returns 0 if none is left.
 */
static uint32_t next_size(const struct wg_search *search)
{
	const uint32_t step = INNER_PADDING_MULTIPLE;
	const uint32_t middle =
		MAX((search->good + search->bad) / 2, search->good + step) / step * step;

	if (search->good < SEARCH_USUAL && SEARCH_USUAL < search->bad)
		return SEARCH_USUAL;
	return middle < search->bad ? middle : 0;
}

void wg_search_learn(struct wg_search *search, bool has_passed, const struct instant *now)
{
	if (has_passed) {
		search->good = search->size;
		search->limit = MAX(search->limit, search->size);
	} else {
		if (search->size <= search->limit)
			search->limit =
				MAX(search->good, search->size > SEARCH_USUAL ? SEARCH_USUAL : 0);
		if (++search->misses < SEARCH_TRIES)
			return;
		search->bad = search->size;
	}
	search->misses = 0;
	search->size = next_size(search);
	if (search->size)
		return;
	if (search->good < (search->known ? search->known : search->top))
		search->rise_ns = now->ns + SEARCH_SOON_NS;
	else if (search->is_upwards)
		search->rise_ns = now->ns + SEARCH_AGAIN_NS;
	search->known = search->limit = search->good;
}
