/* What the tests of config/ share: keys, and a working directory of their own. */
#pragma once

#include "config/file/config.h"
#include "tests/support/test.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Every byte of a key is its number. */
#define KEY_0 "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="
#define KEY_1 "AQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQE="
#define KEY_2 "AgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgI="
#define KEY_3 "AwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwM="
#define HEX_1 "0101010101010101010101010101010101010101010101010101010101010101"
#define HEX_2 "0202020202020202020202020202020202020202020202020202020202020202"
#define HEX_3 "0303030303030303030303030303030303030303030303030303030303030303"

#define INTERFACE "[Interface]\n"
#define PEER_1 "[Peer]\nPublicKey = " KEY_1 "\n"
#define PEER_2 "[Peer]\nPublicKey = " KEY_2 "\n"
#define OUR_PAIR INTERFACE "RosenpassSecretKey = sk\nRosenpassPublicKey = pk\n"

#define CONF "wg0.conf"

/* cmocka's set-up and tear-down for a group, which runs in an empty directory. */
int scratch_enter(void **state);
int scratch_leave(void **state);

/* Files have mode 0600. What is read lasts until the next call. */
void scratch_write_bytes(const char *path, const void *bytes, size_t len);
void scratch_write(const char *path, const char *text);
const char *scratch_read(const char *path);
/* Writes the pair sk and pk, sk-0.2 in the older layout, and pk1 and pk2, filled with 1 and 2. */
void scratch_write_keys(void);

/* The canonical form, which lasts until the next call. */
const char *canonical(const struct config *config);
void repeat(struct buffer *out, const char *text, size_t count);

#define assert_holds(text, part)                                              \
	do {                                                                  \
		const char *whole = (text);                                   \
		if (!strstr(whole, part))                                     \
			fail_msg("\"%s\" does not hold \"%s\"", whole, part); \
	} while (0)
