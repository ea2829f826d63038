#include "daemon/wgctl/doctor/peers/examination.h"

#include "config/value/values.h"
#include "crypto/encoding.h"
#include "daemon/wgctl/cli/fields.h"
#include "daemon/wgctl/cli/stopwatch.h"
#include "daemon/wgctl/doctor/peers/forwarding.h"
#include "daemon/wgctl/doctor/peers/probe.h"
#include "daemon/wgctl/doctor/peers/target.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A peer that ignores pings still acknowledges them within 10 s (KEEPALIVE_TIMEOUT), and one that
 * is calling us in vain tries again as soon. */
#define WATCH_NS (12 * NS_PER_S)
#define FORWARDING_WATCH_NS (3 * NS_PER_S)
#define LOOK_GAP_US 250000

struct probed {
	struct peer_evidence evidence;
	int wireguard_fd, rosenpass_fd;
	struct host_probe host;
	struct ip_addr target;
	int echo_error;
};

struct examination {
	struct daemon *daemon;
	const struct config *config;
	const json_t *only;

	json_t *before;	 /* The first status. */
	json_t *latest;	 /* The peers of the latest, by key. */
	json_t *dialled; /* The keys of the peers that the file gives an endpoint. */
	time_t before_time;
	struct forwarding forwarding_before, forwarding;

	/* In the order of @before. */
	struct probed probed[PROBES_MAX];
	struct echo echoes[PROBES_MAX];
	size_t count, left_out;
};

static bool has_tunnel(const struct examination *exam)
{
	return !field_is_true(exam->before, "keys_only");
}

static json_t *list_dialled(const struct config *config)
{
	json_t *keys = json_object();

	for (size_t i = 0; i < config->peer_count; i++)
		if (config_peer_is_dialled(&config->peers[i]) ||
		    config->peers[i].rosenpass_endpoint.host)
			json_object_set_new(keys,
					    key_to_base64(config->peers[i].public_key.bytes).text,
					    json_true());
	return keys;
}

static bool has_endpoint(const json_t *peer)
{
	return *field_text(peer, "endpoint") || *field_text(peer_rosenpass(peer), "endpoint");
}

/* Where the file cannot say which endpoints were learned, every one counts as configured. */
static bool is_expected(const struct examination *exam, const json_t *peer)
{
	if (exam->only)
		return true;
	if (!exam->config->path || !has_tunnel(exam))
		return has_endpoint(peer);
	return json_object_get(exam->dialled, field_text(peer, "public_key")) != NULL;
}

static struct peer_evidence evidence_of(const struct examination *exam, const json_t *peer)
{
	return (struct peer_evidence){
		.before = peer,
		.after = json_object_get(exam->latest, field_text(peer, "public_key")),
		.before_time = exam->before_time,
		.expected = is_expected(exam, peer),
	};
}

static void look(struct examination *exam)
{
	json_decref(exam->latest);
	exam->latest = interface_index_peers(exam->daemon->status);

	for (size_t i = 0; i < exam->count; i++) {
		struct peer_evidence *evidence = &exam->probed[i].evidence;

		evidence->after = evidence_of(exam, evidence->before).after;
	}
	if (has_tunnel(exam))
		exam->forwarding = forwarding_read(exam->daemon->name);
}

/* Unset if @text is empty. */
static struct endpoint endpoint_of(const char *text)
{
	struct config_endpoint endpoint = {0};
	const int result = value_endpoint(&endpoint, text, &(struct error){0});

	free(endpoint.host);
	return result ? (struct endpoint){0} : endpoint.numeric;
}

static void begin_probe(struct examination *exam, const json_t *peer, const struct subnets *ours)
{
	const bool is_udp = !peer_is_on_tcp(peer);
	const struct endpoint wireguard = endpoint_of(field_text(peer, "endpoint"));
	const struct endpoint rosenpass = endpoint_of(field_text(peer_rosenpass(peer), "endpoint"));
	const uint32_t mark = (uint32_t)field_count(exam->before, "fwmark");
	struct probed *probed = &exam->probed[exam->count];
	struct echo *echo = &exam->echoes[exam->count++];

	*probed = (struct probed){.evidence = evidence_of(exam, peer),
				  .wireguard_fd = -1,
				  .rosenpass_fd = -1,
				  .host = {-1, -1}};
	if (is_udp && endpoint_is_set(&wireguard))
		probed->wireguard_fd =
			path_probe_begin(&probed->evidence.wireguard, &wireguard, mark,
					 (uint32_t)field_count(exam->before, "mtu"));
	if (endpoint_is_set(&wireguard) && !peer_is_up(peer))
		probed->host = host_probe_begin(&wireguard, mark);
	if ((!has_tunnel(exam) || !peer_has_layer(peer, "rosenpass")) &&
	    endpoint_is_set(&rosenpass) && !endpoint_equal(&rosenpass, &wireguard))
		probed->rosenpass_fd =
			path_probe_begin(&probed->evidence.rosenpass, &rosenpass, mark, 0);
	if (target_find(&probed->target, exam->before, peer, ours))
		probed->echo_error = echo_open(echo, exam->daemon->name, &probed->target);
}

static void begin_probes(struct examination *exam)
{
	struct subnets ours =
		has_tunnel(exam) ? subnets_of(exam->daemon->name) : (struct subnets){0};
	const json_t *peer;
	size_t i;

	json_array_foreach (interface_peers(exam->before), i, peer) {
		if ((exam->only && peer != exam->only) || !has_endpoint(peer) ||
		    !(is_expected(exam, peer) || peer_is_up(peer)))
			continue;
		if (exam->count < PROBES_MAX)
			begin_probe(exam, peer, &ours);
		else
			exam->left_out++;
	}
}

/* Nothing has come from it since we began. A path's error is known only once the probes end. */
static bool is_silent(const struct examination *exam, size_t index)
{
	const struct peer_evidence *evidence = &exam->probed[index].evidence;
	int error = has_tunnel(exam) ? evidence->wireguard.error : evidence->rosenpass.error;

	return (exam->echoes[index].open || error) && !exam->echoes[index].answered &&
	       peer_is_up(evidence->after) &&
	       field_count(evidence->after, "rx_bytes") ==
		       field_count(evidence->before, "rx_bytes");
}

static bool wants_time(const struct examination *exam, uint64_t spent_ns)
{
	for (size_t i = 0; i < exam->count; i++) {
		const struct peer_evidence *evidence = &exam->probed[i].evidence;

		if (evidence->expected &&
		    (is_silent(exam, i) || field_equals(evidence->after, "reason", "exchanging") ||
		     field_equals(evidence->after, "reason", "handshaking")))
			return true;
	}
	return diagnose_wants_time(exam->before, exam->daemon->status) ||
	       (spent_ns < FORWARDING_WATCH_NS &&
		forwarding_wants_time(&exam->forwarding_before, &exam->forwarding));
}

static bool watch_peers(struct examination *exam)
{
	uint64_t begun_ns = stopwatch_ns(), spent_ns;

	do {
		usleep(LOOK_GAP_US);
		if (!daemon_refresh(exam->daemon))
			return false;
		look(exam);
		spent_ns = stopwatch_ns() - begun_ns;
	} while (spent_ns < WATCH_NS && wants_time(exam, spent_ns));
	return true;
}

static void finish_probes(struct examination *exam)
{
	for (size_t i = 0; i < exam->count; i++) {
		struct probed *probed = &exam->probed[i];

		path_probe_finish(&probed->evidence.wireguard, probed->wireguard_fd);
		path_probe_finish(&probed->evidence.rosenpass, probed->rosenpass_fd);
		probed->evidence.answers_only_tcp = host_probe_finish(&probed->host);
		probed->evidence.silent = is_silent(exam, i);
		probed->evidence.is_untried =
			!exam->echoes[i].answered &&
			field_count(probed->evidence.after, "rx_bytes") ==
				field_count(probed->evidence.before, "rx_bytes");
		probed->evidence.has_answered_ping = exam->echoes[i].answered;
		probed->evidence.echo_mtu = exam->echoes[i].fit_len;
		echo_close(&exam->echoes[i]);
	}
}

static void note_untested(struct findings *findings, const struct probed *probed,
			  const struct echo *echo)
{
	const json_t *peer = probed->evidence.after;

	if (!peer_is_up(peer) || echo->answered ||
	    (probed->evidence.silent && probed->evidence.expected))
		return;
	if (probed->echo_error)
		findings_note(findings, peer, "large packets were not tried: cannot ping %s: %s",
			      ip_addr_format(&probed->target).text, strerror(-probed->echo_error));
	else if (!echo->family)
		findings_note(findings, peer,
			      "large packets were not tried: no address of the peer is known");
	else
		findings_note(findings, peer,
			      "%s does not answer pings: it ignores them, it has left, or its "
			      "AllowedIPs for us lack our address",
			      ip_addr_format(&probed->target).text);
}

static void report_peers(struct findings *findings, const struct examination *exam)
{
	size_t i, next = 0, absent = 0;
	const json_t *peer;

	json_array_foreach (interface_peers(exam->before), i, peer) {
		bool probed = next < exam->count && exam->probed[next].evidence.before == peer;
		struct peer_evidence evidence =
			probed ? exam->probed[next++].evidence : evidence_of(exam, peer);

		if (!evidence.after || (exam->only && peer != exam->only))
			continue;
		diagnose_peer(findings, exam->before, &evidence);
		if (probed && has_tunnel(exam))
			note_untested(findings, &exam->probed[next - 1], &exam->echoes[next - 1]);
		absent += !evidence.expected && !peer_is_up(evidence.after) &&
			  !peer_is_kept_out(evidence.after);
	}
	if (absent)
		findings_note(findings, NULL,
			      "not connected, and expected to call us: %zu peer%s. Each needs an "
			      "endpoint for this host",
			      absent, absent == 1 ? "" : "s");
	if (exam->left_out)
		findings_note(findings, NULL,
			      "only %d peers were probed; name any of the other %zu", PROBES_MAX,
			      exam->left_out);
}

static void examination_fini(struct examination *exam)
{
	json_decref(exam->before);
	json_decref(exam->latest);
	json_decref(exam->dialled);
}

bool examine(struct findings *findings, struct daemon *daemon, const struct config *config,
	     const json_t *only)
{
	CLEANUP(examination_fini)
	struct examination exam = {
		.daemon = daemon,
		.config = config,
		.only = only,
		.before = json_incref(daemon->status),
		.dialled = list_dialled(config),
		.before_time = daemon->status_time,
	};
	bool watched;

	look(&exam);
	exam.forwarding_before = exam.forwarding;

	begin_probes(&exam);
	echoes_greet(exam.echoes, exam.count); /* Also wakes a peer that is idle. */
	watched = watch_peers(&exam);
	if (watched) {
		echoes_greet(exam.echoes, exam.count); /* For those that came up meanwhile. */
		echoes_measure(exam.echoes, exam.count, (uint32_t)field_count(exam.before, "mtu"));
	}
	finish_probes(&exam);
	if (!watched)
		return false;

	diagnose_interface(findings, exam.before, daemon->status);
	forwarding_diagnose(findings, &exam.forwarding_before, &exam.forwarding);
	report_peers(findings, &exam);
	return true;
}
