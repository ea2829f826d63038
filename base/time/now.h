/* Reads the clocks. For the outer layer alone: the protocols and the node are told the time. */
#pragma once

#include "base/time/clock.h"

struct instant instant_now(void);
