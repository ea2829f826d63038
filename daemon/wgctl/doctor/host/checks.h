/* The checks that need no packet: they read the file and ask the kernel. Both `wgctl doctor` and
 * `wgctl check` run them all. To add one, write it and list it in checks.c. */
#pragma once

#include "daemon/wgctl/doctor/core/findings.h"
#include "daemon/wgctl/doctor/core/subject.h"

void checks_run(struct findings *findings, const struct subject *subject);
