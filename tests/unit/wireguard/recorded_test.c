/* A handshake in each role, and a ping, as wireguard-go answered them. */
#include "crypto/init.h"
#include "daemon/wireguard/action/send.h"
#include "tests/laws/wireguard/rig.h"
#include "tests/support/recorded.h"
#include "tests/support/seeded.h"
#include "tests/support/test.h"

#include <stdlib.h>
#include <string.h>

/* From 10.0.0.1 to 10.0.0.2. */
static const uint8_t ping[] = {0x45, 0, 0,  28, 0, 0, 0, 0, 64,	  1,	0x66, 0xdf, 10, 0,
			       0,    1, 10, 0,	0, 2, 8, 0, 0xf7, 0xff, 0,    0,    0,	0};

/* Every byte of a key is its number: 1 for ours, 2 for the peer's and 3 for the preshared one. */
static struct rig *set_up(void)
{
	static uint8_t keys[5][KEY_LEN];
	static struct seeded seeded;

	for (int i = 0; i < 5; i++)
		memset(keys[i], i, KEY_LEN);
	seeded_init(&seeded, 1);

	struct rig *rig = rig_new(&seeded.rng);

	rig_set_identity(rig, keys[1]);
	remote_replace(&rig->remotes[0], model_party(keys[2]));
	memcpy(&rig->remotes[0].psk, keys[3], KEY_LEN);
	rig_route(&rig->remotes[0], "10.0.0.2/32");
	rig->now.wall = (struct timespec){.tv_sec = 1700000000};
	rig_script(rig, keys[4], 4);
	rig_script(rig, keys[4], KEY_LEN);
	return rig;
}

static void say(const struct rig *rig)
{
	recorded_say(rig_last_sent(rig)->data, rig_last_sent(rig)->len);
}

static void hear(struct rig *rig)
{
	const struct bytes heard = recorded_hear();

	assert_int_equal(rig_receive(rig, &rig->remotes[0].path, heard.data, heard.len), WG_OK);
}

static void finish_with_a_ping(struct rig *rig)
{
	assert_int_equal(rig_send(rig, ping, sizeof(ping)), WG_OK);
	say(rig);
	hear(rig);
	assert_int_equal(rig->delivered.count, 1);
	assert_int_equal(rig->delivered.at[0].len, sizeof(ping));
	assert_memory_equal(rig->delivered.at[0].data + 12, "\12\0\0\2\12\0\0\1\0", 9);
	recorded_end();
	rig_free(rig);
}

static void we_call_wireguard_go(void **state)
{
	(void)state;
	if (!recorded_begin("wireguard-we-call.txt"))
		skip();

	struct rig *rig = set_up();

	wg_peer_initiate_now(rig->remotes[0].peer, &rig->now);
	say(rig);
	hear(rig);
	finish_with_a_ping(rig);
}

static void wireguard_go_calls_us(void **state)
{
	(void)state;
	if (!recorded_begin("wireguard-it-calls.txt"))
		skip();

	struct rig *rig = set_up();

	hear(rig);
	say(rig);
	hear(rig); /* Its keepalive. */
	finish_with_a_ping(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(we_call_wireguard_go),
		cmocka_unit_test(wireguard_go_calls_us),
	};

	return crypto_init() ? cmocka_run_group_tests(tests, NULL, NULL) : EXIT_FAILURE;
}
