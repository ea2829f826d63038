#include "daemon/wgctl/doctor/peers/diagnose.h"

#include "daemon/wgctl/cli/fields.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Handshakes count as unanswered no sooner than this after a peer with a session falls silent. So
 * with a younger key, the peer has answered Rosenpass while it ignored WireGuard. */
#define FRESH_KEY_S 15

static const struct stray {
	const char *layer, *drop, *symptom;
	uint64_t causes;
	const char *what;
} strays[] = {
	{"wireguard", "bad_mac1", "misaddressed_handshakes", CAUSED_BY(WIREGUARD_KEY),
	 "WireGuard handshakes made for another public key than ours"},
	{"wireguard", "unknown_peer", "unknown_handshakes", CAUSED_BY(WIREGUARD_KEY),
	 "WireGuard handshakes from a key that no peer here has"},
	{"rosenpass", "bad_mac", "misaddressed_exchanges",
	 CAUSED_BY(ROSENPASS_KEY) | CAUSED_BY(PROFILE),
	 "Rosenpass messages made for another public key than ours"},
	{"rosenpass", "unknown_peer", "unknown_exchanges", CAUSED_BY(ROSENPASS_KEY),
	 "Rosenpass messages from a key that no peer here has"},
};

static uint64_t count_strays(const json_t *interface, const struct stray *stray)
{
	return field_count(json_object_get(json_object_get(interface, "drops"), stray->layer),
			   stray->drop);
}

static bool lacks_a_peer(const json_t *interface)
{
	const json_t *peer;
	size_t i;

	json_array_foreach (interface_peers(interface), i, peer) {
		if (*field_text(peer, "reason"))
			return true;
	}
	return !json_array_size(interface_peers(interface));
}

bool diagnose_wants_time(const json_t *before, const json_t *after)
{
	bool any = false;

	for (size_t i = 0; i < ARRAY_LEN(strays); i++) {
		if (count_strays(after, &strays[i]) > count_strays(before, &strays[i]))
			return false;
		any |= count_strays(after, &strays[i]) > 0;
	}
	return any && lacks_a_peer(after);
}

void diagnose_interface(struct findings *findings, const json_t *before, const json_t *after)
{
	bool tunnel = !field_is_true(after, "keys_only");

	if (tunnel && !field_is_true(after, "up"))
		findings_add(findings, NULL, "link_down", CAUSED_BY(LINK_DOWN),
			     "the interface is down");
	if (tunnel && !*field_text(after, "public_key"))
		findings_add(findings, NULL, "no_private_key", CAUSED_BY(NO_PRIVATE_KEY),
			     "the interface has no private key");
	if (field_is_true(after, "clock_is_behind"))
		findings_add(findings, NULL, "clock_behind", CAUSED_BY(CLOCK_UNSET),
			     "the clock shows a time that has long passed");
	if (!lacks_a_peer(after))
		return;
	for (const struct stray *stray = strays; stray < strays + ARRAY_LEN(strays); stray++) {
		uint64_t count = count_strays(after, stray);

		if (count > count_strays(before, stray))
			findings_add(findings, NULL, stray->symptom, stray->causes,
				     "%s are arriving", stray->what);
		else if (count)
			findings_note(findings, NULL, "%s: %" PRIu64 " earlier, none just now",
				      stray->what, count);
	}
}

static const char *explain_path_error(int error)
{
	return error == ECONNREFUSED ? "nothing listens on that port" : strerror(error);
}

static bool shares_endpoint(const json_t *peer)
{
	return field_equals(peer_rosenpass(peer), "endpoint", field_text(peer, "endpoint"));
}

static void no_rosenpass_answer(struct findings *findings, const struct peer_evidence *evidence)
{
	const json_t *peer = evidence->after;
	const char *endpoint = field_text(peer_rosenpass(peer), "endpoint");
	bool heard = field_equals(peer, "reason", "wireguard_only"), shared = shares_endpoint(peer);
	int error = shared ? evidence->wireguard.error : evidence->rosenpass.error;
	uint64_t causes = heard && shared ? 0 : CAUSED_BY(UNREACHABLE);

	if (error) {
		findings_add(findings, peer, "no_answer",
			     CAUSED_BY(UNREACHABLE) | (shared ? 0 : CAUSED_BY(NO_ROSENPASS)),
			     "no answer from %s: %s", endpoint, explain_path_error(error));
		return;
	}
	causes |= CAUSED_BY(NO_ROSENPASS) | CAUSED_BY(ROSENPASS_KEY) | CAUSED_BY(PRESHARED_KEY) |
		  CAUSED_BY(PROFILE);
	if (heard)
		findings_add(findings, peer, "wireguard_only", causes,
			     "the peer speaks WireGuard, but %s does not answer Rosenpass",
			     endpoint);
	else
		findings_add(findings, peer, "no_answer", causes, "no answer to Rosenpass from %s",
			     endpoint);
}

static void no_wireguard_answer(struct findings *findings, const struct peer_evidence *evidence)
{
	const json_t *peer = evidence->after;
	const char *endpoint = field_text(peer, "endpoint");
	int64_t key_age = field_number(peer_rosenpass(peer), "key_age");
	const uint64_t causes = CAUSED_BY(WIREGUARD_KEY) | CAUSED_BY(OUR_CLOCK) |
				(field_equals(peer, "hybrid", "false") ? CAUSED_BY(HYBRID_DIFFERS)
								       : CAUSED_BY(HYBRID_LOST));

	if (evidence->wireguard.error)
		findings_add(findings, peer, "no_answer", CAUSED_BY(UNREACHABLE),
			     "no answer from %s: %s", endpoint,
			     explain_path_error(evidence->wireguard.error));
	else if (key_age >= 0 && key_age < FRESH_KEY_S && shares_endpoint(peer))
		findings_add(findings, peer, "rosenpass_only", causes,
			     "%s answers Rosenpass, but not WireGuard", endpoint);
	else
		findings_add(findings, peer, "no_answer", causes | CAUSED_BY(UNREACHABLE),
			     "no answer to WireGuard from %s", endpoint);
}

/* The reasons that rest on something that the peer sent, so that it is surely there. */
static bool diagnose_heard(struct findings *findings, const struct peer_evidence *evidence)
{
	const json_t *peer = evidence->after, *rosenpass = peer_rosenpass(peer);
	const char *reason = field_text(peer, "reason");

	if (strcmp(reason, "wireguard_only") == 0)
		no_rosenpass_answer(findings, evidence);
	else if (strcmp(reason, "psk_differs") == 0)
		findings_add(findings, peer, reason, CAUSED_BY(PRESHARED_KEY),
			     "the peer's Rosenpass messages fail under our preshared key (%s here)",
			     field_is_true(peer, "has_preshared_key") ? "one is set"
								      : "none is set");
	else if (strcmp(reason, "profile_differs") == 0)
		findings_add(findings, peer, reason, CAUSED_BY(PROFILE),
			     "the peer speaks %s, and %s is configured",
			     field_text(rosenpass, "profile_seen"),
			     field_text(rosenpass, "profile"));
	else if (strcmp(reason, "exchange_unfinished") == 0)
		findings_add(findings, peer, reason, CAUSED_BY(ONE_WAY_LOSS),
			     "Rosenpass exchanges begin but do not finish");
	else if (strcmp(reason, "classical_only") == 0)
		findings_add(findings, peer, reason, CAUSED_BY(HYBRID_DIFFERS),
			     "the peer makes only classical handshakes, and Hybrid is true here");
	else if (strcmp(reason, "hybrid_only") == 0)
		findings_add(
			findings, peer, reason,
			CAUSED_BY(HYBRID_DIFFERS) | CAUSED_BY(PRESHARED_KEY),
			"the peer keeps offering the hybrid handshake, and Hybrid is false here");
	else if (strcmp(reason, "hybrid_lost") == 0)
		findings_add(findings, peer, reason,
			     CAUSED_BY(HYBRID_LOST) | CAUSED_BY(ONE_WAY_LOSS),
			     "the peer's small handshakes arrive, but no hybrid one gets through");
	else if (strcmp(reason, "handshake_refused") == 0)
		findings_add(findings, peer, reason,
			     CAUSED_BY(ONE_WAY_LOSS) |
				     (peer_has_rosenpass(peer) ? CAUSED_BY(KEY_NOT_INSTALLED)
							       : CAUSED_BY(PRESHARED_KEY)),
			     "WireGuard handshakes begin but do not finish");
	else
		return false;
	return true;
}

/* Its session or key still lives, so the daemon itself knows of no fault yet. */
static void stopped_answering(struct findings *findings, const struct peer_evidence *evidence)
{
	const json_t *peer = evidence->after;
	bool tunnel = *field_text(peer, "endpoint");
	const char *endpoint = field_text(tunnel ? peer : peer_rosenpass(peer), "endpoint");
	int error = tunnel ? evidence->wireguard.error : evidence->rosenpass.error;

	if (error)
		findings_add(findings, peer, "no_answer", CAUSED_BY(UNREACHABLE),
			     "no answer from %s: %s", endpoint, explain_path_error(error));
	else
		findings_add(findings, peer, "no_answer",
			     CAUSED_BY(UNREACHABLE) | CAUSED_BY(WIREGUARD_KEY),
			     "%s has stopped answering; if it has just restarted, try again",
			     endpoint);
}

/* A firewall may close all other ports, and a wrong key silence ours, so those stay possible. */
static bool gets_no_udp(const struct peer_evidence *evidence)
{
	const json_t *peer = evidence->after;
	const int64_t key_age = field_number(peer_rosenpass(peer), "key_age");

	return evidence->answers_only_tcp && evidence->wireguard.error != ECONNREFUSED &&
	       (key_age < 0 || key_age >= FRESH_KEY_S) &&
	       (field_equals(peer, "reason", "exchange_unanswered") ||
		field_equals(peer, "reason", "handshake_unanswered"));
}

static void diagnose_unheard(struct findings *findings, const struct peer_evidence *evidence)
{
	const json_t *peer = evidence->after;

	if (gets_no_udp(evidence))
		findings_add(findings, peer, "no_udp",
			     CAUSED_BY(UDP_BLOCKED) | CAUSED_BY(WIREGUARD_KEY) |
				     (peer_has_rosenpass(peer) ? CAUSED_BY(ROSENPASS_KEY) : 0),
			     "the peer's host is there, but answers no UDP at all");
	else if (field_equals(peer, "reason", "exchange_unanswered"))
		no_rosenpass_answer(findings, evidence);
	else if (field_equals(peer, "reason", "handshake_unanswered"))
		no_wireguard_answer(findings, evidence);
	else if (evidence->silent || peer_has_fallen_silent(peer))
		stopped_answering(findings, evidence);
	else if (peer_is_up(peer) && field_number(peer, "unanswered_age") >= 0 &&
		 !evidence->has_answered_ping)
		findings_add(findings, peer, "no_answer", CAUSED_BY(ONE_WAY_LOSS),
			     "the peer is heard, but does not answer our handshakes");
	else if (*field_text(peer, "reason") && !field_equals(peer, "reason", "old_timestamp"))
		findings_note(findings, peer, "%s", field_text(peer, "reason_text"));
}

static bool is_recent(int64_t age_s)
{
	return age_s >= 0 && age_s < EVIDENCE_LIFETIME_S;
}

/* A handshake since then means that it is over. The two clocks are read a moment apart. */
static void diagnose_clock(struct findings *findings, const struct peer_evidence *evidence)
{
	int64_t age_s = field_number(evidence->before, "old_timestamp_age");

	if (is_recent(age_s) &&
	    field_number(evidence->before, "latest_handshake") < evidence->before_time - age_s - 2)
		findings_add(
			findings, evidence->after, "old_timestamp",
			CAUSED_BY(PEER_CLOCK) | CAUSED_BY(REPLAY),
			"the peer's handshakes are dated before an earlier one, and are refused");
}

static bool allows(const json_t *peer, const char *address)
{
	struct ip_prefix source, prefix;

	if (ip_prefix_parse(&source, address) != 0)
		return false;
	for (size_t i = 0; peer_allowed_ip(&prefix, peer, i); i++) {
		if (ip_prefix_covers(&prefix, &source))
			return true;
	}
	return false;
}

static void diagnose_sources(struct findings *findings, const struct peer_evidence *evidence)
{
	const json_t *peer = evidence->after;
	const char *source = field_text(peer, "foreign_source");
	int64_t age_s = field_number(peer, "foreign_source_age");

	if (!is_recent(age_s))
		return;
	if (allows(peer, source))
		findings_note(findings, peer,
			      "a packet from %s was dropped %" PRId64 " s ago: its AllowedIPs have "
			      "grown since, or another peer's hold that address more narrowly",
			      source, age_s);
	else
		findings_add(findings, peer, "foreign_source", CAUSED_BY(ALLOWED_IPS),
			     "a packet from %s was dropped %" PRId64 " s ago", source, age_s);
}

static void diagnose_mtu(struct findings *findings, const json_t *interface,
			 const struct peer_evidence *evidence)
{
	const json_t *peer = evidence->after;
	const uint64_t mtu = field_count(interface, "mtu");
	const uint32_t fit =
		evidence->echo_mtu ? evidence->echo_mtu : evidence->wireguard.tunnel_mtu;
	char size[16];

	if (evidence->silent || evidence->is_untried || !peer_is_up(peer))
		return; /* Small packets may fail too. */
	if (!evidence->echo_mtu && peer_narrow_mtu(interface, peer)) {
		findings_note(findings, peer,
			      "the path loses large datagrams, so packets over %" PRIu64
			      " bytes are cut to fit",
			      peer_narrow_mtu(interface, peer));
		return;
	}
	if (!fit || fit >= mtu)
		return;
	findings_add(findings, peer, evidence->echo_mtu ? "large_packets_lost" : "fragmented",
		     CAUSED_BY(PATH_MTU),
		     "packets of %" PRIu64 " bytes %s; %" PRIu32 " %s, so use MTU = %" PRIu32, mtu,
		     evidence->echo_mtu ? "are lost" : "must be fragmented", fit,
		     evidence->echo_mtu ? "get through" : "would fit", fit);
	snprintf(size, sizeof(size), "%" PRIu32, fit);
	findings_prescribe_setting(findings, field_text(interface, "config"), "mtu", size);
}

void diagnose_peer(struct findings *findings, const json_t *interface,
		   const struct peer_evidence *evidence)
{
	if (!diagnose_heard(findings, evidence) && evidence->expected)
		diagnose_unheard(findings, evidence);
	if (field_is_true(evidence->after, "loses_large_handshakes") && peer_is_up(evidence->after))
		findings_note(findings, evidence->after,
			      "the path loses large handshakes, so they go in parts; it may lose "
			      "large packets too");
	diagnose_clock(findings, evidence);
	diagnose_sources(findings, evidence);
	diagnose_mtu(findings, interface, evidence);
	if (peer_is_on_tcp(evidence->after) && peer_is_up(evidence->after))
		findings_note(findings, evidence->after, "the tunnel runs over TCP");
}
