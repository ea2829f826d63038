/* What the system round a running daemon withholds from it, or from wg(8). */
#pragma once

#include "daemon/wgctl/doctor/core/subject.h"

void neighbours_examine(struct findings *findings, const struct subject *subject);
