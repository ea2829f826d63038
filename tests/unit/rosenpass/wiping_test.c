/* Law G3: once an exchange is over, none of its secrets is left in either server, in their peers,
 * or on the stack that did the work. The linker shows us each secret as it is made. */
#include "base/bytes.h"
#include "rosenpass/scrub.h"
#include "rosenpass/state.h"
#include "tests/unit/rosenpass/fixture.h"

#include <pthread.h>
#include <string.h>

#define UNTOUCHED 0xa5

static struct sym_key secrets[512];
static size_t secret_count;
static _Alignas(4096) uint8_t stack[512 * 1024];

static void note(const void *secret)
{
	assert_true(secret_count < ARRAY_LEN(secrets));
	memcpy(&secrets[secret_count++], secret, KEY_LEN);
}

typeof(rp_keyed_hash) __real_rp_keyed_hash, __wrap_rp_keyed_hash;
typeof(kyber_generate) __real_kyber_generate, __wrap_kyber_generate;
typeof(kyber_encaps) __real_kyber_encaps, __wrap_kyber_encaps;
typeof(mceliece_encaps) __real_mceliece_encaps, __wrap_mceliece_encaps;

/* Each chaining key goes into the hash of a 32-byte label, and each key made from it comes out. */
void __wrap_rp_keyed_hash(enum rp_hash hash, struct sym_key *out, const struct sym_key *key,
			  const void *in, size_t len)
{
	bool secret = len == KEY_LEN && load_le32(in) != RP_EMPTY_DATA; /* Not a mac. */

	if (secret)
		note(key);
	__real_rp_keyed_hash(hash, out, key, in, len);
	if (secret)
		note(out);
}

void __wrap_kyber_generate(struct kyber_secret *secret, const struct kyber_seed *seed)
{
	__real_kyber_generate(secret, seed);
	note(seed->d);
	note(secret->s);
}

void __wrap_kyber_encaps(struct sym_key *shared, struct kyber_ciphertext *ct,
			 const struct kyber_public *public, const struct sym_key *m)
{
	__real_kyber_encaps(shared, ct, public, m);
	note(m);
	note(shared);
}

void __wrap_mceliece_encaps(struct sym_key *shared, uint8_t *ct, enum mceliece_form form,
			    const struct mceliece_public *public, struct rng *rng)
{
	__real_mceliece_encaps(shared, ct, form, public, rng);
	note(shared);
}

/* The first chaining key is a digest of the responder's public key, and is meant to stay. */
static bool holds_a_secret(const struct couple *c, const void *memory, size_t len)
{
	const struct sym_key *first = rp_key_digest(
		c->bob.setup.ours->key, rp_profile_hash(c->bob.setup.profile), RP_DIGEST_CK_INIT);

	for (const struct sym_key *secret = secrets; secret < secrets + secret_count; secret++)
		if (memcmp(secret, first, KEY_LEN) != 0 && memmem(memory, len, secret, KEY_LEN / 2))
			return true;
	return false;
}

static bool party_holds_a_secret(const struct couple *c, const struct party *party)
{
	return holds_a_secret(c, party->server, sizeof(*party->server)) ||
	       holds_a_secret(c, party->peer, sizeof(*party->peer));
}

static void run_on_our_stack(void *(*work)(void *), struct couple *c)
{
	pthread_attr_t attributes;
	pthread_t thread;

	memset(stack, UNTOUCHED, sizeof(stack));
	assert_int_equal(pthread_attr_init(&attributes), 0);
	assert_int_equal(pthread_attr_setstack(&attributes, stack, sizeof(stack)), 0);
	assert_int_equal(pthread_create(&thread, &attributes, work, c), 0);
	assert_int_equal(pthread_join(thread, NULL), 0);
	pthread_attr_destroy(&attributes);
}

static void *exchange(void *couple)
{
	struct couple *c = couple;

	party_exchange(&c->alice, &c->bob);
	return NULL;
}

/* The deepest bytes that anything wrote must be the scrubber's zeros, give or take its own call. */
static void assert_scrubbed_to_the_bottom(void)
{
	const uint8_t *deepest = stack;

	while (*deepest == UNTOUCHED)
		deepest++;
	assert_true(secret_is_zero(deepest + 4096, RP_SCRUB_KEM_LEN / 8));
}

static void G3_a_finished_exchange_leaves_no_secret(void **state)
{
	struct couple *c = *state;
	struct rng *rng = c->alice.setup.rng;

	for (enum rp_profile profile = 0; profile < RP_PROFILE_COUNT; profile++) {
		couple_fini(c);
		couple_init(c, profile, rng);
		secret_count = 0;
		run_on_our_stack(exchange, c);
		assert_true(holds_a_secret(c, &c->alice.key, KEY_LEN)); /* The search works. */
		assert_false(party_holds_a_secret(c, &c->alice));
		assert_false(party_holds_a_secret(c, &c->bob));
		assert_false(holds_a_secret(c, stack, sizeof(stack)));
		assert_scrubbed_to_the_bottom();
	}
}

static void G3_an_abandoned_exchange_leaves_no_secret(void **state)
{
	struct couple *c = *state;

	for (int confirming = 0; confirming < 2; confirming++) {
		secret_count = 0;
		if (confirming)
			party_confirm(&c->alice, &c->bob);
		else
			party_greet(&c->alice);
		assert_true(party_holds_a_secret(c, &c->alice));
		assert_false(party_holds_a_secret(c, &c->bob));
		party_wait(&c->alice, c->alice.now.ns + SECONDS(180));
		assert_false(party_holds_a_secret(c, &c->alice));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		COUPLE_TEST(G3_a_finished_exchange_leaves_no_secret),
		COUPLE_TEST(G3_an_abandoned_exchange_leaves_no_secret),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
