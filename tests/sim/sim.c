/* The simulator's clock and network, and its stand-in for the engine. */
#include "tests/sim/sim.h"

#include "base/bytes.h"
#include "tests/support/test.h"

#include <stdlib.h>

#define EPOCH_S 1800000000
#define OUTER_HEADERS_LEN 28

/* Our packets: an IPv4 header from 10.0.0.FROM to 10.0.0.TO, then the packet's number. */
enum {
	PROTOCOL_AT = 9,
	NUMBER_AT = 20,
	PACKET_LEN = 28
};

/* A node that is due this often without the clock moving would spin in the real loop. */
#define STEPS_PER_INSTANT_MAX 10000

struct instant sim_now(const struct sim_host *host)
{
	uint64_t ns = host->sim->now_ns;

	return (struct instant){
		.ns = ns,
		.wall = {EPOCH_S + (time_t)(ns / NS_PER_S) + host->wall_offset_s,
			 (long)(ns % NS_PER_S)},
	};
}

struct endpoint sim_endpoint(size_t host, uint16_t port)
{
	return (struct endpoint){.addr = {AF_INET, {192, 0, 2, (uint8_t)host}}, .port = port};
}

struct endpoint sim_outsider(uint32_t number)
{
	struct endpoint endpoint = {.addr.family = AF_INET, .port = SIM_PORT};

	store_be32(endpoint.addr.bytes, 0xc6120000 + number); /* 198.18.0.0/15 */
	return endpoint;
}

/* Zeroed, and by a call that the test of failing allocations leaves alone. */
void *sim_alloc(size_t len)
{
	void *memory = reallocarray(NULL, 1, len);

	assert_non_null(memory);
	return memset(memory, 0, len);
}

uint64_t sim_draw(struct sim *sim, uint64_t limit)
{
	return rng_below(&sim->seeded.rng, limit);
}

static bool chance(struct sim *sim, unsigned percent)
{
	return percent && sim_draw(sim, 100) < percent;
}

static struct sim_datagram *take_off(struct sim *sim, const struct endpoint *from,
				     const struct endpoint *to, const uint8_t *bytes, size_t len)
{
	struct sim_datagram *datagram = sim_alloc(sizeof(*datagram) + len);

	datagram->from = *from;
	datagram->to = *to;
	datagram->len = len;
	memcpy(datagram->data, bytes, len);
	TAILQ_INSERT_TAIL(&sim->flying, datagram, link);
	return datagram;
}

void sim_inject(struct sim *sim, const struct endpoint *from, struct endpoint to,
		const uint8_t *bytes, size_t len)
{
	sim_deliver(sim, take_off(sim, from, &to, bytes, len));
}

static void launch(struct sim_host *host, const struct path *path, const struct packet *packet)
{
	struct sim *sim = host->sim;
	const struct endpoint from =
		sim_endpoint((size_t)(host - sim->hosts),
			     path->port == PORT_MAIN ? host->port : SIM_SECOND_PORT);
	struct sim_datagram *datagram =
		take_off(sim, &from, &path->remote, packet->data, packet->len);
	uint64_t delay_ns = sim->delay_ns + (sim->jitter_ns ? sim_draw(sim, sim->jitter_ns) : 0);

	if (!sim->holds_all && (!sim->hold_rosenpass || !rp_claims(packet->data[0])))
		timer_set(&sim->arrivals, &datagram->timer, sim->now_ns + delay_ns);
}

static void send_datagram(struct sim_host *host, const struct path *path,
			  const struct packet *packet)
{
	struct sim *sim = host->sim;
	const uint8_t first = packet->data[0];
	const uint8_t type = first == INITIATION && packet->len == 1348 ? HYBRID : first;
	const bool is_muted =
		host->mute[type] || (host->mute[INITIATION] && (type == HYBRID || type == PART));

	assert_true(endpoint_is_set(&path->remote));
	host->datagrams[type]++;
	host->datagram_ns[type] = sim->now_ns;
	host->source[type] = path->local;
	host->bytes += OUTER_HEADERS_LEN + packet->len;
	if (path->remote.addr.bytes[0] == sim_outsider(0).addr.bytes[0]) {
		sim->outsider_bytes += packet->len;
		return;
	}
	if (is_muted || (sim->len_max && packet->len > sim->len_max) ||
	    chance(sim, sim->loss_percent))
		return;
	launch(host, path, packet);
	if (chance(sim, sim->repeat_percent))
		launch(host, path, packet);
}

static void send_bursts(struct wire *wire, struct burst *bursts, size_t count)
{
	struct sim_host *host = CONTAINER_OF(wire, struct sim_host, wire);

	for (struct burst *burst = bursts; burst < bursts + count; burst++) {
		burst->sent_len = 0;
		for (size_t i = 0; i < burst->count && !host->suspended; i++) {
			send_datagram(host, burst->path, &burst->packets[i]);
			burst->sent_len += burst->packets[i].len;
		}
	}
}

static void deliver_packets(struct wire *wire, struct packet *packets, size_t count)
{
	struct sim_host *host = CONTAINER_OF(wire, struct sim_host, wire);

	for (const struct packet *packet = packets; packet < packets + count; packet++) {
		struct sim_tally *tally = &host->tally[packet->data[SIM_SOURCE_AT]];

		if (packet->data[PROTOCOL_AT] == IPPROTO_ICMP)
			continue;
		assert_int_equal(packet->len, PACKET_LEN);
		assert_int_equal(packet->data[SIM_DESTINATION_AT], host - host->sim->hosts);
		tally->received++;
		tally->newest_received =
			MAX(tally->newest_received, load_le64(packet->data + NUMBER_AT));
	}
}

void sim_on_event(void *context, const struct node_event *event)
{
	struct sim_host *host = context;
	size_t peer = 0;

	while (memcmp(&host->sim->hosts[peer].public, event->peer->public_key, KEY_LEN) != 0)
		if (++peer == host->sim->host_count)
			return; /* A ghost. */
	host->tally[peer].events[event->kind]++;
	if (event->kind == NODE_EVENT_STATE) {
		host->tally[peer].told_reasons |= 1U << event->peer->reason;
		host->tally[peer].told_text = reason_explain(event->peer);
	}
	if (event->kind == NODE_EVENT_KEY) {
		host->tally[peer].key = *event->key;
		host->tally[peer].key_ns = host->sim->now_ns;
	}
	if (event->kind == NODE_EVENT_KEY || event->kind == NODE_EVENT_KEY_STALE)
		oracle_note_key(host, peer, event->key);
}

struct sim *sim_new(uint64_t seed, size_t host_count)
{
	struct sim *sim = sim_alloc(sizeof(*sim) + host_count * sizeof(sim->hosts[0]));

	seeded_init(&sim->seeded, seed);
	TAILQ_INIT(&sim->flying);
	sim->delay_ns = 50 * NS_PER_MS;
	sim->host_count = host_count;
	for (size_t i = 0; i < host_count; i++) {
		struct sim_host *host = &sim->hosts[i];

		host->sim = sim;
		host->key_pair = i;
		host->port = SIM_PORT;
		host->wire = (struct wire){.send = send_bursts, .deliver = deliver_packets};
		dh_generate(&host->secret, &sim->seeded.rng);
		dh_derive_public(&host->public, &host->secret);
	}
	return sim;
}

void sim_free(struct sim *sim)
{
	for (size_t i = 0; i < sim->host_count; i++)
		sim_stop(sim, i);
	for (struct sim_datagram *d = TAILQ_FIRST(&sim->flying), *next; d; d = next) {
		next = TAILQ_NEXT(d, link);
		free(d);
	}
	free(sim);
}

static bool is_awake(const struct sim_host *host)
{
	return host->node && !host->suspended;
}

void sim_lose(struct sim *sim, struct sim_datagram *datagram)
{
	timer_set(&sim->arrivals, &datagram->timer, TIME_NEVER);
	TAILQ_REMOVE(&sim->flying, datagram, link);
	free(datagram);
}

void sim_deliver(struct sim *sim, struct sim_datagram *datagram)
{
	struct sim_host *host = &sim->hosts[datagram->to.addr.bytes[3]];
	bool second = host->second_port && datagram->to.port == SIM_SECOND_PORT;
	const struct path from = {
		.remote = datagram->from,
		.local = datagram->to.addr,
		.port = second ? PORT_ROSENPASS : PORT_MAIN,
	};
	struct datagram in = {{.data = datagram->data, .len = datagram->len}, &from};
	const struct instant now = sim_now(host);

	if (is_awake(host) && (second || datagram->to.port == host->port)) {
		oracle_enter(host);
		node_receive(host->node, &in, 1, &now);
	}
	sim_lose(sim, datagram);
}

uint64_t sim_send(struct sim *sim, size_t from, size_t to)
{
	struct sim_host *host = &sim->hosts[from];
	uint8_t buffer[PACKET_HEADROOM + PACKET_LEN + PACKET_TAILROOM] = {0};
	struct packet packet = {.data = buffer + PACKET_HEADROOM, .len = PACKET_LEN};
	const uint8_t header[NUMBER_AT] = {
		0x45, 0, 0, PACKET_LEN,	   0,  0, 0, 0,		  64, IPPROTO_UDP, 0, 0,
		10,   0, 0, (uint8_t)from, 10, 0, 0, (uint8_t)to,
	};
	const struct instant now = sim_now(host);
	uint64_t number = ++host->tally[to].sent;

	if (!is_awake(host))
		return number;
	memcpy(packet.data, header, sizeof(header));
	store_le64(packet.data + NUMBER_AT, number);

	const struct peer_status claimed = sim_status(sim, from, to);

	oracle_enter(host);
	node_send(host->node, &packet, 1, &now);
	for (enum layer layer = 0; layer < LAYER_COUNT; layer++) /* Status tells the truth. */
		assert_int_equal(oracle_last_sealed(layer), claimed.layers[layer]);
	assert_int_equal(claimed.protection == PROTECTION_POST_QUANTUM,
			 oracle_last_sealed(LAYER_ML_KEM) || oracle_last_sealed(LAYER_ROSENPASS));
	return number;
}

/* Does what the engine does after each event. Returns when the host is due again. */
static uint64_t run_host(struct sim_host *host)
{
	const struct instant now = sim_now(host);

	oracle_enter(host);
	if (host->job && host->job_done_ns <= now.ns) {
		node_finish_job(host->node, host->job, &now);
		host->job = NULL;
	}
	if (node_deadline_ns(host->node) <= now.ns)
		node_tick(host->node, &now);
	if (!host->job) {
		host->job = node_take_job(host->node, &now);
		host->job_done_ns = now.ns + SIM_JOB_NS;
		if (host->job)
			rp_job_run(host->job, &host->sim->seeded.rng);
	}
	return MIN(node_deadline_ns(host->node), host->job ? host->job_done_ns : TIME_NEVER);
}

void sim_advance(struct sim *sim, uint64_t duration_ns)
{
	uint64_t end_ns = sim->now_ns + duration_ns;

	for (size_t steps = 0;; steps++) {
		struct timer *arrival = timer_take_due(&sim->arrivals, sim->now_ns);
		uint64_t next_ns = TIME_NEVER;

		if (arrival)
			sim_deliver(sim, CONTAINER_OF(arrival, struct sim_datagram, timer));
		for (size_t i = 0; i < sim->host_count; i++) {
			uint64_t due_ns =
				is_awake(&sim->hosts[i]) ? run_host(&sim->hosts[i]) : TIME_NEVER;

			next_ns = MIN(next_ns, due_ns);
		}
		next_ns = MIN(next_ns, timer_next_ns(&sim->arrivals));
		if (next_ns > end_ns)
			break;
		if (next_ns > sim->now_ns) {
			sim->now_ns = next_ns;
			steps = 0;
		}
		assert_true(steps < STEPS_PER_INSTANT_MAX);
	}
	sim->now_ns = end_ns;
}

uint64_t sim_time_to_reach(struct sim *sim, size_t from, size_t to, uint64_t limit_ns)
{
	const uint64_t first = sim->hosts[from].tally[to].sent + 1;
	const uint64_t start_ns = sim->now_ns;

	while (sim->now_ns - start_ns < limit_ns) {
		sim_send(sim, from, to);
		sim_advance(sim, 100 * NS_PER_MS);
		if (sim->hosts[to].tally[from].newest_received >= first)
			return sim->now_ns - start_ns;
	}
	return TIME_NEVER;
}
