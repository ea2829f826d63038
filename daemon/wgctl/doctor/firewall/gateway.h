/* Whether this host can do for its peers what its file suggests: be called, forward, and be an
 * exit. No packet is needed. */
#pragma once

#include "daemon/wgctl/doctor/core/subject.h"

void gateway_examine(struct findings *findings, const struct subject *subject);
