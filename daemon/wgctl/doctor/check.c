/* wgctl check: a health check, whose answer is its exit status. */

#include "daemon/wgctl/cli/commands.h"
#include "daemon/wgctl/cli/fields.h"
#include "daemon/wgctl/client/daemons.h"
#include "daemon/wgctl/doctor/host/checks.h"

/* @obstacle is a finding, or NULL. It says more than the daemon's own reason can. */
static json_t *judge_peer(const json_t *peer, const json_t *obstacle)
{
	return json_pack(
		"{s:O?, s:O?, s:b, s:O?, s:O?, s:O?, s:O?}", "name", json_object_get(peer, "name"),
		"public_key", json_object_get(peer, "public_key"), "ok",
		peer_is_up(peer) && !obstacle, "protection", json_object_get(peer, "protection"),
		"layers", json_object_get(peer, "layers"), "reason",
		obstacle ? json_object_get(obstacle, "symptom") : json_object_get(peer, "reason"),
		"reason_text",
		obstacle ? json_object_get(obstacle, "text")
			 : json_object_get(peer, "reason_text"));
}

static void obstruct_silent(struct findings *findings, const struct subject *subject)
{
	const json_t *peer;
	size_t i;

	json_array_foreach (interface_peers(subject->status), i, peer) {
		if (!subject_covers(subject, peer) || !peer_has_fallen_silent(peer))
			continue;
		findings_add(findings, peer, "no_answer", CAUSED_BY(UNREACHABLE),
			     "the peer has stopped answering");
		findings_obstruct(findings);
	}
}

/* An interface with no peers is not healthy: the check would hold whatever had gone wrong. */
static json_t *judge_interface(const struct daemon *daemon, const json_t *only)
{
	CLEANUP(findings_fini) struct findings findings;
	CLEANUP(subject_fini) struct subject subject;
	json_t *verdicts = json_array(), *peer;
	const char *key;
	size_t i, up = 0;

	findings_init(&findings);
	subject_init(&subject, &findings, daemon->status, field_text(daemon->status, "config"));
	subject.only = only ? field_text(only, "public_key") : NULL;
	checks_run(&findings, &subject);
	obstruct_silent(&findings, &subject);
	json_array_foreach (interface_peers(daemon->status), i, peer)
		if (subject_covers(&subject, peer))
			json_array_append_new(
				verdicts,
				judge_peer(peer, json_object_get(findings.obstacles,
								 field_text(peer, "public_key"))));
	json_object_foreach (findings.obstacles, key, peer)
		if (!json_object_get(subject.running, key)) /* Only the file has it. */
			json_array_append_new(verdicts, judge_peer(peer, peer));
	json_array_foreach (verdicts, i, peer)
		up += field_is_true(peer, "ok");
	return json_pack("{s:s, s:b, s:o}", "name", daemon->name, "ok",
			 up && up == json_array_size(verdicts), "peers", verdicts);
}

static void print_verdict(const json_t *interface)
{
	struct shown name = show_text(field_text(interface, "name"));
	size_t i, up = 0, count = json_array_size(interface_peers(interface));
	const json_t *peer;

	json_array_foreach (interface_peers(interface), i, peer) {
		if (field_is_true(peer, "ok"))
			up++;
		else
			printf("%s %s: %s\n", name.text, peer_label(peer).text,
			       show_text(field_text(peer, "reason_text")).text);
	}
	printf("%s: %s%zu of %zu up%s\n", name.text,
	       screen_style(field_is_true(interface, "ok") ? STYLE_GOOD : STYLE_BAD), up, count,
	       screen_style(STYLE_PLAIN));
}

static enum exit_status run_check(const struct call *call)
{
	CLEANUP(daemons_fini) struct daemons daemons = {0};
	enum exit_status status = daemons_ask_some(&daemons, call);
	json_auto_t *verdicts = json_array();
	const json_t *only = NULL, *verdict;
	size_t i;

	if (status == EXIT_USAGE)
		return status;
	if (daemons_add_missing(&daemons, call) != EXIT_OK)
		status = EXIT_FAILED;
	if (status == EXIT_OK && call_operand(call, 1)) {
		only = interface_find_peer(daemons.items[0].status, call_operand(call, 1));
		if (!only)
			return EXIT_FAILED;
	}
	for (i = 0; i < daemons.count; i++)
		if (daemons.items[i].status)
			json_array_append_new(verdicts, judge_interface(&daemons.items[i], only));
	json_array_foreach (verdicts, i, verdict) {
		if (!field_is_true(verdict, "ok"))
			status = EXIT_FAILED;
		if (!call_has(call, "json"))
			print_verdict(verdict);
	}
	if (call_has(call, "json"))
		print_json(verdicts, false);
	return status;
}

const struct command check_command = {
	.name = "check",
	.operands = "[NAME [PEER]]",
	.operands_max = 2,
	.summary = "exit 0 only if the peers are up with the protection they require",
	.details = "Sends nothing to the peers. An idle peer without Rosenpass has no session and\n"
		   "counts as down, so give it a PersistentKeepalive. With no daemon or no peer it "
		   "fails.\n"
		   "It also fails for a peer whose traffic the file or the routes keep from "
		   "flowing.\n",
	.examples = "  wgctl check\n"
		    "  wgctl check wg0 hub || echo 'the tunnel is down'\n",
	.options = {JSON_OPTION, SOCKET_OPTION},
	.run = run_check,
};
