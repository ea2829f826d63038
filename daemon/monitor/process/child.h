/* Starting other processes. They inherit no descriptor but those named here, and no signal's state.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <sys/types.h>

struct host;

#define OUR_EXECUTABLE "/proc/self/exe"
#define CHILD_FD_NULL (-1) /* Stands for /dev/null. */

struct child_setup {
	const char *program;	 /* Looked for in $PATH. */
	const char *const *argv; /* Anyone can read these, so they hold no secret. */
	char *const *environment;
	int input, output;
	int extra; /* Becomes descriptor 3, unless it is CHILD_FD_NULL. */
};

/* Starts a child in a process group of its own. Returns its id or -errno. */
MUST_USE pid_t child_spawn(const struct child_setup *setup);

/* Runs a child to its end, with @input, which may be NULL, as its standard input. A stop signal
 * that comes meanwhile ends it. Returns 0, the -errno of starting it, or -ECHILD if it failed.
 * @error then completes a sentence that begins with the child's name. */
MUST_USE int child_run(struct host *host, const char *const *argv, const char *input,
		       struct error *error);

/* "exited with status 1" and the like, for a status from wait(). */
void child_describe_end(struct error *out, int status);
