/* Whole nodes under hostile input, in the simulator, whose oracle judges every packet. */
#include "base/bytes.h"
#include "daemon/wireguard/handshake/cookie.h"
#include "tests/laws/law.h"
#include "tests/sim/world.h"

#define DATAGRAM_MAX 2048

struct forgery {
	uint8_t bytes[DATAGRAM_MAX];
	size_t len;
	size_t to;
	struct endpoint from;
};

/* Anyone who knows the receiver's public keys can do this. */
static void mend_mac(struct sim *sim, struct forgery *f, enum rp_profile profile)
{
	const struct instant now = sim_now(&sim->hosts[f->to]);

	if (f->len < 64)
		return;
	if (rp_claims(f->bytes[0]))
		sim_sign(sim, f->to, profile, f->bytes, f->len);
	else
		wg_cookie_add_macs(&(struct wg_cookie_jar){0}, f->bytes, f->len,
				   &sim->hosts[f->to].public, &now);
}

static struct sim *new_world(uint64_t seed, enum rp_profile profile)
{
	struct sim *sim = sim_new(seed, 2);

	sim_pair(sim, ALICE, BOB);
	sim->hosts[ALICE].peers[BOB].profile = sim->hosts[BOB].peers[ALICE].profile = profile;
	sim->hosts[BOB].second_port = true;
	sim_start(sim, BOB);
	sim_start(sim, ALICE);
	return sim;
}

static void make_up(struct forgery *f)
{
	static const struct {
		uint8_t type;
		size_t len;
	} shapes[] = {{1, 148},	    {2, 92},	  {3, 64},	{4, 32},
		      {4, 96},	    {0x81, 1092}, {0x81, 1060}, {0x82, 1132},
		      {0x82, 1100}, {0x83, 176},  {0x84, 64},	{0x86, 1060}};
	const size_t shape = law_below(ARRAY_LEN(shapes));

	f->len = law_below(4) ? shapes[shape].len : law_below(DATAGRAM_MAX + 1);
	law_draw(f->bytes, f->len);
	if (law_below(8))
		store_le32(f->bytes, shapes[shape].type);
}

/* One world serves all runs, since no such datagram may disturb it. */
LAW(G1, raw_datagrams_disturb_no_tunnel, 5000)
{
	static struct sim *sim;
	struct forgery f = {.to = BOB, .from = sim_outsider((uint32_t)law_below(4096))};
	const uint16_t port = law_below(4) ? SIM_PORT : SIM_SECOND_PORT;
	const enum rp_profile profile = (enum rp_profile)law_below(RP_PROFILE_COUNT);
	const bool mend = law_bool();

	if (!sim) {
		sim = new_world(1, RP_V02_188);
		sim_advance(sim, SECONDS(5));
	}
	f.len = law_rest(f.bytes, sizeof(f.bytes));
	if (f.len == 0)
		make_up(&f);
	if (mend)
		mend_mac(sim, &f, profile);

	const uint64_t answered = sim->outsider_bytes;
	const uint64_t number = sim_send(sim, BOB, ALICE);

	sim_inject(sim, &f.from, sim_endpoint(BOB, port), f.bytes, f.len);
	sim_advance(sim, sim->delay_ns);
	LAW_CHECK(sim->outsider_bytes - answered <= (mend ? f.len : 0));
	LAW_CHECK(sim->hosts[BOB].tally[ALICE].received == 0);
	LAW_CHECK(sim->hosts[ALICE].tally[BOB].received == number);
}

/* Copies one of the datagrams in flight, if there is any, and may also make the network lose it. */
static void capture(struct sim *sim, struct forgery *f)
{
	struct sim_datagram *chosen = TAILQ_FIRST(&sim->flying);

	if (!chosen)
		return;
	for (uint64_t skip = law_below(4); skip && TAILQ_NEXT(chosen, link); skip--)
		chosen = TAILQ_NEXT(chosen, link);
	*f = (struct forgery){
		.len = chosen->len, .to = chosen->to.addr.bytes[3], .from = chosen->from};
	memcpy(f->bytes, chosen->data, chosen->len);
	if (law_below(4) == 0)
		sim_lose(sim, chosen);
}

static void mutate(struct forgery *f, const struct forgery *other)
{
	const size_t at = law_below(f->len + 1);
	const size_t len = law_below(DATAGRAM_MAX - at);

	switch (law_below(8)) {
	case 0:
		f->bytes[at % DATAGRAM_MAX] ^= (uint8_t)(1 << law_below(8));
		break;
	case 1:
		f->len = law_bool() ? at : at + len;
		break;
	case 2:
		law_draw(f->bytes + at, MIN(len, 8));
		break;
	case 3:
		memcpy(f->bytes + at, other->bytes + at, len);
		break;
	case 4:
		f->to = BOB - f->to;
		break;
	case 5:
		f->from = sim_outsider((uint32_t)law_below(4));
		break;
	default: /* A plain replay. */
		break;
	}
}

static void act(struct sim *sim)
{
	const size_t host = law_below(2);

	switch (law_below(16)) {
	case 0:
		sim_start(sim, host);
		break;
	case 1:
		sim_rekey(sim, host, BOB - host);
		break;
	case 2:
		sim_advance(sim, SECONDS(law_below(200)));
		break;
	default:
		sim_send(sim, host, BOB - host);
		break;
	}
	sim_advance(sim, MS(law_below(60)));
}

LAW(G1, mutated_authentic_messages_break_no_rule, 60)
{
	const enum rp_profile profile = law_below(4) ? RP_V02_188 : (enum rp_profile)law_below(3);
	struct sim *sim = new_world(law_u64(), profile);
	static struct forgery seen[8];

	memset(seen, 0, sizeof(seen));
	for (uint64_t steps = law_below(80); steps > 0; steps--) {
		struct forgery *slot = &seen[law_below(ARRAY_LEN(seen))];

		act(sim);
		if (slot->len == 0 || law_below(4))
			capture(sim, slot);

		struct forgery f = *slot;

		if (f.len == 0)
			continue;
		mutate(&f, &seen[law_below(ARRAY_LEN(seen))]);
		if (law_bool())
			mend_mac(sim, &f, profile);
		sim_inject(sim, &f.from, sim_endpoint(f.to, SIM_PORT), f.bytes, f.len);
	}

	/* Whoever gets an authentic packet in first can move an endpoint: the file restores it. */
	LAW_CHECK(sim_reload(sim, ALICE) == 0 && sim_reload(sim, BOB) == 0);
	for (size_t host = ALICE; host <= BOB; host++) {
		LAW_CHECK(sim_time_to_reach(sim, host, BOB - host, SECONDS(20)) != TIME_NEVER);
		LAW_CHECK(sim->hosts[BOB - host].tally[host].received <=
			  sim->hosts[host].tally[BOB - host].sent);
	}
	sim_free(sim);
}
