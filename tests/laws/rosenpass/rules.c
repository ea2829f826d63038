/* The laws of three small decisions. These are also proved: see proofs.ini. */
#include "daemon/node/handover.h"
#include "rosenpass/handshake/biscuit.h"
#include "tests/laws/law.h"

#include <stdlib.h>

#define LIFETIME_NS UINT64_C(180000000000)

/* Any number, but in a seeded run mostly one within @reach of @centre. */
static uint64_t draw_near(uint64_t centre, uint64_t reach)
{
	return law_below(8) ? centre - reach + law_below(2 * reach + 1) : law_u64();
}

/* The buffer ends after the type, so a read of anything else is out of bounds. */
LAW(R12, the_gate_admits_seven_shapes, 20000)
{
	static const size_t likely[] = {1, 64, 176, 1060, 1092, 1100, 1132};
	const size_t len = (size_t)draw_near(likely[law_below(ARRAY_LEN(likely))], 1);
	const uint8_t type = (uint8_t)draw_near(0x83, 4);
	uint8_t *data = len ? malloc(1) : NULL;
	struct rp_message message = {0};

	if (data)
		data[0] = type;

	bool admitted = rp_message_gate(&message, data, len) == RP_OK;
	bool long_form = (type == 0x81 && len == 1092) || (type == 0x82 && len == 1132) ||
			 (type == 0x86 && len == 1092);
	bool short_form = (type == 0x81 && len == 1060) || (type == 0x82 && len == 1100) ||
			  (type == 0x83 && len == 176) || (type == 0x84 && len == 64) ||
			  (type == 0x86 && len == 1060);

	LAW_CHECK(admitted == (long_form || short_form));
	if (admitted)
		LAW_CHECK(message.bytes == data && message.len == len && message.type == type &&
			  message.form == (long_form ? 188 : 156));
	free(data);
}

/* Follows one number through one step. If it was void before, it is void after: so no number goes
 * live twice, or after a higher one, or after its peer has been added again. */
LAW(R4, a_void_biscuit_number_stays_void, 20000)
{
	const struct rp_biscuit_jar jar = {.last_number = law_u64()};
	const uint64_t drawn = draw_near(jar.last_number, 4);
	const struct rp_biscuit_mark before = {MIN(drawn, jar.last_number), law_bool()};
	const uint64_t watched = draw_near(before.number, 3), number = draw_near(before.number, 3);
	struct rp_biscuit_mark mark = before;
	bool is_void = watched <= before.number;

	if (law_bool()) {
		mark = rp_biscuit_floor(&jar);
		is_void |= watched <= jar.last_number;
		LAW_CHECK(mark.number == jar.last_number && !mark.spent);
	} else {
		enum rp_biscuit_age age = rp_biscuit_spend(&mark, number);

		is_void |= watched <= number;
		LAW_CHECK((age == RP_BISCUIT_FRESH) == (number > before.number));
		LAW_CHECK((age == RP_BISCUIT_REPEATED) ==
			  (before.spent && number == before.number));
		LAW_CHECK(mark.spent == (before.spent || age == RP_BISCUIT_FRESH));
	}
	LAW_CHECK(is_void == (watched <= mark.number));
	LAW_CHECK(is_void == (rp_biscuit_spend(&mark, watched) != RP_BISCUIT_FRESH));
}

/* Any @count keys. Each key's id is its place, from 1. */
static void draw_ring(struct keyring *ring, size_t count, const struct instant *now)
{
	const size_t expired = law_below(count + 1);

	ring->count = count;
	for (size_t i = 0; i < count; i++) {
		ring->keys[i].id = i + 1;
		ring->keys[i].born_ns =
			draw_near(now->ns - LIFETIME_NS - 1 + (i < expired ? 0 : 3), 1);
		ring->keys[i].confirmed = law_bool();
	}
}

static void check_offer(size_t held)
{
	static struct exchange exchange;
	static struct peer peer;
	struct keyring *ring = &exchange.handover.keys;
	const struct instant now = {.ns = law_u64()};
	struct wg_psk psks[WG_MAX_PSKS];
	bool alive[KEYRING_SIZE];
	size_t live = 0, newest_confirmed = 0;

	peer.exchange = &exchange;
	exchange.settings.optional = law_bool();
	draw_ring(ring, held, &now);
	for (size_t i = 0; i < held; i++) {
		alive[i] = now.ns < ring->keys[i].born_ns + LIFETIME_NS;
		if (live && !alive[i])
			return; /* Keys come in the order of their births, so there is no such ring.
				 */
		live += alive[i];
		if (alive[i] && ring->keys[i].confirmed)
			newest_confirmed = i + 1;
	}

	const size_t count = handover_psks(&peer, psks, &now);
	const bool classical = exchange.settings.optional && live == 0;

	LAW_CHECK(handover_may_initiate(&peer, &now) == (classical || newest_confirmed));
	LAW_CHECK(count == (classical ? 1 : live));
	if (classical)
		LAW_CHECK(psks[0].key == &peer.preshared_key && psks[0].id == CLASSICAL_KEY_ID);
	if (live == 0)
		return;

	const size_t one = law_below(count);
	size_t matches = 0;

	LAW_CHECK(psks[0].id == (newest_confirmed ? newest_confirmed : held));
	for (size_t i = 0; i < held; i++) {
		const struct held_key *key = &ring->keys[i];

		matches += i < count && psks[i].id == psks[one].id;
		if (psks[one].id == key->id)
			LAW_CHECK(psks[one].key == &key->key && alive[i] &&
				  psks[one].expires_ns == key->born_ns + LIFETIME_NS);
	}
	LAW_CHECK(psks[one].id >= 1 && psks[one].id <= held && matches == 1);
}

/* Hand-over rules 1 to 3, and the first part of rule 4. The ring's size is counted through and not
 * drawn, which keeps the proof's indices constant. */
LAW(R10, only_live_exchanged_keys_are_offered, 3000)
{
	for (size_t held = 0; held <= KEYRING_SIZE; held++)
		check_offer(held);
}
