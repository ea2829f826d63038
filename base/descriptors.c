#include "base/descriptors.h"

#include "base/compiler.h"

#include <fcntl.h>
#include <linux/close_range.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Before Linux 5.11 each takes a call, and the limit may be a billion. */
#define FD_LIMIT 65536

static void release(int first, unsigned flags)
{
	if (syscall(SYS_close_range, first, ~0U, flags) == 0)
		return;
	for (int fd = first, end = (int)MIN(sysconf(_SC_OPEN_MAX), FD_LIMIT); fd < end; fd++) {
		if (flags)
			fcntl(fd, F_SETFD, FD_CLOEXEC);
		else
			close(fd);
	}
}

void descriptors_close(int first)
{
	release(first, 0);
}

void descriptors_close_on_exec(int first)
{
	release(first, CLOSE_RANGE_CLOEXEC);
}
