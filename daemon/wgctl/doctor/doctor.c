/* wgctl doctor: runs the checks of this host, resolves the file's names, and has the peers
 * examined. */

#include "config/request/socket.h"
#include "crypto/encoding.h"
#include "daemon/wgctl/cli/commands.h"
#include "daemon/wgctl/cli/fields.h"
#include "daemon/wgctl/doctor/firewall/gateway.h"
#include "daemon/wgctl/doctor/host/checks.h"
#include "daemon/wgctl/doctor/host/neighbours.h"
#include "daemon/wgctl/doctor/peers/examination.h"
#include "daemon/wgctl/doctor/peers/tcp.h"

#include <errno.h>
#include <limits.h>
#include <netdb.h>
#include <string.h>
#include <unistd.h>

/* Each look-up may take as long as the resolver's timeouts add up to. */
#define LOOKUPS_MAX 64
#define LOOKUP_FAILURES_MAX 3

struct lookups {
	size_t count, timeouts, left_out;
};

static int resolve(const char *host)
{
	struct addrinfo *addresses;
	int result =
		getaddrinfo(host, NULL, &(struct addrinfo){.ai_socktype = SOCK_DGRAM}, &addresses);

	if (result == 0)
		freeaddrinfo(addresses);
	return result;
}

static void check_name(struct findings *findings, struct lookups *lookups, const json_t *peer,
		       const struct config_endpoint *endpoint, const char *in_use)
{
	int result;

	if (!endpoint->host || endpoint_is_set(&endpoint->numeric))
		return;
	if (lookups->count == LOOKUPS_MAX || lookups->timeouts == LOOKUP_FAILURES_MAX) {
		lookups->left_out++;
		return;
	}
	result = resolve(endpoint->host);
	lookups->count++;
	lookups->timeouts += result == EAI_AGAIN;
	/* Our resolver may lie behind the very tunnel that is down. The daemon's does not. */
	if (result == EAI_AGAIN && *in_use)
		findings_note(findings, peer, "DNS does not answer for %s; wgd uses %s",
			      endpoint->host, in_use);
	else if (result)
		findings_add(findings, peer, "unresolved", CAUSED_BY(NAME_UNRESOLVED),
			     "%s, on line %u, does not resolve: %s", endpoint->host, endpoint->line,
			     gai_strerror(result));
}

static void check_names(struct findings *findings, const struct subject *subject)
{
	struct lookups lookups = {0};

	for (size_t i = 0; i < subject->config.peer_count; i++) {
		const struct config_peer *peer = &subject->config.peers[i];
		json_auto_t *label = subject_label(peer);
		const json_t *status =
			json_object_get(subject->running, field_text(label, "public_key"));

		if (!subject_covers(subject, label))
			continue;
		check_name(findings, &lookups, label, &peer->endpoint,
			   field_text(status, "endpoint"));
		check_name(findings, &lookups, label, &peer->tcp_endpoint,
			   field_text(status, "endpoint"));
		check_name(findings, &lookups, label, &peer->rosenpass_endpoint,
			   field_text(peer_rosenpass(status), "endpoint"));
	}
	if (lookups.left_out)
		findings_note(findings, NULL, "%zu more names were not looked up",
			      lookups.left_out);
}

/* What keeps a daemon from starting is in its file, if it has one in the usual place. */
static void examine_absent(struct findings *findings, const struct call *call, const char *name)
{
	const char *directory = call_value(call, "dir");
	CLEANUP(subject_fini) struct subject subject = {0};
	char path[PATH_MAX];

	findings_add(findings, NULL, "not_running", CAUSED_BY(NOT_RUNNING), "no daemon is running");
	snprintf(path, sizeof(path), STATE_DIRECTORY "/%s.state", name);
	if (access(path, F_OK) == 0)
		findings_note(findings, NULL,
			      "an earlier run or --block may have left its traffic blocked; a "
			      "start or wgd -c FILE --down ends that");
	snprintf(path, sizeof(path), "%s/%s.conf", directory ? directory : "/etc/wireguard", name);
	if (call_has(call, "socket"))
		return;
	if (!directory && access(path, F_OK) < 0) {
		findings_note(findings, NULL, "%s: %s", path, strerror(errno));
		return;
	}
	subject_init(&subject, findings, NULL, path);
	checks_run(findings, &subject);
	check_names(findings, &subject);
}

static bool examine_running(struct findings *findings, const struct call *call,
			    struct daemon *daemon)
{
	const char *wanted = call_operand(call, 1);
	const json_t *only = wanted ? interface_find_peer(daemon->status, wanted) : NULL;
	CLEANUP(subject_fini) struct subject subject = {0};

	if (wanted && !only)
		return false;
	subject_init(&subject, findings, daemon->status, field_text(daemon->status, "config"));
	subject.only = only ? field_text(only, "public_key") : NULL;
	checks_run(findings, &subject);
	check_names(findings, &subject);
	gateway_examine(findings, &subject);
	tcp_examine(findings, &subject);
	neighbours_examine(findings, &subject);
	return examine(findings, daemon, &subject.config, only);
}

static enum exit_status run_doctor(const struct call *call)
{
	CLEANUP(daemons_fini) struct daemons daemons = {0};
	CLEANUP(findings_fini) struct findings findings = {0};
	enum exit_status status = daemons_ask_one(&daemons, call);
	struct daemon *daemon = daemons.items;

	if (status == EXIT_USAGE || !daemons.count)
		return status;
	findings_init(&findings);
	if (daemon->error == -ENOENT || daemon->error == -ECONNREFUSED)
		examine_absent(&findings, call, daemon->name);
	else if (daemon->error || !examine_running(&findings, call, daemon))
		return EXIT_FAILED;
	findings_print(&findings, daemon->name, call_has(call, "json"));
	return json_array_size(findings.found) ? EXIT_FAILED : EXIT_OK;
}

const struct command doctor_command = {
	.name = "doctor",
	.operands = "NAME [PEER]",
	.operands_max = 2,
	.summary = "find out why a tunnel does not work, and what to change",
	.details = "Reads the daemon's state and file, asks the kernel where packets would go, "
		   "resolves\n"
		   "the endpoints, and pings the peers through the tunnel. It changes no setting, "
		   "and\n"
		   "takes up to half a minute.\n"
		   "Run it on both sides while traffic is being tried: each sees different signs.\n"
		   "The exit status is 1 if it finds a problem.\n",
	.examples = "  wgctl doctor wg0\n"
		    "  wgctl doctor wg0 laptop --json\n",
	.options = {JSON_OPTION,
		    SOCKET_OPTION,
		    {"dir", "DIR", "where NAME.conf is, if no daemon runs (/etc/wireguard)",
		     false}},
	.run = run_doctor,
};
