/* Laws L1 and L2 for the device's steps, with many batches under way at once. */
#include "tests/laws/lanes/batches.h"

#define LANES 8

static struct batch batches[LANES];

static void shuffle(size_t order[LANES])
{
	for (size_t i = 0; i < LANES; i++) {
		const size_t other = law_below(i + 1);

		order[i] = i;
		order[i] = order[other];
		order[other] = i;
	}
}

LAW(L1, batches_under_way_get_counters_in_the_order_of_their_tickets, 100)
{
	OWNED_RIG rig = rig_new(law_rng());
	uint32_t numbers[RIG_REMOTES] = {0}, seen[RIG_REMOTES] = {0};
	size_t order[LANES];

	connect_all(rig);
	for (struct batch *batch = batches; batch < batches + LANES; batch++) {
		for (batch->count = 0; batch->count < 1 + law_below(PACKETS_MAX);) {
			const size_t to = law_below(RIG_REMOTES);

			batch_add(batch, &rig->remotes[0].v4, &rig->remotes[to].v4, 1,
				  ++numbers[to]);
		}
		wg_device_route(rig->device, &batch->out, batch->packets, batch->count,
				(struct wg_pressure){0}, &rig->now);
	}
	shuffle(order);
	for (size_t i = 0; i < LANES; i++)
		aead_seal_batch(batches[order[i]].out.jobs, batches[order[i]].out.count);
	for (struct batch *batch = batches; batch < batches + LANES; batch++) {
		for (size_t i = 0; i < batch->out.count; i++) {
			const struct packet *datagram = &batch->out.datagrams[i];
			uint8_t plain[PACKET_LEN + 16];
			size_t to = 0;

			while (to < RIG_REMOTES && !model_open(&rig->remotes[to].session, plain,
							       datagram->data, datagram->len))
				to++;
			LAW_CHECK(to < RIG_REMOTES);
			LAW_CHECK(number_of(plain) == ++seen[to]);
			/* The handshake's keepalive took counter 0. */
			LAW_CHECK(load_le64(&datagram->data[8]) == seen[to]);
		}
		wg_device_sent(&batch->out, &rig->now);
	}
	LAW_CHECK(same(seen, numbers, sizeof(seen)));
}

LAW(L2, batches_opened_in_any_order_deliver_each_packet_once_and_in_order, 100)
{
	OWNED_RIG rig = rig_new(law_rng());
	struct remote *remote = any_remote(rig);
	uint8_t message[PACKET_LEN + 32];
	uint32_t sent = 0, delivered = 0;
	size_t order[LANES];

	connect_all(rig);
	for (struct batch *batch = batches; batch < batches + LANES; batch++) {
		for (batch->count = 0; batch->count < 1 + law_below(PACKETS_MAX);) {
			struct packet *packet =
				batch_add(batch, &remote->v4, &remote->v4, 1, sent + 1);

			/* Else the last datagram comes again, perhaps on another lane. */
			if (!sent++ || law_below(4))
				model_seal(&remote->session, message, packet->data, packet->len);
			else
				sent--;
			batch->datagrams[batch->count - 1] = (struct datagram){
				{memcpy(batch->room[batch->count - 1], message, sizeof(message)),
				 sizeof(message), 0},
				&remote->path};
		}
	}
	shuffle(order);
	for (size_t i = 0; i < LANES; i++) {
		struct batch *batch = &batches[order[i]];

		wg_device_admit(rig->device, &batch->in, batch->datagrams, batch->count, &rig->now);
		aead_open_batch(batch->in.jobs, batch->in.count);
	}
	for (struct batch *batch = batches; batch < batches + LANES; batch++) {
		wg_device_accept(rig->device, &batch->in, &rig->now);
		for (size_t i = 0; i < batch->in.packet_count; i++)
			LAW_CHECK(number_of(batch->in.packets[i].data) == ++delivered);
	}
	LAW_CHECK(delivered == sent);
}

LAW(L2, packets_gathered_by_peer_keep_their_order_and_go_in_fewer_bursts, 50)
{
	OWNED_RIG rig = rig_new(law_rng());
	uint32_t numbers[RIG_REMOTES] = {0}, seen[RIG_REMOTES] = {0};
	size_t rounds = 20 + law_below(200), packets = 0, bursts = 0;
	struct batch *batch = batches;

	connect_all(rig);
	for (; rounds || wg_device_has_ready(rig->device); rounds -= rounds > 0) {
		for (batch->count = 0; rounds && batch->count < PACKETS_MAX; packets++) {
			const size_t to = packets % RIG_REMOTES;

			batch_add(batch, &rig->remotes[0].v4, &rig->remotes[to].v4, (uint8_t)to,
				  ++numbers[to]);
		}
		wg_device_route(rig->device, &batch->out, batch->packets, batch->count,
				(struct wg_pressure){.of_input = rounds > 1}, &rig->now);
		LAW_CHECK(rig->device->gather.len <= GATHER_LEN_MAX);
		for (size_t i = 0; i < batch->out.count; i++) {
			const uint8_t *plain = batch->out.jobs[i].data;

			LAW_CHECK(number_of(plain) == ++seen[plain[20]]);
		}
		bursts += batch->out.burst_count;
		wg_device_sent(&batch->out, &rig->now);
	}
	LAW_CHECK(same(seen, numbers, sizeof(seen)) && bursts < packets / 4);
}
