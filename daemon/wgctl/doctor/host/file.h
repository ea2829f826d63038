/* The checks of the file, and of the daemon against it. */
#pragma once

#include "daemon/wgctl/doctor/core/subject.h"

/* Mistakes in a file that loads all the same. */
void check_flaws(struct findings *findings, const struct subject *subject);
/* Whether the daemon runs what the file says now. */
void check_agreement(struct findings *findings, const struct subject *subject);
void check_hooks(struct findings *findings, const struct subject *subject);
/* Peers that we cannot call, and that cannot be expected to call us. */
void check_endpoints(struct findings *findings, const struct subject *subject);
