/* Dealing with the daemon that runs from a file which a command edits. Each call finds that daemon,
 * whatever its interface is called, and waits for one whose engine or socket is being replaced. */
#pragma once

#include "base/compiler.h"
#include "base/error.h"

enum reload_outcome {
	RELOAD_NOBODY, /* No daemon runs from the file, or it will read it by itself. */
	RELOAD_DONE,
	RELOAD_REFUSED, /* The file has a fault. */
	RELOAD_FAILED,	/* After either of these, the peers that the file has lost are out. */
	RELOAD_UNANSWERED,
};

/* Logs why, unless it is done. */
MUST_USE enum reload_outcome reload_if_running(const char *name, const char *config_path);

/* For a file with SaveConfig: has the daemon write what `wg` has changed, so that an edit begins
 * from that. Returns 0 or -errno. */
MUST_USE int save_if_running(const char *name, const char *config_path, struct error *error);
