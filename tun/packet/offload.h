/* The kernel's offloads, and the header that carries them across the TUN device. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Each is probed at run time and has a plain path. */
enum offload {
	OFFLOAD_TSO = 1 << 0, /* TCP crosses the TUN device in frames of up to 64 KiB, both ways. */
	OFFLOAD_USO = 1 << 1, /* So does UDP (Linux 6.2). */
	OFFLOAD_GSO = 1 << 2, /* One send carries many datagrams (Linux 4.18). */
	OFFLOAD_GRO = 1 << 3, /* So does one receive (Linux 5.0). */
	OFFLOAD_VNET = 1 << 4, /* TUN frames begin with a struct vnet_header. */
	OFFLOAD_ALL = (1 << 5) - 1,
};

/* The longest IP packet, and so the longest frame after its header. */
#define IP_MAX_LEN 65535

/* The most UDP segments that every kernel takes at once (UDP_MAX_SEGMENTS). */
#define UDP_SEGMENTS_MAX 64

/* struct virtio_net_hdr, in the machine's byte order. Older kernel headers lack VNET_GSO_UDP. */
struct vnet_header {
	uint8_t flags;
	uint8_t gso_type;
	uint16_t headers_len; /* From the kernel, only a hint. */
	uint16_t gso_size;    /* Payload of each segment but the last. */
	uint16_t checksum_start, checksum_offset;
};

enum {
	/* The field at @checksum_offset holds the pseudo-header's sum, and awaits the rest. */
	VNET_NEEDS_CHECKSUM = 1,
};

enum {
	VNET_GSO_NONE = 0,
	VNET_GSO_TCP4 = 1,
	VNET_GSO_TCP6 = 4,
	VNET_GSO_UDP = 5,
	VNET_GSO_ECN = 0x80,
};

/* Offsets and values in the headers that segmenting and coalescing rewrite. */
enum {
	IPV4_LENGTH_AT = 2,
	IPV4_ID_AT = 4,
	IPV4_FRAGMENT_AT = 6,
	IPV4_PROTOCOL_AT = 9,
	IPV4_ADDRESSES_AT = 12,
	IPV4_HEADER_LEN = 20,
	IPV4_DONT_FRAGMENT = 0x4000,

	IPV6_LENGTH_AT = 4,
	IPV6_PROTOCOL_AT = 6,
	IPV6_ADDRESSES_AT = 8,
	IPV6_HEADER_LEN = 40,

	TCP_SEQUENCE_AT = 4,
	TCP_ACK_AT = 8,
	TCP_OFFSET_AT = 12,
	TCP_FLAGS_AT = 13,
	TCP_WINDOW_AT = 14,
	TCP_CHECKSUM_AT = 16,
	TCP_URGENT_AT = 18,
	TCP_HEADER_LEN = 20,
	TCP_FIN = 0x01,
	TCP_PSH = 0x08,
	TCP_ACK = 0x10,
	TCP_ECE = 0x40,
	TCP_CWR = 0x80,

	UDP_LENGTH_AT = 4,
	UDP_CHECKSUM_AT = 6,
	UDP_HEADER_LEN = 8,
};

static inline bool ip_is_v4(const uint8_t *packet)
{
	return packet[0] >> 4 == 4;
}
