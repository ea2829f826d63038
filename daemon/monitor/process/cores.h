/* How many processors this process can really keep busy. */
#pragma once

#include <stddef.h>

/* At least 1: those of its affinity, as far as the quotas of its control groups pay for them. */
size_t cores_count(void);
