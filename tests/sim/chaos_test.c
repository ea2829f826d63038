/* Rotations under every fault at once. The oracle checks each packet; this test adds that the
 * tunnel comes back, and soon, whenever the faults stop. */
#include "tests/sim/world.h"

#include <stdio.h>

#define RECOVERY_NS SECONDS(20)
#define RESTART_NS SECONDS(2)

/* A fresh world after so many, to try the other layouts and profiles. */
#define ROTATIONS_PER_WORLD 100

struct chaos {
	struct sim *sim;
	bool symmetric; /* Both have an endpoint. If not, Alice is a client behind NAT. */
	uint64_t worst_recovery_ns, worst_restart_ns;
};

static void set_weather(struct sim *sim, unsigned loss_percent, uint64_t jitter_ns)
{
	sim->loss_percent = loss_percent;
	sim->repeat_percent = loss_percent / 3;
	sim->jitter_ns = jitter_ns;
}

static void rekey_if_possible(struct sim *sim, size_t host)
{
	const struct peer_status status = sim_status(sim, host, BOB - host);

	if (!sim->hosts[host].suspended && endpoint_is_set(&status.rosenpass_endpoint))
		sim_rekey(sim, host, BOB - host);
}

static void strike(const struct chaos *chaos)
{
	struct sim *sim = chaos->sim;
	size_t host = (size_t)sim_draw(sim, 2);

	switch (sim_draw(sim, 40)) {
	case 0:
		sim_start(sim, host);
		break;
	case 1:
		sim->hosts[host].suspended = true;
		break;
	case 2:
	case 3:
	case 4:
		sim->hosts[host].suspended = false;
		break;
	case 5:
		if (!chaos->symmetric)
			sim->hosts[ALICE].port++;
		break;
	case 6:
		/* One clock may go back. If both did, WireGuard itself would wait them out. */
		sim->hosts[host].wall_offset_s += (int64_t)sim_draw(sim, 3600);
		if (chaos->symmetric ? host == ALICE : host == BOB)
			sim->hosts[host].wall_offset_s -= 3000;
		break;
	case 7:
		rekey_if_possible(sim, ALICE);
		rekey_if_possible(sim, BOB);
		break;
	case 8:
		assert_int_equal(sim_reload(sim, host), 0);
		break;
	default:
		break;
	}
}

static void storm(const struct chaos *chaos)
{
	struct sim *sim = chaos->sim;
	uint64_t end_ns = sim->now_ns + sim_draw(sim, SECONDS(900));
	uint64_t talkers = sim_draw(sim, 4);

	set_weather(sim, (unsigned)sim_draw(sim, 31), sim_draw(sim, MS(400)));
	while (sim->now_ns < end_ns) {
		strike(chaos);
		for (uint64_t burst = sim_draw(sim, 8); burst > 0; burst--) {
			if (talkers & 1)
				sim_send(sim, ALICE, BOB);
			if (talkers & 2)
				sim_send(sim, BOB, ALICE);
			sim_advance(sim, sim_draw(sim, SECONDS(1)));
		}
		sim_advance(sim, sim_draw(sim, SECONDS(10)));
	}
	set_weather(sim, 0, 0);
	sim->hosts[ALICE].suspended = sim->hosts[BOB].suspended = false;
}

static void assert_within(struct sim *sim, size_t from, uint64_t limit_ns, uint64_t *worst_ns)
{
	uint64_t start_ns = sim->now_ns;
	uint64_t taken_ns = sim_time_to_reach(sim, from, BOB - from, limit_ns);

	if (taken_ns == TIME_NEVER)
		fail_msg("host %zu is cut off from %ju ns on: %s, and its peer: %s", from,
			 (uintmax_t)start_ns, reason_name(sim_status(sim, from, BOB - from).reason),
			 reason_name(sim_status(sim, BOB - from, from).reason));
	*worst_ns = MAX(*worst_ns, taken_ns);
}

static void calm(struct chaos *chaos)
{
	struct sim *sim = chaos->sim;
	size_t caller = chaos->symmetric ? (size_t)sim_draw(sim, 2) : ALICE;

	sim_advance(sim, sim_draw(sim, 2) * sim_draw(sim, SECONDS(60)));
	assert_within(sim, caller, RECOVERY_NS, &chaos->worst_recovery_ns);
	assert_within(sim, BOB - caller, RECOVERY_NS, &chaos->worst_recovery_ns);

	sim_advance(sim, SECONDS(10) + sim_draw(sim, SECONDS(130)));
	if (sim_draw(sim, 2)) {
		sim_start(sim, caller);
	} else {
		sim->hosts[caller].suspended = true;
		sim_advance(sim, sim_draw(sim, SECONDS(400)));
		sim->hosts[caller].suspended = false;
	}
	assert_within(sim, caller, RESTART_NS, &chaos->worst_restart_ns);
}

static uint64_t run_world(struct chaos *chaos)
{
	struct sim *sim = chaos->sim;
	struct sim_section *alice = &sim->hosts[ALICE].peers[BOB];
	struct sim_section *bob = &sim->hosts[BOB].peers[ALICE];
	const uint64_t *rotations = &sim->hosts[ALICE].tally[BOB].events[NODE_EVENT_ROTATED];

	sim_pair(sim, ALICE, BOB);
	chaos->symmetric = bob->endpoint = sim_draw(sim, 2);
	alice->psk = bob->psk = (uint8_t)sim_draw(sim, 2);
	alice->keepalive_s = sim_draw(sim, 4) ? 0 : 25;
	if (sim_draw(sim, 10) == 0)
		alice->profile = bob->profile = (enum rp_profile)(RP_V03_188 + sim_draw(sim, 3));
	world_start(sim);
	while (*rotations < ROTATIONS_PER_WORLD) {
		storm(chaos);
		calm(chaos);
	}
	return *rotations;
}

static void K3_R10_Y7_no_fault_breaks_the_rules_or_outlasts_its_cause(void **state)
{
	const uint64_t wanted = world_rotations(400);
	struct chaos chaos = {0};
	uint64_t done = 0;

	while (done < wanted) {
		uint64_t seed = sim_draw(*state, UINT64_MAX);

		sim_free(*state);
		*state = chaos.sim = sim_new(seed, 2);
		done += run_world(&chaos);
	}
	printf("%ju rotations; worst recovery %ju ms, worst restart or resume %ju ms\n",
	       (uintmax_t)done, (uintmax_t)(chaos.worst_recovery_ns / NS_PER_MS),
	       (uintmax_t)(chaos.worst_restart_ns / NS_PER_MS));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WORLD_TEST(K3_R10_Y7_no_fault_breaks_the_rules_or_outlasts_its_cause),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
