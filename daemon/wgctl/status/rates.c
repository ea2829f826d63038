#include "daemon/wgctl/status/rates.h"

#include "base/compiler.h"
#include "base/time/clock.h"

#include <string.h>

void rates_sample(struct rates *rates, uint64_t total, uint64_t now_ns)
{
	double rate = 0;

	if (rates->begun && total >= rates->total && now_ns > rates->at_ns)
		rate = (double)(total - rates->total) * NS_PER_S / (double)(now_ns - rates->at_ns);
	memmove(rates->per_second, rates->per_second + 1, (RATES_KEPT - 1) * sizeof(uint64_t));
	rates->per_second[RATES_KEPT - 1] = (uint64_t)MIN(rate, (double)INT64_MAX);
	rates->begun = true;
	rates->total = total;
	rates->at_ns = now_ns;
}

uint64_t rates_latest(const struct rates *rates)
{
	return rates->per_second[RATES_KEPT - 1];
}

uint64_t rates_sum(const struct rates *rates)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < RATES_KEPT; i++)
		sum += rates->per_second[i];
	return sum;
}

struct shown rates_graph(const struct rates *rates)
{
	static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
	const size_t steps = ARRAY_LEN(bars) - 2;
	struct shown graph = {.width = RATES_KEPT};
	char *at = graph.text;
	uint64_t peak = 0;

	for (size_t i = 0; i < RATES_KEPT; i++)
		peak = MAX(peak, rates->per_second[i]);
	for (size_t i = 0; i < RATES_KEPT; i++) {
		uint64_t rate = rates->per_second[i];
		size_t bar = rate ? 1 + (size_t)((double)rate / (double)peak * (double)steps) : 0;

		at = stpcpy(at, bars[bar]);
	}
	return graph;
}
