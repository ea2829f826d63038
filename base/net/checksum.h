/* The Internet checksum (RFC 1071).
 *
 * A sum is kept in the byte order of memory and unfolded, so sums may simply be added. Every part
 * but the last must have an even length. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Both take at most 65535 bytes, and give a sum below 2^48. */
uint64_t checksum_sum(const void *in, size_t len);
/* Also copies. The two areas must not overlap. */
uint64_t checksum_copy(void *out, const void *in, size_t len);

/* The pseudo-header of TCP, UDP and ICMPv6, for the IPv4 or IPv6 header at @ip. */
uint64_t checksum_pseudo(const uint8_t *ip, uint8_t protocol, size_t len);

/* Reduces a sum to 16 bits. Data that holds its own right checksum folds to 0xffff. */
static inline uint16_t checksum_fold(uint64_t sum)
{
	sum = (sum & 0xffffffff) + (sum >> 32);
	sum = (sum & 0xffff) + (sum >> 16);
	sum = (sum & 0xffff) + (sum >> 16);
	return (uint16_t)((sum & 0xffff) + (sum >> 16));
}

/* Writes the checksum field for data whose other bytes add up to @sum. */
void checksum_store(uint8_t field[2], uint64_t sum);
/* Recomputes the checksum of an IPv4 header, which must be all there. */
void checksum_ipv4_header(uint8_t *header);
