/* Explicit Congestion Notification across the tunnel (RFC 6040), as the Linux driver does it.
 * Both functions need inner_has_header(). */
#pragma once

#include <stdint.h>

/* The outer traffic class for a packet. Its DSCP is 0, because the inner one would leak. */
uint8_t wg_ecn_encapsulate(const uint8_t *ip);

/* Carries a mark on the outer header over to the packet. Unlike RFC 6040 it never asks for a drop:
 * the outer header is not authenticated. */
void wg_ecn_decapsulate(uint8_t *ip, uint8_t outer_tos);
