#pragma once

#include "crypto/vector/poly1305.h"

/* poly1305_ifma, for a processor with no more than AVX2. */
extern const struct poly1305_kernel poly1305_ifma_model;
