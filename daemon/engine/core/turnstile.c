#include "daemon/engine/core/turnstile.h"

#include "base/time/now.h"

/* About as long as a batch's write takes. Sleeping and waking would cost as much again. */
#define SPIN_NS (50 * NS_PER_US)

void turnstile_enter(struct turnstile *turnstile, unsigned ticket, uint64_t *spun_ns)
{
	if (turnstile->serving == ticket)
		return;

	const uint64_t start_ns = instant_now().ns;
	uint64_t spent_ns = 0;

	while (turnstile->serving != ticket && spent_ns < SPIN_NS)
		spent_ns = instant_now().ns - start_ns;
	*spun_ns += spent_ns;
	if (turnstile->serving == ticket)
		return;
	pthread_mutex_lock(&turnstile->lock);
	turnstile->sleepers++;
	while (turnstile->serving != ticket)
		pthread_cond_wait(&turnstile->turned, &turnstile->lock);
	turnstile->sleepers--;
	pthread_mutex_unlock(&turnstile->lock);
}

void turnstile_leave(struct turnstile *turnstile)
{
	turnstile->serving++;
	if (!turnstile->sleepers)
		return;
	pthread_mutex_lock(&turnstile->lock);
	pthread_cond_broadcast(&turnstile->turned);
	pthread_mutex_unlock(&turnstile->lock);
}
