/* /run/wgd/NAME.lock, held by the one host that runs or removes the interface NAME. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

/* Returns the descriptor that holds the lock, or -errno. With -EBUSY, @holder is the process that
 * has it, or 0 if that cannot be seen from here. */
MUST_USE int lock_take(const char *name, pid_t *holder, struct error *error);
/* Removes the file too. */
void lock_release(int fd, const char *name);
