/* /run/wgd/NAME.lock, held by the one monitor that runs or removes the interface NAME. */
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <sys/types.h>

/* Returns the descriptor that holds the lock, or -errno. With -EBUSY, @holder is the process that
 * has it, or 0 if that cannot be seen from here. It is -EXDEV if that process is in another network
 * namespace, which shares our /run. */
MUST_USE int lock_take(const char *name, pid_t *holder, struct error *error);
/* Removes the file too. */
void lock_release(int fd, const char *name);

/* A number for our network namespace, which no other has while this one lasts. 0 if unknown. */
uint32_t lock_namespace(void);
