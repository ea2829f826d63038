#include "daemon/monitor/process/retry.h"

#include "base/log.h"

#include <errno.h>
#include <unistd.h>

#define PAUSE_US 20000
#define TRIES_MAX 100

bool retry_if_busy(int failure, int *tries)
{
	if ((failure != -EBUSY && failure != -EADDRINUSE) || *tries == TRIES_MAX)
		return false;
	if (++*tries == 1)
		log_debug("waiting for an earlier daemon to let go");
	usleep(PAUSE_US);
	return true;
}
