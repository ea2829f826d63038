/* Gathering the evidence for `wgctl doctor` from a running daemon: probes its peers, and watches
 * until each has answered or has had its time. */
#pragma once

#include "config/file/config.h"
#include "daemon/wgctl/client/daemons.h"
#include "daemon/wgctl/doctor/core/findings.h"

/* @config is the daemon's file, or zeroed if it has none. @only is one of the peers in
 * @daemon->status, or NULL for all. Replaces that status. Returns false, having said why, if the
 * daemon stops answering . */
MUST_USE bool examine(struct findings *findings, struct daemon *daemon, const struct config *config,
		      const json_t *only);
