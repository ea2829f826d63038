/* What `wgctl doctor` reports: symptoms, each with the causes that would explain it, and notes on
 * what it could not decide. The names of symptoms and causes are part of the JSON. */
#pragma once

#include "base/compiler.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* Where the wire cannot tell causes apart, a finding has several, likeliest first in this order. */
enum cause {
	CAUSE_NOT_RUNNING,
	CAUSE_BAD_FILE,

	CAUSE_STRIPPED,
	CAUSE_NOT_RELOADED,
	CAUSE_HOOK_HANGS,
	CAUSE_HOOKS_CHANGED,
	CAUSE_OTHER_ROUTE,
	CAUSE_OTHER_BLOCK,
	CAUSE_ROUTING_LOOP,
	CAUSE_NO_IPV6,
	CAUSE_NO_ENDPOINT,
	CAUSE_LINK_DOWN,
	CAUSE_NO_PRIVATE_KEY,
	CAUSE_NAME_UNRESOLVED,
	CAUSE_UDP_BLOCKED,
	CAUSE_TCP_CLOSED,
	CAUSE_UNREACHABLE,
	CAUSE_WIREGUARD_KEY,
	CAUSE_NO_ROSENPASS,
	CAUSE_ROSENPASS_KEY,
	CAUSE_HYBRID_DIFFERS,
	CAUSE_PRESHARED_KEY,
	CAUSE_PROFILE,
	CAUSE_KEY_NOT_INSTALLED,
	CAUSE_HYBRID_LOST,
	CAUSE_ONE_WAY_LOSS,
	CAUSE_CLOCK_UNSET,
	CAUSE_OUR_CLOCK,
	CAUSE_PEER_CLOCK,
	CAUSE_REPLAY,
	CAUSE_ALLOWED_IPS,
	CAUSE_PATH_MTU,
	CAUSE_FORWARDING_OFF,
	CAUSE_NO_NAT,
	CAUSE_FIREWALL,
	CAUSE_APPARMOR,
	CAUSE_COUNT,
};

/* A set of causes is a sum of these. */
_Static_assert(CAUSE_COUNT <= 64, "a set of causes needs a wider type");
#define CAUSED_BY(name) (UINT64_C(1) << CAUSE_##name)

struct findings {
	json_t *found, *notes;
	/* By public key, what keeps a peer's traffic from flowing: the first such finding. */
	json_t *obstacles;
};

void findings_init(struct findings *findings);
void findings_fini(struct findings *findings);

/* @peer is an object with its "name" and "public_key", or NULL for the interface. */
PRINTF_LIKE(5, 6)
void findings_add(struct findings *findings, const json_t *peer, const char *symptom,
		  uint64_t causes, const char *format, ...);
/* Gives the finding that was added last a shell command that mends it. */
PRINTF_LIKE(2, 3) void findings_prescribe(struct findings *findings, const char *format, ...);
/* The same with the `wgctl set` for the file at @path, if that command can name the file. */
void findings_prescribe_setting(struct findings *findings, const char *path, const char *option,
				const char *value);
/* Whether @text may stand in such a command without quotes. */
bool is_shell_word(const char *text);
bool findings_have(const struct findings *findings, const char *symptom);

/* Makes the finding that was added last an obstacle for its peer. */
void findings_obstruct(struct findings *findings);
PRINTF_LIKE(3, 4)
void findings_note(struct findings *findings, const json_t *peer, const char *format, ...);

void findings_print(const struct findings *findings, const char *interface, bool json);
