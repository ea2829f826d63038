/* Asks the kernel where packets would really go: those for each allowed prefix, and our own
 * datagrams. */
#pragma once

#include "daemon/wgctl/doctor/core/subject.h"

void check_routing(struct findings *findings, const struct subject *subject);
