#include "tun/kernel/messages.h"

#include <sys/syscall.h>
#include <unistd.h>

int send_messages(int fd, struct mmsghdr *messages, size_t count)
{
	return (int)syscall(SYS_sendmmsg, fd, messages, count, 0);
}
