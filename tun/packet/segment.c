#include "tun/packet/segment.h"

#include "base/bytes.h"
#include "base/net/checksum.h"

static bool ip_header_fits(const struct segmenter *s)
{
	if (ip_is_v4(s->frame))
		return s->transport_at >= IPV4_HEADER_LEN &&
		       s->transport_at == (s->frame[0] & 0xfU) * 4;
	return s->frame[0] >> 4 == 6 && s->transport_at >= IPV6_HEADER_LEN;
}

/* Finds the headers of a frame that holds several packets. Its checksum field is within it. */
static bool find_headers(struct segmenter *s, const struct vnet_header *header)
{
	int type = header->gso_type & ~VNET_GSO_ECN;
	size_t transport_len = UDP_HEADER_LEN;

	if (!s->checksum_at || !header->gso_size || !ip_header_fits(s))
		return false;
	s->tcp = type == (ip_is_v4(s->frame) ? VNET_GSO_TCP4 : VNET_GSO_TCP6);
	if (s->tcp) {
		if (header->checksum_offset != TCP_CHECKSUM_AT)
			return false;
		transport_len = (size_t)(s->frame[s->transport_at + TCP_OFFSET_AT] >> 4) * 4;
		if (transport_len < TCP_HEADER_LEN)
			return false;
	} else if (type != VNET_GSO_UDP || header->checksum_offset != UDP_CHECKSUM_AT) {
		return false;
	}
	s->at = s->headers_len = s->transport_at + transport_len;
	s->payload_max = header->gso_size;
	return s->headers_len < s->len;
}

bool segmenter_init(struct segmenter *s, const struct vnet_header *header, const uint8_t *frame,
		    size_t len)
{
	bool fits = len > 0 && len <= IP_MAX_LEN;

	*s = (struct segmenter){.frame = frame, .len = len, .payload_max = len};
	if (header->flags & VNET_NEEDS_CHECKSUM) {
		s->transport_at = header->checksum_start;
		s->checksum_at = s->transport_at + header->checksum_offset;
		fits = fits && s->transport_at > 0 && s->checksum_at + 2 <= len;
	}
	if (fits && header->gso_type != VNET_GSO_NONE)
		fits = find_headers(s, header);
	if (!fits)
		*s = (struct segmenter){0};
	return fits;
}

void segmenter_shrink(struct segmenter *s, size_t limit)
{
	if (s->tcp && limit > s->headers_len)
		s->payload_max = MIN(s->payload_max, limit - s->headers_len);
}

static size_t next_payload_len(const struct segmenter *s)
{
	return MIN(s->payload_max, s->len - s->at);
}

size_t segmenter_next_len(const struct segmenter *s)
{
	return s->at < s->len ? s->headers_len + next_payload_len(s) : 0;
}

/* To UDP a zero field means "no checksum" (RFC 768), so zero goes out in its other form. */
static void store_nonzero_checksum(uint8_t *field, uint64_t sum)
{
	checksum_store(field, checksum_fold(sum) == 0xffff ? 0 : sum);
}

static void take_whole(const struct segmenter *s, uint8_t *out)
{
	size_t at = s->checksum_at ? s->transport_at : s->len;

	memcpy(out, s->frame, at);
	if (s->checksum_at)
		store_nonzero_checksum(out + s->checksum_at,
				       checksum_copy(out + at, s->frame + at, s->len - at));
}

static void fix_ip_header(const struct segmenter *s, uint8_t *out, size_t len)
{
	if (!ip_is_v4(out)) {
		store_be16(out + IPV6_LENGTH_AT, (uint16_t)(len - IPV6_HEADER_LEN));
		return;
	}
	store_be16(out + IPV4_LENGTH_AT, (uint16_t)len);
	store_be16(out + IPV4_ID_AT, (uint16_t)(load_be16(out + IPV4_ID_AT) + s->index));
	checksum_ipv4_header(out);
}

static void fix_tcp_header(const struct segmenter *s, uint8_t *tcp, bool last)
{
	store_be32(tcp + TCP_SEQUENCE_AT,
		   load_be32(tcp + TCP_SEQUENCE_AT) + (uint32_t)(s->at - s->headers_len));
	if (!last)
		tcp[TCP_FLAGS_AT] &= (uint8_t) ~(TCP_FIN | TCP_PSH);
	if (s->index > 0)
		tcp[TCP_FLAGS_AT] &= (uint8_t)~TCP_CWR;
}

static void take_segment(const struct segmenter *s, uint8_t *out)
{
	size_t payload_len = next_payload_len(s);
	size_t header_len = s->headers_len - s->transport_at;
	uint16_t transport_len = (uint16_t)(header_len + payload_len);
	uint8_t *transport = out + s->transport_at;

	memcpy(out, s->frame, s->headers_len);
	uint64_t sum = checksum_copy(out + s->headers_len, s->frame + s->at, payload_len);

	fix_ip_header(s, out, s->headers_len + payload_len);
	if (s->tcp)
		fix_tcp_header(s, transport, s->at + payload_len == s->len);
	else
		store_be16(transport + UDP_LENGTH_AT, transport_len);

	/* The field holds the pseudo-header of the whole frame. Only its length is put right: with
	 * a routing header, its addresses are not those of the IP header. */
	sum += checksum_sum(transport, header_len);
	sum += htobe16((uint16_t) ~(s->len - s->transport_at));
	sum += htobe16(transport_len);
	if (s->tcp)
		checksum_store(out + s->checksum_at, sum);
	else
		store_nonzero_checksum(out + s->checksum_at, sum);
}

void segmenter_take(struct segmenter *s, uint8_t *out)
{
	if (s->headers_len)
		take_segment(s, out);
	else
		take_whole(s, out);
	s->at += next_payload_len(s);
	s->index++;
}
