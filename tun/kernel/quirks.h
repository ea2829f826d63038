/* Kernels that accept an offload and then get it wrong, which no probe can see. */
#pragma once

/* The offloads to leave alone under @release, which is as uname(2) gives it. */
unsigned quirks_broken_offloads(const char *release);
