/* The layers that keep a bug in a child that reads the network from being worth much
 * (docs/security.md).
 *
 * Those that need a privilege are taken where the process has it, and reported either way. Those
 * that need none must succeed. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <sys/types.h>

struct sandbox {
	bool user;	    /* Runs as a user of its own. */
	bool capabilities;  /* Has none. */
	bool no_new_privs;  /* Can gain none. */
	bool filesystem;    /* Its root is an empty directory. */
	bool seccomp;	    /* May make only the system calls that it needs. */
	bool memory_lock;   /* The heap and the stacks, which hold every key, cannot be swapped. */
	bool no_core_dumps; /* Nor can they be dumped or traced. */
	char *heap_start, *heap_end; /* What has been locked. */
};

/* A user and group id for our child, which no account and no other daemon's child has. It is 0 if
 * we lack the privileges for that. */
uid_t sandbox_own_id(void);

/* The first step, while there is one thread: gives up the file system and every privilege, and
 * takes the @id unless that is 0. */
MUST_USE bool sandbox_drop_privileges(struct sandbox *sandbox, uid_t id, struct error *error);
/* The last step, once every thread runs: from here on, other system calls fail with EPERM. */
MUST_USE bool sandbox_filter(struct sandbox *sandbox, struct error *error);

/* Both steps for the doorman. */
MUST_USE bool sandbox_confine_doorman(struct error *error);

/* Both steps for a look-up of names. It may still open sockets, and read files if it can be kept
 * from our secrets. */
MUST_USE bool sandbox_confine_lookup(struct error *error);

/* Locks the heap and the main thread's stack, as far as the limit allows. Part of the first step.
 */
void sandbox_lock_memory(struct sandbox *sandbox);
/* Locks what the heap has gained. Costs no system call if that is nothing. */
void sandbox_lock_heap(struct sandbox *sandbox);
/* Locks the next @len bytes of the calling thread's stack. */
bool sandbox_lock_stack(size_t len);

/* Whether this process holds @capability, such as CAP_KILL. */
bool sandbox_has_capability(int capability);
