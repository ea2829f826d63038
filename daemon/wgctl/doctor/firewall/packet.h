/* A kind of packet whose fate is asked for. What is not given here could be anything. */
#pragma once

#include "base/net/addr.h"
#include "tun/kernel/network/link.h"

struct trial_packet {
	sa_family_t family;
	uint32_t hook;			   /* An NF_INET_ value. */
	const struct link_state *in, *out; /* Either may be NULL, for none. */
	uint8_t protocol;
	uint16_t port;	       /* Its destination, or 0 for any. */
	struct ip_addr source; /* Or none, for any. */
	bool is_answer;	       /* Or else it begins a connection. */
};

/* Whether a condition holds for such packets. */
enum truth {
	TRUTH_NEVER,
	TRUTH_PERHAPS,
	TRUTH_ALWAYS,
};

static inline enum truth truth_of(bool holds)
{
	return holds ? TRUTH_ALWAYS : TRUTH_NEVER;
}

/* What may become of them. A set of these is their sum. */
enum fate {
	FATE_GOES_ON = 1, /* To the next rule. */
	FATE_RETURNS = 2,
	FATE_ACCEPTED = 4,
	FATE_DROPPED = 8,
	FATE_TRANSLATED = 16,
	FATE_ANY = 31,
};
