#include "base/time/now.h"

struct instant instant_now(void)
{
	struct timespec boot;
	struct instant now;

	clock_gettime(CLOCK_BOOTTIME, &boot);
	clock_gettime(CLOCK_REALTIME, &now.wall);
	now.ns = (uint64_t)boot.tv_sec * NS_PER_S + (uint64_t)boot.tv_nsec;
	return now;
}
