/* Where the C libraries differ about the messages of a socket. */
#pragma once

#include <sys/socket.h>

/* As sendmmsg(), of which musl's makes a system call for each message. */
int send_messages(int fd, struct mmsghdr *messages, size_t count);

/* musl's own macro mixes signs. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsign-conversion"
#pragma GCC diagnostic ignored "-Wsign-compare"
static inline struct cmsghdr *control_next(struct msghdr *message, struct cmsghdr *control)
{
	return CMSG_NXTHDR(message, control);
}
#pragma GCC diagnostic pop
