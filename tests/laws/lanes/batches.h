/* A lane's batch on the rig, between its steps. */
#pragma once

#include "base/bytes.h"
#include "tests/laws/wireguard/common.h"

#define PACKETS_MAX 24
#define PACKET_LEN 1000
#define NUMBER_AT 32

struct batch {
	size_t count;
	uint8_t room[PACKETS_MAX][PACKET_HEADROOM + PACKET_LEN + PACKET_TAILROOM];
	struct packet packets[PACKETS_MAX];
	struct datagram datagrams[PACKETS_MAX];
	struct wg_outbox out;
	struct wg_inbox in;
};

/* Adds a UDP packet of the flow @port, which carries @number. */
static inline struct packet *batch_add(struct batch *batch, const struct ip_addr *from,
				       const struct ip_addr *to, uint8_t port, uint32_t number)
{
	struct packet *packet = &batch->packets[batch->count];

	*packet = (struct packet){&batch->room[batch->count++][PACKET_HEADROOM], PACKET_LEN, 0};
	model_packet(packet->data, PACKET_LEN, from, to);
	packet->data[9] = IPPROTO_UDP;
	store_le32(&packet->data[20], port);
	store_le32(&packet->data[NUMBER_AT], number);
	return packet;
}

static inline uint32_t number_of(const uint8_t *packet)
{
	return load_le32(&packet[NUMBER_AT]);
}

static inline void connect_all(struct rig *rig)
{
	for (size_t i = 0; i < RIG_REMOTES; i++)
		remote_connect(&rig->remotes[i], true);
}
