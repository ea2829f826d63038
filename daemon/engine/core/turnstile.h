/* Lets threads through one at a time, in the order of their tickets, which count from 0. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

struct turnstile {
	_Alignas(64) atomic_uint serving; /* On a cache line of its own, since waiters poll it. */
	atomic_uint sleepers;
	pthread_mutex_t lock;
	pthread_cond_t turned;
};

#define TURNSTILE_INIT                                                                \
	{                                                                             \
		.lock = PTHREAD_MUTEX_INITIALIZER, .turned = PTHREAD_COND_INITIALIZER \
	}

/* Returns at once for the ticket that is being served. Adds any time that it spins to @spun_ns. */
void turnstile_enter(struct turnstile *turnstile, unsigned ticket, uint64_t *spun_ns);
void turnstile_leave(struct turnstile *turnstile);
