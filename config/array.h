/* Growth of the arrays in requests and configurations, whose elements may hold secrets. */
#pragma once

#include "base/compiler.h"

/* Makes room for @more zeroed elements after the first @count, and returns where the array now is.
 * If it moves, the old one is wiped and freed. Without memory, returns NULL and changes nothing.
 * @more is at least 1. A @capacity below @count is taken to mean that the array is full. */
MUST_USE void *array_grow(void *items, size_t *capacity, size_t count, size_t more, size_t size);
