/* Where the draws of a running harness come from: first an input, then a seeded generator.
 *
 * A seeded run has no input. A fuzzer's input may end at any draw, and going on at random lets a
 * loop that draws until it is satisfied end, as a supply of zeros would not. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The longest input that is fuzzed or replayed: a whole TUN frame, and draws to go with it. */
#define DRAWS_INPUT_MAX (72 * 1024)

/* Call before each run of a harness. @input is borrowed until the next call. */
void draws_begin(const uint8_t *input, size_t len, uint64_t seed);
