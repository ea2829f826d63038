/* Constant time, checked by telling Valgrind that secrets are uninitialised: it then reports each
 * branch and each address that depends on one.
 *
 * The shipped objects carry no marks. What may become public does so in taint.c, which the linker
 * puts in front of the functions concerned. */
#pragma once

#include "tests/support/test.h"

#include <stdbool.h>

/* Fills @bytes at random, and marks them. */
void taint_draw(void *bytes, size_t len);
/* Returns @verdict without its mark. */
bool taint_publish(bool verdict);
/* While set, whether two secrets are equal is public, as the verdict on a mac is. */
extern bool taint_verdicts_are_public;

/* Fails if anything has been reported since the last call. */
void taint_expect_no_leak(void);
/* The same, and then the control: a branch on @result must be reported. That shows that the marks
 * went through the code under test. */
void taint_expect_secret_result(const void *result);
/* Fails unless something has been reported since the last call. */
void taint_expect_leak(void);

/* A cmocka set-up. */
int taint_reset(void **state);
