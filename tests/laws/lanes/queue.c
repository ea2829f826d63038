/* Laws L3 and L4: the device above a model of a slow link, which only its first peer is behind. */
#include "daemon/wireguard/state/pacing.h"
#include "tests/laws/lanes/batches.h"

#define BULK 1
#define SPARSE 2
#define STEP_NS (NS_PER_MS / 4)
#define REPORTS_MAX 4096

struct link {
	struct rig *rig;
	uint64_t packet_ns; /* What one takes on the link. */
	uint64_t free_ns;   /* When all that it has will have left. */
	bool is_mute;	    /* It reports nothing. */
	struct report {
		uint64_t ticket, sent_ns, left_ns;
	} reports[REPORTS_MAX];
	size_t first, end;

	uint32_t offered[3], last[3], passed[3]; /* By flow. 0 is the second peer's. */
};

static struct batch batch;

static void offer(struct link *link, uint8_t flow)
{
	const struct ip_addr *to = &link->rig->remotes[flow == 0].v4;

	batch_add(&batch, to, to, flow, ++link->offered[flow]);
}

static void pass(struct link *link, struct burst *burst)
{
	const uint64_t now_ns = link->rig->now.ns;
	uint8_t flow = 0;

	for (const struct packet *p = burst->packets; p < burst->packets + burst->count; p++) {
		const uint8_t *plain = p->data + sizeof(struct wg_transport);

		flow = plain[20];
		LAW_CHECK(number_of(plain) > link->last[flow]);
		link->last[flow] = number_of(plain);
		link->passed[flow]++;
		burst->sent_len += p->len;
		if (flow)
			link->free_ns = MAX(link->free_ns, now_ns) + link->packet_ns;
	}
	if (burst->is_watched && flow && !link->is_mute)
		link->reports[link->end++ % REPORTS_MAX] =
			(struct report){burst->ticket, now_ns, link->free_ns};
}

static void step(struct link *link)
{
	struct rig *rig = link->rig;

	rig_advance(rig, STEP_NS);
	for (; link->first < link->end; link->first++) {
		const struct report *report = &link->reports[link->first % REPORTS_MAX];

		if (report->left_ns > rig->now.ns)
			break;
		wg_device_departed(rig->device, report->ticket, report->left_ns - report->sent_ns,
				   &rig->now);
	}
	do {
		wg_device_route(rig->device, &batch.out, batch.packets, batch.count,
				(struct wg_pressure){.of_socket = link->free_ns > rig->now.ns},
				&rig->now);
		for (size_t i = 0; i < batch.out.burst_count; i++)
			pass(link, &batch.out.bursts[i]);
		wg_device_sent(&batch.out, &rig->now);
		batch.count = 0;
	} while (wg_device_has_ready(rig->device));
}

/* Offers more than the link carries, from a sender that never slows down. */
static void overload(struct link *link, uint64_t duration_ns)
{
	for (uint64_t spent_ns = 0; spent_ns < duration_ns; spent_ns += STEP_NS) {
		for (uint64_t i = 0; i <= STEP_NS / link->packet_ns; i++)
			offer(link, BULK);
		step(link);
	}
}

static struct link *begin(struct rig *rig)
{
	static struct link link;

	link = (struct link){.rig = rig, .packet_ns = (50 + law_below(150)) * NS_PER_US};
	connect_all(rig);
	overload(&link, MILLIS(700));
	return &link;
}

LAW(L3, behind_a_slow_link_other_flows_and_peers_do_not_wait, 10)
{
	OWNED_RIG rig = rig_new(law_rng());
	struct link *link = begin(rig);
	const uint64_t start_ns = rig->now.ns, before = link->passed[BULK];

	for (int i = 0; i < 20; i++) {
		offer(link, 0);
		offer(link, SPARSE);
		overload(link, STEP_NS);
		LAW_CHECK(link->passed[0] == link->offered[0]);
		overload(link, MILLIS(3));
		LAW_CHECK(link->passed[SPARSE] == link->offered[SPARSE]);
		LAW_CHECK(link->free_ns < rig->now.ns + MILLIS(4));
		overload(link, MILLIS(20));
	}
	LAW_CHECK((link->passed[BULK] - before) * link->packet_ns >
		  (rig->now.ns - start_ns) / 100 * 95);
	LAW_CHECK(rig->device->paced_len <= PACED_LEN_MAX + 2 * PACKET_LEN);
}

LAW(L4, a_queue_empties_even_if_the_link_stops_reporting, 10)
{
	OWNED_RIG rig = rig_new(law_rng());
	struct link *link = begin(rig);

	LAW_CHECK(rig->remotes[0].peer->pacer && rig->device->paced_len);
	link->is_mute = law_bool();
	for (uint64_t spent_ns = 0; spent_ns < (link->is_mute ? MILLIS(200) : SECONDS(3));
	     spent_ns += STEP_NS)
		step(link);
	LAW_CHECK(!rig->remotes[0].peer->pacer && !rig->device->paced_len);
	LAW_CHECK(link->passed[BULK] + wg_device_drops(rig->device, WG_DROP_CONGESTED) ==
		  link->offered[BULK]);
}

/* RFC 8289: the first drop comes an interval after the delay has passed the target, and the next
 * ones an interval over the root of their count apart. A packet with ECN is marked instead. */
LAW(L3, a_standing_queue_is_cut_by_the_rule_of_codel, 20)
{
	static const uint64_t due_ms[] = {100, 200, 271, 329, 379, 424};
	static struct wg_fair_queue queue;
	const struct ip_addr addr = rig_addr("10.0.0.1");
	const struct short_hash_key key = {0};
	const bool has_ecn = law_bool();
	const uint64_t wait_ms = law_bool() ? 4 : 8 + law_below(10);
	uint64_t drops = 0, marks = 0, expected = 0;
	struct instant now = {.ns = SECONDS(10)};

	wg_fair_init(&queue);
	for (uint64_t ms = 0; ms < wait_ms + 450; ms++, now.ns += NS_PER_MS) {
		const uint64_t before = drops;
		struct wg_copy *copy = ms >= wait_ms ? wg_fair_pop(&queue, &drops, &now) : NULL;

		marks += copy && (copy->packet.data[1] & 3) == 3;
		free(copy);
		expected += wait_ms > 5 && expected < ARRAY_LEN(due_ms) &&
			    ms == wait_ms + due_ms[expected];
		LAW_CHECK((has_ecn ? marks : drops) == expected && !(has_ecn ? drops : marks));
		for (uint64_t i = before; i <= drops; i++) {
			batch.count = 0;
			batch_add(&batch, &addr, &addr, BULK, 0)->data[1] = has_ecn;
			wg_fair_push(&queue, wg_copy_new(&batch.packets[0]), &key, &now);
		}
	}
	batch.count = 0;
	while (queue.len)
		wg_fair_shed(&queue);
}
