/* Whether the TcpEndpoints of the file take calls, which shows otherwise only once UDP is blocked.
 */
#pragma once

#include "daemon/wgctl/doctor/core/subject.h"

void tcp_examine(struct findings *findings, const struct subject *subject);
