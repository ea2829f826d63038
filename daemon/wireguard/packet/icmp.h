/* The ICMP error that tells a local sender that no peer can take its packet. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define WG_ICMP_MAX 1280

/* Writes "host unreachable" or "address unreachable" for the packet at @ip, which must satisfy
 * inner_has_header(). The error comes from the packet's destination, because the kernel discards
 * IPv4 that arrives from one of its own addresses.
 *
 * Returns the length, or 0 where RFC 1122 (3.2.2) or RFC 4443 (2.4) forbids an error. */
size_t wg_icmp_unreachable(uint8_t out[WG_ICMP_MAX], const uint8_t *ip, size_t len);
