#include "tests/constant_time/taint.h"

#include "crypto/init.h"
#include "crypto/kem/kyber_poly.h"

#include <valgrind/memcheck.h>

bool taint_verdicts_are_public;
static unsigned reports_seen;

__typeof__(secret_equal) __real_secret_equal, __wrap_secret_equal;
__typeof__(kyber_poly_uniform) __real_kyber_poly_uniform, __wrap_kyber_poly_uniform;

bool __wrap_secret_equal(const void *a, const void *b, size_t len)
{
	bool equal = __real_secret_equal(a, b, len);

	return taint_verdicts_are_public ? taint_publish(equal) : equal;
}

/* rho comes from the secret seed, but is sent as part of the public key. */
void __wrap_kyber_poly_uniform(struct kyber_poly *f, const uint8_t rho[KEY_LEN], uint8_t first,
			       uint8_t second)
{
	(void)VALGRIND_MAKE_MEM_DEFINED(rho, KEY_LEN);
	__real_kyber_poly_uniform(f, rho, first, second);
}

bool taint_publish(bool verdict)
{
	(void)VALGRIND_MAKE_MEM_DEFINED(&verdict, sizeof(verdict));
	return verdict;
}

void taint_draw(void *bytes, size_t len)
{
	rng_fill(crypto_rng(), bytes, len);
	(void)VALGRIND_MAKE_MEM_UNDEFINED(bytes, len);
}

static unsigned new_reports(void)
{
	unsigned before = reports_seen;

	reports_seen = VALGRIND_COUNT_ERRORS;
	return reports_seen - before;
}

void taint_expect_no_leak(void)
{
	assert_int_equal(new_reports(), 0);
}

void taint_expect_leak(void)
{
	assert_int_not_equal(new_reports(), 0);
}

void taint_expect_secret_result(const void *result)
{
	taint_expect_no_leak();
	if (*(const uint8_t *)result == 0)
		__asm__ volatile("nop");
	taint_expect_leak();
}

int taint_reset(void **state)
{
	(void)state;
	taint_verdicts_are_public = false;
	new_reports();
	return 0;
}
