/* The laws of the small functions on the packet path. These are also proved: see proofs.ini. */
#include "daemon/wireguard/packet/inner.h"
#include "daemon/wireguard/session/slots.h"
#include "tests/laws/law.h"

#include <stdlib.h>

#define LIMIT (UINT64_MAX - 8130 + 1)

/* Any number, but in a seeded run mostly one within @reach of @centre. */
static uint64_t draw_near(uint64_t centre, uint64_t reach)
{
	return law_below(8) ? centre - reach + law_below(2 * reach + 1) : law_u64();
}

/* The buffer ends after the type word, so a read of the payload is out of bounds. */
LAW(T1, Y2_the_gate_admits_only_the_known_shapes, 20000)
{
	size_t len = (size_t)(law_bool() ? draw_near(80, 80)
					 : draw_near(law_bool()	  ? 698
						     : law_bool() ? 1196
								  : 1348,
						     2));
	uint32_t word = (uint32_t)draw_near(3, 3) << (law_below(4) ? 0 : 8 * law_below(4));

	word = law_below(4) ? word : 0x41 + 256 * (uint32_t)law_below(3);
	word |= law_below(4) ? 0 : 1U << 31;

	size_t held = len < 4 ? len : 4;
	uint8_t *data = malloc(held);
	enum wg_type type = 0;

	if (held > 0)
		data[0] = (uint8_t)word;
	if (held > 1)
		data[1] = (uint8_t)(word >> 8);
	if (held > 2)
		data[2] = (uint8_t)(word >> 16);
	if (held > 3)
		data[3] = (uint8_t)(word >> 24);

	bool admitted = wg_gate(&type, data, len) == WG_OK;

	free(data);
	LAW_CHECK(admitted == ((word == 1 && len == 148) || (word == 2 && len == 92) ||
			       (word == 3 && len == 64) || (word == 4 && len >= 32) ||
			       (word << 1 == 2 && len == 1348) || (word << 1 == 4 && len == 1196) ||
			       ((word == 0x41 || word == 0x141) && len == 698)));
	if (admitted)
		LAW_CHECK(type == (word & 0xff));
}

static void draw_window(struct wg_replay *window)
{
	uint64_t centre = law_bool() ? 9000 : LIMIT - 9000;

	window->highest = draw_near(centre, 9000);
	for (size_t i = 0; i < REPLAY_WORDS; i++)
		window->seen[i] = law_u64();
}

static bool same_window(const struct wg_replay *a, const struct wg_replay *b)
{
	bool same = a->highest == b->highest;

	for (size_t i = 0; i < REPLAY_WORDS; i++)
		same &= a->seen[i] == b->seen[i];
	return same;
}

LAW(T2, a_bad_tag_leaves_the_window_alone, 2000)
{
	struct wg_session session = {0};

	draw_window(&session.replay);

	const struct wg_replay before = session.replay;
	const struct aead_job job = {.counter = draw_near(before.highest, 9000),
				     .authentic = false};

	LAW_CHECK(wg_session_accept(&session, &job) == WG_DROP_BAD_TAG);
	LAW_CHECK(same_window(&session.replay, &before));
}

/* The invariant, for one counter: none above the highest was accepted, and if the ring has a bit
 * for the counter, that bit says whether it was. */
static bool tells_truth(const struct wg_replay *window, uint64_t counter, bool accepted)
{
	bool bit = window->seen[counter >> 6 & 127] >> (counter & 63) & 1;
	bool in_ring = counter >> 6 <= window->highest >> 6 &&
		       (window->highest >> 6) - (counter >> 6) < 128;

	return window->highest < LIMIT && (!accepted || counter <= window->highest) &&
	       (!in_ring || bit == accepted);
}

/* An induction. The witness stands for every counter at once. */
LAW(T4, each_step_keeps_the_window_true, 20000)
{
	struct wg_replay window = {0};

	LAW_CHECK(tells_truth(&window, law_u64(), false));
	draw_window(&window);

	uint64_t highest = window.highest;
	uint64_t witness = law_bool() ? draw_near(highest - 8128, 70) : draw_near(highest, 9000);
	uint64_t counter = law_bool() ? witness : draw_near(highest, 9000);
	bool seen = law_bool();

	if (!tells_truth(&window, witness, seen))
		return;

	bool accepted = wg_replay_accept(&window, counter);

	if (counter == witness) {
		bool in_reach = counter >= highest || highest - counter <= 8128;

		LAW_CHECK(accepted == (!seen && counter < LIMIT && in_reach));
		seen |= accepted;
	}
	LAW_CHECK(window.highest == (accepted && counter > highest ? counter : highest));
	LAW_CHECK(tells_truth(&window, witness, seen));
}

LAW(T6, a_send_counter_is_used_once, 2000)
{
	const struct instant now = {.ns = law_u64()};
	uint64_t first = draw_near(LIMIT, 3);
	uint64_t counter = 0;
	struct wg_session session = {0};

	session.send_counter = first;
	session.expires_ns = draw_near(now.ns, 3);
	session.barred = law_below(8) == 0;

	bool taken = wg_session_take_counter(&session, &counter, &now);

	LAW_CHECK(taken == (first < LIMIT && now.ns < session.expires_ns && !session.barred));
	if (taken)
		LAW_CHECK(counter == first && session.send_counter > counter);
	else
		LAW_CHECK(session.send_counter == first);
}

LAW(T7, padding_is_the_least_that_fits, 20000)
{
	uint16_t mtu = (uint16_t)draw_near(1420, 20);
	uint16_t len = (uint16_t)draw_near(mtu, 40);

	if (mtu == 0)
		return;

	size_t padding = inner_padding(len, mtu);
	size_t unit = len;

	LAW_CHECK(padding < 16);
	if (len > mtu) {
		/* A prover cannot compare two dividers, so the model does long division. */
		for (unsigned shift = 16; shift--;)
			unit -= unit >= (size_t)mtu << shift ? (size_t)mtu << shift : 0;
#ifdef __CPROVER
		if (len >= 4 * mtu)
			return;
#endif
	}

	size_t rounded = (unit + 15) & ~(size_t)15;

	LAW_CHECK(unit + padding == (rounded < mtu ? rounded : mtu));
}

LAW(T7, a_packet_is_cut_to_its_own_length, 20000)
{
	size_t len = (uint16_t)draw_near(40, 40);
	uint8_t *ip = malloc(len);
	unsigned version = (unsigned)draw_near(5, 1) & 15;
	size_t field = (uint16_t)draw_near(version == 6 ? len - 40 : len, 24);
	size_t at = version == 6 ? 4 : 2;
	size_t expected = 0;

	/* Under CBMC the other bytes are anything, and otherwise they must not matter. */
	if (len > 0)
		ip[0] = (uint8_t)(version << 4 | law_below(16));
	if (len > at + 1) {
		ip[at] = (uint8_t)(field >> 8);
		ip[at + 1] = (uint8_t)field;
	}
	if (version == 4 && field >= 20 && field <= len)
		expected = field;
	if (version == 6 && 40 + field <= len)
		expected = 40 + field;

	size_t got = inner_len(ip, len);

	free(ip);
	LAW_CHECK(got == expected);
}

/* Sessions by number, with 0 for none. */
struct seating {
	size_t previous, current, next, retired, earlier;
	size_t pushed_out, gone;
};

static struct seating model_seating(struct seating old, bool derived, bool initiator, size_t new)
{
	struct seating s = old;

	if (!derived)
		s.previous = old.current, s.current = old.next, s.next = 0;
	else if (initiator && !old.next)
		s.previous = old.current, s.current = new, s.next = 0;
	else if (initiator)
		s.previous = old.next, s.current = new, s.next = 0;
	else
		s.previous = 0, s.next = new;

	const size_t seated[] = {old.previous, old.current, old.next};

	for (size_t i = 0; i < 3; i++) {
		size_t who = seated[i];

		if (!who || who == s.previous || who == s.current || who == s.next)
			continue;
		LAW_CHECK(derived && !s.pushed_out);
		s.pushed_out = s.retired = who;
		if (old.retired)
			s.gone = old.earlier, s.earlier = old.retired;
	}
	return s;
}

LAW(H11, slots_follow_the_table, 2000)
{
	static struct wg_session one, two, three, four, five, six;
	struct wg_session *const sessions[] = {NULL, &one, &two, &three, &four, &five, &six};
	const struct instant now = {.ns = law_u64() >> 1};
	struct seating old = {0};
	uint64_t expires_ns[7] = {0};

	old.previous = law_bool() ? 1 : 0;
	old.current = law_bool() ? 2 : 0;
	old.next = !old.previous && law_bool() ? 3 : 0;
	old.retired = law_bool() ? 4 : 0;
	old.earlier = law_bool() ? 5 : 0;
	for (size_t i = 1; i < 7; i++)
		sessions[i]->expires_ns = expires_ns[i] = draw_near(now.ns + 5 * NS_PER_S, 3);
	six.initiator = law_bool();

	struct wg_slots slots = {.at = {
					 [WG_SLOT_PREVIOUS] = sessions[old.previous],
					 [WG_SLOT_CURRENT] = sessions[old.current],
					 [WG_SLOT_NEXT] = sessions[old.next],
					 [WG_SLOT_RETIRED] = sessions[old.retired],
					 [WG_SLOT_RETIRED_EARLIER] = sessions[old.earlier],
				 }};
	size_t heard = law_bool() ? 0 : 1 + law_below(5);
	struct seating new = old;

	if (!heard || heard == old.next)
		new = model_seating(old, !heard, six.initiator, 6);
	if (heard)
		LAW_CHECK(wg_slots_confirm(&slots, sessions[heard]) == (heard == old.next));
	else
		LAW_CHECK(wg_slots_add(&slots, &six, &now) == sessions[new.gone]);

	LAW_CHECK(slots.at[WG_SLOT_PREVIOUS] == sessions[new.previous]);
	LAW_CHECK(slots.at[WG_SLOT_CURRENT] == sessions[new.current]);
	LAW_CHECK(slots.at[WG_SLOT_NEXT] == sessions[new.next]);
	LAW_CHECK(slots.at[WG_SLOT_RETIRED] == sessions[new.retired]);
	LAW_CHECK(slots.at[WG_SLOT_RETIRED_EARLIER] == sessions[new.earlier]);
	LAW_CHECK(!new.previous || !new.next);
	for (size_t i = 1; i < 7; i++) {
		bool cut = i == new.pushed_out &&expires_ns[i] > now.ns + 5 * NS_PER_S;

		LAW_CHECK(sessions[i]->expires_ns == (cut ? now.ns + 5 * NS_PER_S : expires_ns[i]));
	}
}
