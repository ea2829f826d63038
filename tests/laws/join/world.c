/* Laws J3 and J4: the shipped node and visits, on a virtual network that loses, repeats and
 * reorders. A few lines stand in for the monitor and its file. */
#include "config/value/key_file.h"
#include "daemon/wgctl/join/visit.h"
#include "tests/laws/law.h"

#include <stdlib.h>

#define GUESTS 2
#define FLIGHTS_MAX 1024
#define STEP_NS (5 * NS_PER_MS)

struct party {
	struct wire wire;
	struct visit visit;
	struct join_offer offer;
	bool is_present;
};

static struct world {
	struct instant now;
	unsigned loss_percent;
	struct flight {
		uint64_t due_ns;
		size_t from, to, len;
		uint8_t bytes[1400];
	} flights[FLIGHTS_MAX];
	size_t flight_count;

	struct party parties[GUESTS + 1]; /* The last is the inviter, and has only its wire. */
	struct node *inviter;
	struct dh_secret secret;
	struct mceliece_public key;
	struct token token;
	struct token_keys invitation;
	bool has_offer;
	struct join_offer pending;
	const struct party *admitted; /* What the file says. */
} world;

static struct endpoint endpoint_of(size_t party)
{
	return (struct endpoint){{AF_INET, {192, 0, 2, 1}}, (uint16_t)(1 + party), 0};
}

static void send_bursts(struct wire *wire, struct burst *bursts, size_t count)
{
	const size_t from = (size_t)(CONTAINER_OF(wire, struct party, wire) - world.parties);

	for (struct burst *burst = bursts; burst < bursts + count; burst++) {
		for (const struct packet *p = burst->packets; p < burst->packets + burst->count;
		     p++) {
			size_t copies = law_below(100) < world.loss_percent ? 0
					: law_below(20)			    ? 1
									    : 2;

			for (; copies && world.flight_count < FLIGHTS_MAX; copies--) {
				struct flight *flight = &world.flights[world.flight_count++];

				*flight = (struct flight){world.now.ns +
								  (20 + law_below(20)) * NS_PER_MS,
							  from,
							  burst->path->remote.port - 1U,
							  p->len,
							  {0}};
				memcpy(flight->bytes, p->data, p->len);
			}
		}
	}
}

static void deliver(struct wire *wire, struct packet *packets, size_t count)
{
	(void)wire, (void)packets;
	LAW_CHECK(count == 0);
}

static void on_event(void *context, const struct node_event *event)
{
	(void)context;
	if (event->kind != NODE_EVENT_OFFER)
		return;
	LAW_CHECK(!world.has_offer);
	world.has_offer = true;
	world.pending = *event->offer;
}

static void keep_key(const struct mceliece_public *key)
{
	(void)key;
}

/* Also as a restart. Nothing is exchanged by Rosenpass here, so any bytes will do for its keys. */
static void start_inviter(void)
{
	static struct mceliece_secret rosenpass_secret;
	struct request_settings settings = {.access.invited_until = world.token.expires};
	struct request_peer block = {.public_key = world.invitation.public,
				     .has_preshared_key = true,
				     .preshared_key = world.invitation.preshared,
				     .settings = &settings};
	const struct request request = {.has_private_key = true,
					.private_key = world.secret,
					.replace_settings = true,
					.rosenpass_secret = &rosenpass_secret,
					.rosenpass_public = world.token.rosenpass_id,
					.peers = &block,
					.peer_count = !world.admitted};

	node_free(world.inviter);
	world.has_offer = false;
	world.inviter = node_new(&(struct node_setup){
		.wire = &world.parties[GUESTS].wire, .rng = law_rng(), .on_event = on_event});
	LAW_CHECK(!node_offer_key(world.inviter, &request.rosenpass_public, &world.key, keep_key));
	LAW_CHECK(!node_apply(world.inviter, &request, &world.now));
	node_set_link(world.inviter, true, &world.now);
}

static void start_guest(struct party *guest)
{
	const struct visit_endpoints endpoints = {{endpoint_of(GUESTS)}, 1, 0};

	visit_fini(&guest->visit);
	guest->is_present = true;
	LAW_CHECK(!visit_as_guest(&guest->visit, &world.token, &endpoints, &guest->wire, law_rng(),
				  &world.now));
}

/* An offer must be one guest's keys, whole and unmixed. */
static void redeem(void)
{
	const struct party *guest = world.parties;

	while (guest < &world.parties[GUESTS] &&
	       memcmp(&guest->offer, &world.pending, sizeof(world.pending)) != 0)
		guest++;
	LAW_CHECK(guest < &world.parties[GUESTS] && !world.admitted);
	world.admitted = guest;
	node_judge(world.inviter, &world.invitation.public, JOIN_DONE, &world.now);
	start_inviter();
}

static void land(struct flight flight)
{
	const struct path from = {.remote = endpoint_of(flight.from)};
	struct datagram datagram = {{flight.bytes, flight.len, 0}, &from};
	struct node *node =
		flight.to == GUESTS ? world.inviter : world.parties[flight.to].visit.node;

	node_receive(node, &datagram, 1, &world.now);
}

static void step(void)
{
	world.now.ns += STEP_NS;
	world.now.wall = (struct timespec){(time_t)(world.now.ns / NS_PER_S),
					   (long)(world.now.ns % NS_PER_S)};
	for (size_t i = world.flight_count; i--;) {
		if (world.flights[i].due_ns > world.now.ns)
			continue;
		SWAP(world.flights[i], world.flights[world.flight_count - 1]);
		land(world.flights[--world.flight_count]);
	}
	node_tick(world.inviter, &world.now);
	if (world.has_offer && !law_below(10))
		redeem();
	for (struct party *guest = world.parties; guest < &world.parties[GUESTS]; guest++) {
		if (!guest->is_present)
			continue;
		visit_tick(&guest->visit, law_rng(), &world.now);
		if (guest->visit.guest.stage != GUEST_RESTING)
			continue;
		LAW_CHECK(memcmp(&guest->visit.guest.fetched, &world.key, sizeof(world.key)) == 0);
		guest_offer(&guest->visit.guest, &guest->offer);
	}
}

static void run(uint64_t seconds)
{
	for (uint64_t end_ns = world.now.ns + seconds * NS_PER_S;
	     world.now.ns < end_ns && !world.admitted;)
		step();
}

static void fill(struct mceliece_public *key, size_t salt)
{
	for (size_t i = 0; i < sizeof(key->bytes); i++)
		key->bytes[i] = (uint8_t)(i % 251 + salt);
}

static void begin(int64_t life_s)
{
	memset(&world, 0, sizeof(world));
	world.now.ns = 1000 * NS_PER_S;
	world.loss_percent = law_bool() ? 10 : 0;
	for (size_t i = 0; i <= GUESTS; i++) {
		world.parties[i].wire = (struct wire){send_bursts, deliver};
		world.parties[i].offer.key.bytes[0] = (uint8_t)(1 + i);
		world.parties[i].offer.has_rosenpass = true;
		fill(&world.parties[i].offer.rosenpass, 1 + i);
	}
	fill(&world.key, 0);
	world.token = (struct token){.inviter = calloc(1, sizeof(struct card)),
				     .rosenpass_id = key_id_of(&world.key),
				     .expires = 1000 + life_s};
	law_draw(&world.token.secret, KEY_LEN);
	dh_generate(&world.secret, law_rng());
	dh_derive_public(&world.token.inviter->public_key, &world.secret);
	token_derive(&world.invitation, &world.token);
	start_inviter();
	start_guest(world.parties);
}

static void end(void)
{
	for (size_t i = 0; i < GUESTS; i++)
		visit_fini(&world.parties[i].visit);
	node_free(world.inviter);
	token_fini(&world.token);
}

LAW(J3, of_two_guests_with_one_token_exactly_one_is_admitted, 8)
{
	begin(1000);
	for (size_t lead = law_below(100); lead; lead--)
		step();
	start_guest(&world.parties[1]);
	run(60);
	LAW_CHECK(world.admitted);
	for (int i = 0; i < 1000; i++)
		step();
	for (const struct party *guest = world.parties; guest < &world.parties[GUESTS]; guest++)
		LAW_CHECK(guest == world.admitted || guest->visit.guest.verdict != JOIN_DONE);
	end();
}

LAW(J3, no_guest_is_admitted_after_the_time, 4)
{
	begin((int64_t)law_below(2));
	run(15);
	LAW_CHECK(!world.admitted && world.parties->visit.guest.verdict == JOIN_EXPIRED);
	end();
}

LAW(J4, a_join_completes_whenever_either_side_restarts, 8)
{
	begin(1000);
	for (int kills = 0; kills < 3 && !world.admitted; kills++) {
		for (size_t steps = law_below(world.loss_percent ? 3000 : 300);
		     steps && !world.admitted; steps--)
			step();
		if (law_bool())
			start_inviter();
		else
			start_guest(world.parties);
	}
	run(60);
	LAW_CHECK(world.admitted);
	end();
}
