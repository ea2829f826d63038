#include "base/dumps.h"

#include <sys/prctl.h>
#include <sys/resource.h>

bool dumps_forbid(void)
{
	return setrlimit(RLIMIT_CORE, &(struct rlimit){0}) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0;
}
