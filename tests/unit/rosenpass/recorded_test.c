/* An exchange in each role, as Rosenpass 0.2 answered it. The key is the one that it wrote out. */
#include "base/file.h"
#include "crypto/init.h"
#include "tests/laws/rosenpass/party.h"
#include "tests/support/recorded.h"
#include "tests/support/test.h"

#include <stdlib.h>
#include <string.h>

typeof(mceliece_encaps) __real_mceliece_encaps, __wrap_mceliece_encaps;

/* How much randomness it takes is the library's affair, so its results are inputs. */
void __wrap_mceliece_encaps(struct sym_key *shared, uint8_t *ct, enum mceliece_form form,
			    const struct mceliece_public *public, struct rng *rng)
{
	(void)rng;
	if (recorded_is_live())
		__real_mceliece_encaps(shared, ct, form, public, crypto_rng());
	recorded_input("mceliece_ct", ct, form);
	recorded_input("mceliece_ss", shared, sizeof(*shared));
}

/* The same in whatever order it is drawn from. */
static void fill(struct rng *rng, void *out, size_t len)
{
	(void)rng;
	memset(out, (int)len, len);
}

static void set_up(struct party *party)
{
	static struct rng steady = {fill};
	struct party_setup setup = {key_pair(0), key_pair(1), RP_V02_188, .path = party_path(1),
				    .rng = &steady};

	memset(&setup.psk, 3, KEY_LEN);
	party_init(party, &setup);
}

static void hear(struct party *party)
{
	const struct bytes heard = recorded_hear();
	struct rp_frame frame = {.len = heard.len};

	assert_true(heard.len <= sizeof(frame.bytes));
	memcpy(frame.bytes, heard.data, heard.len);
	assert_int_equal(party_take(party, &frame), RP_OK);
}

static void say(const struct party *party)
{
	recorded_say(party->last.bytes, party->last.len);
}

static void finish(struct party *party)
{
	assert_int_equal(party->events[RP_EVENT_KEY], 1);
	recorded_expect("key", &party->key, KEY_LEN);
	recorded_end();
	party_fini(party);
}

static void we_call_rosenpass(void **state)
{
	struct party party;

	(void)state;
	if (!recorded_begin("rosenpass-we-call.txt"))
		skip();
	set_up(&party);
	party_greet(&party);
	for (int round = 0; round < 2; round++) {
		say(&party);
		hear(&party);
	}
	assert_int_equal(party.events[RP_EVENT_CONFIRMED], 1);
	finish(&party);
}

static void rosenpass_calls_us(void **state)
{
	struct party party;

	(void)state;
	if (!recorded_begin("rosenpass-it-calls.txt"))
		skip();
	set_up(&party);
	for (int round = 0; round < 2; round++) {
		hear(&party);
		say(&party);
	}
	finish(&party);
}

/* The keys come from seeds, since they are too large to keep. */
static int write_keys_for_the_peer(void)
{
	static uint8_t secret[MCELIECE_SHORT_SECRET_LEN];
	struct error error;

	mceliece_secret_export_short(secret, &key_pair(1)->secret);
	return file_replace("ours.pqpk", &key_pair(0)->public, MCELIECE_PUBLIC_LEN, 0600, &error) ||
	       file_replace("pqpk", &key_pair(1)->public, MCELIECE_PUBLIC_LEN, 0600, &error) ||
	       file_replace("pqsk", secret, sizeof(secret), 0600, &error);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(we_call_rosenpass),
		cmocka_unit_test(rosenpass_calls_us),
	};

	if (!crypto_init())
		return EXIT_FAILURE;
	if (argc == 2 && strcmp(argv[1], "--write-keys") == 0)
		return write_keys_for_the_peer();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
