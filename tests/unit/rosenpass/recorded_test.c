/* An exchange in each role, as Rosenpass 0.2 and its main branch answered it.
 * The key is the one that it wrote out. */
#include "base/file.h"
#include "crypto/init.h"
#include "rosenpass/inbox.h"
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

static const struct scene {
	const char *name, *label;
	enum rp_profile profile;
	bool it_calls, has_cookie;
} scenes[] = {
	{"rosenpass-we-call.txt", NULL, RP_V02_188, false, false},
	{"rosenpass-it-calls.txt", NULL, RP_V02_188, true, false},
	{"main-v03-label-we-call.txt", "example.org,first,second", RP_V03_188, false, false},
	{"main-v03-cookie-we-call.txt", NULL, RP_V03_188, false, true},
	{"main-v03-label-cookie-it-calls.txt", "example.org,first,second", RP_V03_188, true, true},
	{"main-v02-cookie-we-call.txt", NULL, RP_V02_188, false, true},
	{"main-v02-label-cookie-it-calls.txt", "example.org,first,second", RP_V02_188, true, true},
};

static void set_up(struct party *party, const struct scene *scene)
{
	static struct rng steady = {fill};
	struct party_setup setup = {key_pair(0),	   key_pair(1),		  scene->profile,
				    .label = scene->label, .path = party_path(1), .rng = &steady};

	memset(&setup.psk, 3, KEY_LEN);
	party_init(party, &setup);
}

static struct rp_frame hear(void)
{
	const struct bytes heard = recorded_hear();
	struct rp_frame frame = {.len = heard.len};

	assert_true(heard.len <= sizeof(frame.bytes));
	memcpy(frame.bytes, heard.data, heard.len);
	return frame;
}

static void take(struct party *party)
{
	const struct rp_frame frame = hear();

	assert_int_equal(party_take(party, &frame), RP_OK);
}

static void say(const struct party *party)
{
	recorded_say(party->last.bytes, party->last.len);
}

static void call(struct party *party, const struct scene *scene)
{
	party_greet(party);
	for (int round = 0; round < 2 + scene->has_cookie; round++) {
		say(party);
		take(party);
	}
	assert_int_equal(party->events[RP_EVENT_CONFIRMED], 1);
}

/* The caller is a stranger, behind a full queue that only a good cookie passes. */
static void demand_cookie(struct party *party)
{
	struct rp_frame frame = {{RP_INIT_HELLO}, 1092};

	party_sign(&frame, party, RP_V02_188);
	for (uint32_t i = 0; i < RP_INBOX_QUEUE_MAX; i++)
		assert_int_equal(party_post(party, &frame, party_path(1000 + i)), RP_OK);
	frame = hear();
	assert_int_not_equal(party_post(party, &frame, party_path(2)), RP_OK);
	say(party);
	frame = hear();
	assert_int_equal(party_post(party, &frame, party_path(2)), RP_OK);
	party_work(party);
}

static void answer(struct party *party, const struct scene *scene)
{
	if (scene->has_cookie)
		demand_cookie(party);
	else
		take(party);
	say(party);
	take(party);
	say(party);
}

static void play(void **state)
{
	const struct scene *scene = *state;
	struct party party;

	if (!recorded_begin(scene->name))
		skip();
	set_up(&party, scene);
	(scene->it_calls ? answer : call)(&party, scene);
	assert_int_equal(party.events[RP_EVENT_KEY], 1);
	recorded_expect("key", &party.key, KEY_LEN);
	recorded_end();
	party_fini(&party);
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
	struct CMUnitTest tests[ARRAY_LEN(scenes)];

	for (size_t i = 0; i < ARRAY_LEN(scenes); i++)
		tests[i] =
			(struct CMUnitTest){scenes[i].name, play, NULL, NULL, (void *)&scenes[i]};
	if (!crypto_init())
		return EXIT_FAILURE;
	if (argc == 2 && strcmp(argv[1], "--write-keys") == 0)
		return write_keys_for_the_peer();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
