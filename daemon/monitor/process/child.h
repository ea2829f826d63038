/* Starting other processes, each in a group of its own. They inherit no descriptor but those named
 * here, and no signal's state.
 */
#pragma once

#include "daemon/monitor/process/main_loop.h"
#include "daemon/monitor/process/witness.h"

#include <sys/types.h>

#define CHILD_FD_NULL (-1) /* Gives and takes nothing. */

/* Executes wgd afresh under @name. It has none of our memory, and of
 * our environment only what it needs to find its libraries, to resolve names and to log. @extra
 * becomes its descriptor 3, unless it is CHILD_FD_NULL. Returns its id or -errno. */
MUST_USE pid_t child_spawn_self(const char *name, int input, int output, int extra);

/* A file in memory, which unlike a pipe takes any length without a reader. Returns it or -errno. */
MUST_USE int child_open_input(const char *text);

/* Runs a child to its end, with @input as its standard input. A stop signal
 * that comes meanwhile ends it. Returns 0, the -errno of starting it, or -ECHILD if it failed.
 * @error then completes a sentence that begins with the child's name. */
MUST_USE int child_run(struct main_loop *loop, const char *const *argv, const char *input,
		       struct error *error);

/* The same, with our own standard input and under @witness. Its first act must be to stop itself.
 */
MUST_USE int child_run_hook(struct main_loop *loop, const char *const *argv,
			    struct witness *witness, struct error *error);

/* "exited with status 1" and the like, for a status from wait(). */
void child_describe_end(struct error *out, int status);
