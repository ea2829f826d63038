/* wgctl metrics: the status in Prometheus's text format, version 0.0.4. */

#include "daemon/wgctl/cli/commands.h"
#include "daemon/wgctl/cli/fields.h"
#include "daemon/wgctl/client/daemons.h"
#include "daemon/wgctl/status/exporter.h"

#include <inttypes.h>

/* What a sample describes. */
struct subject {
	const struct daemon *daemon;
	const json_t *peer; /* NULL for the interface itself. */
};

struct family {
	const char *name, *type, *help;
	void (*print)(const struct family *family, const struct subject *subject);
	const char *field; /* For the printers that copy one. */
};

struct label {
	const char *name, *value;
};

#define NO_LABELS ((const struct label[]){{0}})
#define LABELS(...) ((const struct label[]){__VA_ARGS__, {0}})

/* The format escapes only newline, quote and backslash. A person may be reading, so the other
 * control characters go the way that they do on screen. */
static void print_label(char before, const char *name, const char *value)
{
	struct shown shown = show_text(value);

	printf("%c%s=\"", before, name);
	for (const char *c = shown.text; *c; c++) {
		if (*c == '"' || *c == '\\')
			putchar('\\');
		putchar(*c);
	}
	putchar('"');
}

/* A negative @value is "none", and has no sample. */
static void print_sample(const struct family *family, const struct subject *subject,
			 const struct label *labels, int64_t value)
{
	if (value < 0)
		return;
	fputs(family->name, stdout);
	print_label('{', "interface", subject->daemon->name);
	if (subject->peer) {
		print_label(',', "public_key", field_text(subject->peer, "public_key"));
		print_label(',', "name", field_text(subject->peer, "name"));
	}
	for (; labels->name; labels++)
		print_label(',', labels->name, labels->value);
	printf("} %" PRId64 "\n", value);
}

static void print_answers(const struct family *family, const struct subject *subject)
{
	print_sample(family, subject, NO_LABELS, subject->daemon->status != NULL);
}

static void print_info(const struct family *family, const struct subject *subject)
{
	const json_t *status = subject->daemon->status;

	if (status)
		print_sample(family, subject,
			     LABELS({"version", field_text(status, "version")},
				    {"cipher", field_text(status, "cipher")},
				    {"public_key", field_text(status, "public_key")}),
			     1);
}

static void print_peer_count(const struct family *family, const struct subject *subject)
{
	const json_t *peers = interface_peers(subject->daemon->status);

	if (peers)
		print_sample(family, subject, NO_LABELS, (int64_t)json_array_size(peers));
}

static void print_interface_field(const struct family *family, const struct subject *subject)
{
	print_sample(family, subject, NO_LABELS,
		     field_number(subject->daemon->status, family->field));
}

static void print_drops(const struct family *family, const struct subject *subject)
{
	json_t *layers = json_object_get(subject->daemon->status, "drops"), *reasons, *count;
	const char *layer, *reason;

	json_object_foreach (layers, layer, reasons) {
		json_object_foreach (reasons, reason, count)
			print_sample(family, subject, LABELS({"layer", layer}, {"reason", reason}),
				     json_integer_value(count));
	}
}

static void print_up(const struct family *family, const struct subject *subject)
{
	print_sample(family, subject, NO_LABELS, peer_is_up(subject->peer));
}

static void print_protection(const struct family *family, const struct subject *subject)
{
	static const char *const protections[] = {"none", "classical", "post-quantum"};

	for (size_t i = 0; i < ARRAY_LEN(protections); i++)
		print_sample(family, subject, LABELS({"protection", protections[i]}),
			     field_equals(subject->peer, "protection", protections[i]));
}

static void print_layers(const struct family *family, const struct subject *subject)
{
	static const char *const layers[] = {"x25519", "ml-kem-768", "rosenpass", "preshared-key"};

	for (size_t i = 0; i < ARRAY_LEN(layers); i++)
		print_sample(family, subject, LABELS({"layer", layers[i]}),
			     peer_has_layer(subject->peer, layers[i]));
}

static void print_blocked(const struct family *family, const struct subject *subject)
{
	const char *reason = field_text(subject->peer, "reason");

	if (*reason)
		print_sample(family, subject, LABELS({"reason", reason}), 1);
}

static void print_field(const struct family *family, const struct subject *subject)
{
	print_sample(family, subject, NO_LABELS, field_number(subject->peer, family->field));
}

static void print_rosenpass_field(const struct family *family, const struct subject *subject)
{
	if (peer_has_rosenpass(subject->peer))
		print_sample(family, subject, NO_LABELS,
			     field_number(peer_rosenpass(subject->peer), family->field));
}

static const struct family interface_families[] = {
	{"wgd_up", "gauge", "Whether the daemon answers on its socket.", print_answers, NULL},
	{"wgd_info", "gauge", "The daemon's version, cipher code and key.", print_info, NULL},
	{"wgd_peers", "gauge", "Configured peers.", print_peer_count, NULL},
	{"wgd_drops_total", "counter", "Packets and datagrams dropped, by reason.", print_drops,
	 NULL},
	{"wgd_log_lines_dropped_total", "counter", "Log lines dropped because nobody read them.",
	 print_interface_field, "log_dropped"},
};

static const struct family peer_families[] = {
	{"wgd_peer_up", "gauge", "Whether the peer has the protection that it requires.", print_up,
	 NULL},
	{"wgd_peer_protection", "gauge", "1 for the protection of the session that sends now.",
	 print_protection, NULL},
	{"wgd_peer_layer", "gauge", "1 for each layer of the session that sends now.", print_layers,
	 NULL},
	{"wgd_peer_blocked", "gauge", "Why the peer lacks its configured protection, if it does.",
	 print_blocked, NULL},
	{"wgd_peer_received_bytes_total", "counter", "Bytes received.", print_field, "rx_bytes"},
	{"wgd_peer_sent_bytes_total", "counter", "Bytes sent.", print_field, "tx_bytes"},
	{"wgd_peer_staged_packets", "gauge", "Packets that wait for a session.", print_field,
	 "staged"},
	{"wgd_peer_latest_handshake_timestamp_seconds", "gauge",
	 "Unix time of the latest WireGuard handshake.", print_field, "latest_handshake"},
	{"wgd_peer_rosenpass_exchanges_total", "counter", "Rosenpass keys exchanged.",
	 print_rosenpass_field, "exchanges"},
	{"wgd_peer_rosenpass_key_age_seconds", "gauge", "Age of the Rosenpass key in use.",
	 print_rosenpass_field, "key_age"},
};

/* The format wants all the samples of a family together. */
static void print_family(const struct family *family, const struct daemons *daemons, bool per_peer)
{
	printf("# HELP %s %s\n# TYPE %s %s\n", family->name, family->help, family->name,
	       family->type);
	for (size_t d = 0; d < daemons->count; d++) {
		struct subject subject = {.daemon = &daemons->items[d]};
		size_t i;

		if (!per_peer) {
			family->print(family, &subject);
			continue;
		}
		json_array_foreach (interface_peers(subject.daemon->status), i, subject.peer)
			family->print(family, &subject);
	}
}

static enum exit_status print_metrics(const struct call *call)
{
	CLEANUP(daemons_fini) struct daemons daemons = {0};
	enum exit_status status = daemons_ask(&daemons, call);

	if (status == EXIT_USAGE)
		return status;
	if (daemons_add_missing(&daemons, call) != EXIT_OK)
		status = EXIT_FAILED;
	for (size_t i = 0; i < ARRAY_LEN(interface_families); i++)
		print_family(&interface_families[i], &daemons, false);
	for (size_t i = 0; i < ARRAY_LEN(peer_families); i++)
		print_family(&peer_families[i], &daemons, true);
	return status;
}

static enum exit_status run_metrics(const struct call *call)
{
	const char *where = call_value(call, "listen");

	return where ? exporter_serve(call, where, print_metrics) : print_metrics(call);
}

const struct command metrics_command = {
	.name = "metrics",
	.operands = "[NAME]",
	.operands_max = 1,
	.summary = "print counters in Prometheus's text format",
	.details = "A daemon that does not answer has wgd_up 0, and the exit status is then 1. So\n"
		   "has one that has crashed, or whose unit is enabled.\n",
	.examples = "  wgctl metrics wg0\n"
		    "  wgctl metrics --listen\n"
		    "  wgctl metrics >wgd.prom.new; mv wgd.prom.new wgd.prom\n",
	.options = {{"listen", "[ADDRESS:PORT]",
		     "serve them over HTTP, at 127.0.0.1:9586 unless told", false},
		    SOCKET_OPTION},
	.run = run_metrics,
};
