/* An exchange with a real peer, as tests/data/record once had it.
 *
 * A test plays our side. In a replay, what it says must be what the peer accepted then, and what it
 * hears is what the peer sent. With $WGD_RECORD it talks to a peer over the UDP socket that is its
 * standard input, and writes the file. */
#pragma once

#include "tests/support/vectors.h"

/* @name is a file in tests/data/recorded. When recording, returns false for all but $WGD_RECORD. */
bool recorded_begin(const char *name);
void recorded_end(void);
bool recorded_is_live(void);

void recorded_say(const void *bytes, size_t len);
/* Valid until the next call. */
struct bytes recorded_hear(void);
/* A value that we computed: in a replay it must be the same. */
void recorded_expect(const char *name, const void *bytes, size_t len);
/* A value that we drew at random: in a replay it is filled in. */
void recorded_input(const char *name, void *bytes, size_t len);
