/* Law P2, on the search alone. */
#include "daemon/wireguard/path/search.h"
#include "tests/laws/law.h"

/* Returns the number of tries. */
static unsigned search_once(struct wg_search *search, uint32_t truth, unsigned loss_percent,
			    const struct instant *now)
{
	unsigned tries = 0;

	for (wg_search_begin(search, now); search->size; tries++) {
		LAW_CHECK(tries < 100 && search->size <= search->top);
		wg_search_learn(search, search->size <= truth && law_below(100) >= loss_percent,
				now);
		LAW_CHECK(SEARCH_FLOOR <= search->limit && search->limit <= search->top);
	}
	return tries;
}

static uint32_t best_for(uint32_t truth, uint32_t top)
{
	return truth >= top ? top : truth / 16 * 16;
}

LAW(P2, the_next_upward_search_undoes_what_loss_has_done, 3000)
{
	const uint32_t top = 1280 + (uint32_t)law_below(law_bool() ? 200 : 8000);
	struct instant now = {.ns = law_below(UINT64_C(1) << 60)};
	uint32_t truth = top;
	struct wg_search search;

	wg_search_init(&search, top);
	for (uint64_t n = law_below(8); n > 0; n--) {
		if (law_below(3) == 0)
			truth = SEARCH_FLOOR + (uint32_t)law_below(top);
		/* The first may go upwards, and take what is known for granted. */
		for (int i = 0; i < 2; i++)
			search_once(&search, truth, (unsigned)law_below(101), &now);
		LAW_CHECK(search.limit <= truth);
		now.ns += law_below(100) * NS_PER_S;
	}
	now.ns += SEARCH_AGAIN_NS;
	search_once(&search, truth, 0, &now);
	LAW_CHECK(search.limit == best_for(truth, top));
	/* A limit that holds costs one try to confirm. */
	LAW_CHECK(search_once(&search, truth, 0, &now) == 1);
}
