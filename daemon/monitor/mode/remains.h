/* Finds what an earlier run has left: after a crash, a restart, a stop under KillSwitch, or
 * --block. */
#pragma once

#include "daemon/monitor/mode/monitor.h"

enum remains {
	REMAINS_NONE,
	REMAINS_RECORDED, /* In the state file. The link is there if the interface has an index. */
	REMAINS_UNRECORDED, /* In the kernel alone, as after a container's restart. */
	REMAINS_ELSEWHERE,  /* The state file is another network namespace's. */
	REMAINS_UNUSABLE,   /* See the error. */
};

/* What every way of changing a tunnel needs first. */
MUST_USE bool remains_prepare(struct monitor *m, struct error *error);
/* Call it with the lock, and with the file if that can be read. From then on the state file is
 * kept. */
MUST_USE enum remains remains_find(struct monitor *m, struct error *error);
