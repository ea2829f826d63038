#include "tun/packet/coalesce.h"

#include "base/bytes.h"
#include "base/net/checksum.h"

#include <assert.h>

/* How many trains back a packet looks for its flow. */
#define LOOK_BACK 16

static_assert(BATCH_MAX <= UINT8_MAX, "trains count in bytes");

/* Fills in the flow of a packet that has one: TCP or UDP right after a plain, whole IP header. */
static void find_flow(struct train *t, const struct packet *p)
{
	const uint8_t *ip = p->data;

	if (p->len < IPV4_HEADER_LEN + UDP_HEADER_LEN)
		return;
	if (ip[0] == 0x45 && load_be16(ip + IPV4_LENGTH_AT) == p->len &&
	    !(load_be16(ip + IPV4_FRAGMENT_AT) & ~IPV4_DONT_FRAGMENT)) {
		t->transport_at = IPV4_HEADER_LEN;
		t->protocol = ip[IPV4_PROTOCOL_AT];
	} else if (ip[0] >> 4 == 6 && p->len >= IPV6_HEADER_LEN + UDP_HEADER_LEN &&
		   load_be16(ip + IPV6_LENGTH_AT) == p->len - IPV6_HEADER_LEN) {
		t->transport_at = IPV6_HEADER_LEN;
		t->protocol = ip[IPV6_PROTOCOL_AT];
	}
	if (t->protocol != IPPROTO_TCP && t->protocol != IPPROTO_UDP)
		t->protocol = 0;
}

/* The length of the transport header if the packet is plain data, else 0. */
static size_t mergeable_header_len(uint8_t protocol, const uint8_t *transport, size_t len,
				   unsigned offloads)
{
	if (protocol == IPPROTO_UDP && offloads & OFFLOAD_USO)
		return load_be16(transport + UDP_LENGTH_AT) == len &&
				       load_be16(transport + UDP_CHECKSUM_AT) != 0
			       ? UDP_HEADER_LEN
			       : 0;
	if (protocol != IPPROTO_TCP || !(offloads & OFFLOAD_TSO) || len < TCP_HEADER_LEN ||
	    (transport[TCP_FLAGS_AT] & ~(TCP_PSH | TCP_ECE)) != TCP_ACK)
		return 0;

	size_t header_len = (size_t)(transport[TCP_OFFSET_AT] >> 4) * 4;

	return header_len >= TCP_HEADER_LEN ? header_len : 0;
}

static struct train train_of_one(const struct packet *p, uint8_t index, unsigned offloads)
{
	struct train t = {.first = index, .last = index, .count = 1, .len = p->len};

	find_flow(&t, p);

	size_t header_len = mergeable_header_len(t.protocol, p->data + t.transport_at,
						 p->len - t.transport_at, offloads);

	t.headers_len = (uint8_t)(t.transport_at + header_len);
	t.open = header_len && t.headers_len < p->len;
	return t;
}

static bool same(const uint8_t *a, const uint8_t *b, size_t from, size_t to)
{
	return memcmp(a + from, b + from, to - from) == 0;
}

/* The latest train of the same flow as @one, or NULL. The ports follow the addresses. A packet
 * whose flow cannot be told, such as a fragment, may be of this one and must not be overtaken. */
static struct train *find_train(struct coalescer *c, const struct train *one)
{
	const uint8_t *ip = c->packets[one->first].data;

	for (size_t back = 1; back <= MIN(c->frame_count, LOOK_BACK); back++) {
		struct train *t = &c->trains[c->frame_count - back];
		const uint8_t *head = c->packets[t->first].data;

		if (!t->protocol)
			return NULL;
		if (t->protocol != one->protocol || t->transport_at != one->transport_at)
			continue;
		if (ip_is_v4(ip) ? same(head, ip, IPV4_ADDRESSES_AT, IPV4_HEADER_LEN + 4)
				 : same(head, ip, IPV6_ADDRESSES_AT, IPV6_HEADER_LEN + 4))
			return t;
	}
	return NULL;
}

/* Cutting the frame up again counts the IPv4 id up, which matters only to packets that may be
 * fragmented (RFC 6864). */
static bool ip_header_follows(const struct train *t, const uint8_t *head, const uint8_t *ip)
{
	if (!ip_is_v4(ip))
		return same(head, ip, 0, IPV6_LENGTH_AT) &&
		       same(head, ip, IPV6_PROTOCOL_AT, IPV6_ADDRESSES_AT);
	return same(head, ip, 0, IPV4_LENGTH_AT) &&
	       same(head, ip, IPV4_FRAGMENT_AT, IPV4_PROTOCOL_AT) &&
	       (load_be16(ip + IPV4_FRAGMENT_AT) & IPV4_DONT_FRAGMENT ||
		load_be16(ip + IPV4_ID_AT) == (uint16_t)(load_be16(head + IPV4_ID_AT) + t->count));
}

static bool tcp_header_follows(const struct train *t, const uint8_t *head, const uint8_t *tcp)
{
	uint32_t carried = (uint32_t)(t->len - t->headers_len);

	/* PSH on the first would have closed the train, had it not been alone. */
	return load_be32(tcp + TCP_SEQUENCE_AT) == load_be32(head + TCP_SEQUENCE_AT) + carried &&
	       head[TCP_FLAGS_AT] == (tcp[TCP_FLAGS_AT] & ~TCP_PSH) &&
	       same(head, tcp, TCP_ACK_AT, TCP_FLAGS_AT) &&
	       same(head, tcp, TCP_WINDOW_AT, TCP_CHECKSUM_AT) &&
	       same(head, tcp, TCP_URGENT_AT, (size_t)(t->headers_len - t->transport_at));
}

static bool checksums_hold(const struct train *t, const struct packet *p)
{
	size_t len = p->len - t->transport_at;

	if (ip_is_v4(p->data) && checksum_fold(checksum_sum(p->data, IPV4_HEADER_LEN)) != 0xffff)
		return false;
	return checksum_fold(checksum_pseudo(p->data, t->protocol, len) +
			     checksum_sum(p->data + t->transport_at, len)) == 0xffff;
}

static bool may_join(const struct coalescer *c, const struct train *t, const struct train *one)
{
	const struct packet *head = &c->packets[t->first], *p = &c->packets[one->first];

	if (!t->open || !one->open || t->headers_len != one->headers_len || p->len > head->len ||
	    t->len + p->len - t->headers_len > IP_MAX_LEN ||
	    !ip_header_follows(t, head->data, p->data))
		return false;
	if (t->protocol == IPPROTO_TCP ? !tcp_header_follows(t, head->data + t->transport_at,
							     p->data + t->transport_at)
				       : t->count == UDP_SEGMENTS_MAX)
		return false;
	return (t->count > 1 || checksums_hold(t, head)) && checksums_hold(t, p);
}

static void join(struct coalescer *c, struct train *t, uint8_t index)
{
	const struct packet *p = &c->packets[index];
	bool pushed =
		t->protocol == IPPROTO_TCP && p->data[t->transport_at + TCP_FLAGS_AT] & TCP_PSH;

	c->next[t->last] = index;
	t->last = index;
	t->count++;
	t->len += p->len - t->headers_len;
	t->open = p->len == c->packets[t->first].len && !pushed;
}

void coalesce(struct coalescer *c, struct packet *packets, size_t count, unsigned offloads)
{
	assert(count <= BATCH_MAX);
	c->packets = packets;
	c->frame_count = 0;
	for (size_t i = 0; i < count; i++) {
		const struct train one = train_of_one(&packets[i], (uint8_t)i, offloads);
		struct train *t = one.open ? find_train(c, &one) : NULL;

		if (t && may_join(c, t, &one))
			join(c, t, one.first);
		else
			c->trains[c->frame_count++] = one;
	}
}

/* Makes the first packet's headers stand for the whole train. */
static struct vnet_header merge_headers(const struct coalescer *c, const struct train *t)
{
	const struct packet *head = &c->packets[t->first];
	uint8_t *ip = head->data, *transport = ip + t->transport_at;
	size_t transport_len = t->len - t->transport_at;
	uint16_t pseudo = checksum_fold(checksum_pseudo(ip, t->protocol, transport_len));
	struct vnet_header header = {
		.flags = VNET_NEEDS_CHECKSUM,
		.headers_len = t->headers_len,
		.gso_size = (uint16_t)(head->len - t->headers_len),
		.checksum_start = t->transport_at,
	};

	if (ip_is_v4(ip)) {
		store_be16(ip + IPV4_LENGTH_AT, (uint16_t)t->len);
		checksum_ipv4_header(ip);
	} else {
		store_be16(ip + IPV6_LENGTH_AT, (uint16_t)transport_len);
	}
	if (t->protocol == IPPROTO_TCP) {
		header.gso_type = ip_is_v4(ip) ? VNET_GSO_TCP4 : VNET_GSO_TCP6;
		header.checksum_offset = TCP_CHECKSUM_AT;
		transport[TCP_FLAGS_AT] = c->packets[t->last].data[t->transport_at + TCP_FLAGS_AT];
	} else {
		header.gso_type = VNET_GSO_UDP;
		header.checksum_offset = UDP_CHECKSUM_AT;
		store_be16(transport + UDP_LENGTH_AT, (uint16_t)transport_len);
	}
	memcpy(transport + header.checksum_offset, &pseudo, sizeof(pseudo));
	return header;
}

void coalescer_frame(const struct coalescer *c, struct frame *out, size_t index)
{
	const struct train *t = &c->trains[index];
	uint8_t at = t->first;

	out->header = t->count > 1 ? merge_headers(c, t) : (struct vnet_header){0};
	out->pieces[0] = (struct iovec){&out->header, sizeof(out->header)};
	out->pieces[1] = (struct iovec){c->packets[at].data, c->packets[at].len};
	for (out->piece_count = 2; at != t->last; out->piece_count++) {
		at = c->next[at];
		out->pieces[out->piece_count] = (struct iovec){c->packets[at].data + t->headers_len,
							       c->packets[at].len - t->headers_len};
	}
}
