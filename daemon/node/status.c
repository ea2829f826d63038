#include "daemon/node/status.h"

#include <stdio.h>

static const struct {
	const char *name, *words;
} reasons[] = {
	[REASON_NONE] = {"none", ""},
	[REASON_IDLE] = {"idle", "idle: waiting for traffic, or for the peer to call"},
	[REASON_KEY_UNUSABLE] = {"key_unusable", ""},
	[REASON_DISABLED] = {"disabled", "disabled"},
	[REASON_EXPIRED] = {"expired", "its access has expired"},
	[REASON_INVITED] = {"invited", "invited: waiting for it to join"},
	[REASON_INVITATION_EXPIRED] = {"invitation_expired", "its invitation has expired"},
	[REASON_LINK_DOWN] = {"link_down", "the interface is down"},
	[REASON_NO_PRIVATE_KEY] = {"no_private_key", "the interface has no private key"},
	[REASON_NO_ENDPOINT] = {"no_endpoint",
				"no endpoint is known: waiting for the peer to call"},
	[REASON_EXCHANGING] = {"exchanging", "exchanging a Rosenpass key"},
	[REASON_EXCHANGE_UNANSWERED] = {"exchange_unanswered",
					"no answer to Rosenpass: the peer is unreachable or has no "
					"Rosenpass, or a Rosenpass key, preshared key or profile "
					"differs"},
	[REASON_EXCHANGE_UNFINISHED] =
		{"exchange_unfinished",
		 "Rosenpass exchanges begin but do not finish: datagrams are "
		 "lost in one direction"},
	[REASON_WIREGUARD_ONLY] =
		{"wireguard_only",
		 "the peer speaks WireGuard but does not answer Rosenpass: it has "
		 "none, a Rosenpass key is wrong, or those datagrams are dropped"},
	[REASON_PSK_DIFFERS] = {"psk_differs", "the peer's Rosenpass uses another preshared key"},
	[REASON_PROFILE_DIFFERS] = {"profile_differs", "the peer's Rosenpass profile differs"},
	[REASON_HANDSHAKING] = {"handshaking", "waiting for a WireGuard handshake"},
	[REASON_HANDSHAKE_UNANSWERED] = {"handshake_unanswered",
					 "no answer to WireGuard handshakes: the peer is "
					 "unreachable, or a WireGuard key is wrong"},
	[REASON_HANDSHAKE_REFUSED] = {"handshake_refused",
				      "WireGuard handshakes begin but do not finish: the preshared "
				      "keys differ, or datagrams are lost in one direction"},
	[REASON_CLASSICAL_ONLY] =
		{"classical_only",
		 "the peer makes only classical handshakes, and the hybrid one is required"},
	[REASON_HYBRID_ONLY] = {"hybrid_only",
				"the peer keeps offering the hybrid handshake, which Hybrid = "
				"false refuses: it requires that, or the preshared keys differ"},
	[REASON_OLD_TIMESTAMP] = {"old_timestamp",
				  "the peer's handshakes are dated before an earlier one: its "
				  "clock went back, or somebody repeats them"},
	[REASON_HYBRID_LOST] =
		{"hybrid_lost",
		 "the peer calls, but the path loses hybrid handshakes, whole and in parts"},
};

const char *protection_name(enum protection protection)
{
	static const char *const names[] = {
		[PROTECTION_NONE] = "none",
		[PROTECTION_CLASSICAL] = "classical",
		[PROTECTION_POST_QUANTUM] = "post-quantum",
	};

	return names[protection];
}

const char *layer_name(enum layer layer)
{
	static const char *const names[LAYER_COUNT] = {
		[LAYER_X25519] = "x25519",
		[LAYER_ML_KEM] = "ml-kem-768",
		[LAYER_ROSENPASS] = "rosenpass",
		[LAYER_PRESHARED_KEY] = "preshared-key",
	};

	return names[layer];
}

const char *reason_name(enum reason reason)
{
	return reasons[reason].name;
}

struct reason_text reason_explain(const struct peer_status *peer)
{
	const char *before = peer->key_expired ? "the Rosenpass key expired; " : "";
	struct reason_text out;

	if (peer->reason == REASON_PROFILE_DIFFERS)
		snprintf(out.text, sizeof(out.text), "%s%s: it speaks %s, and %s is configured",
			 before, reasons[peer->reason].words,
			 rp_profile_name(peer->rosenpass->profile_seen),
			 rp_profile_name(peer->profile));
	else
		snprintf(out.text, sizeof(out.text), "%s%s", before,
			 peer->fault ? peer->fault : reasons[peer->reason].words);
	return out;
}
