#include "rosenpass/scrub.h"

#include "crypto/secret.h"

#include <alloca.h>

__attribute__((noinline)) void rp_scrub_stack(size_t len)
{
	secret_wipe(alloca(len), len);
}
