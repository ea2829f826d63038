/* Keeps keys out of swap. How, depends on where the C library puts small allocations. */
#include "crypto/secret.h"
#include "daemon/sandbox/sandbox.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define MAIN_STACK_LEN (192 * 1024)

bool sandbox_lock_stack(size_t len)
{
	/* The main thread's stack exists only as far as it has been used. */
	secret_wipe_stack(len);
	return mlock2((char *)__builtin_frame_address(0) - len, len, MLOCK_ONFAULT) == 0;
}

/* Returns whether there is no limit now. */
static bool raise_limit(void)
{
	struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};

	if (setrlimit(RLIMIT_MEMLOCK, &limit) < 0 && getrlimit(RLIMIT_MEMLOCK, &limit) == 0)
		setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){limit.rlim_max, limit.rlim_max});
	return limit.rlim_max == RLIM_INFINITY;
}

void sandbox_lock_heap(struct sandbox *sandbox)
{
	char *end = sandbox->heap_start ? sbrk(0) : NULL;

	if (end == sandbox->heap_end)
		return;
	sandbox->heap_end = end;
	/* What lies within the limit stays locked even if this fails. */
	if (mlock2(sandbox->heap_start, (size_t)(end - sandbox->heap_start), MLOCK_ONFAULT) < 0)
		sandbox->memory_lock = false;
}

#ifdef WGD_HAS_MALLINFO2
/* Has glibc keep one heap, and returns its start. */
static char *find_heap(void)
{
	malloc_trim(0);
	mallopt(M_ARENA_MAX, 1);
	/* Left to adapt, this would rise, and a big request's buffers would stay in the heap. */
	mallopt(M_MMAP_THRESHOLD, SECRET_HEAP_MAX);
	return (char *)sbrk(0) - mallinfo2().arena;
}
#else
static char *first_break;

__attribute__((constructor(101))) static void note_first_break(void)
{
	first_break = sbrk(0);
}

/* The static program has the one of musl's two allocators that keeps a heap. The other gives NULL.
 */
static char *find_heap(void)
{
	void *sample = malloc(SECRET_HEAP_MAX / 2);
	const uintptr_t at = (uintptr_t)sample;

	free(sample);
	return (uintptr_t)first_break <= at && at < (uintptr_t)sbrk(0) ? first_break : NULL;
}
#endif

/* Keys are small, so they all lie in the heap. Without one, everything must be locked; under a
 * limit, that would count the public keys and the packet buffers, and make allocations fail. */
void sandbox_lock_memory(struct sandbox *sandbox)
{
	const bool is_unlimited = raise_limit();

	munlockall(); /* Only then can free pages be given back. */
	sandbox->heap_start = sandbox->heap_end = find_heap();
	sandbox->memory_lock =
		sandbox_lock_stack(MAIN_STACK_LEN) &&
		(sandbox->heap_start ||
		 (is_unlimited && mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT) == 0));
	sandbox_lock_heap(sandbox);
}
