#include "daemon/wgctl/status/table.h"

#include "daemon/wgctl/cli/fields.h"

#include <inttypes.h>

#define GAP 2
#define PROTECTION_WIDTH ((int)sizeof("post-quantum") - 1 + GAP)
/* A peer may take lines for its traffic and its reason, and one must be left to count the rest. */
#define LINES_PER_PEER_MAX 4

struct widths {
	int peer, endpoint;
};

static struct shown show_endpoint(const json_t *peer)
{
	const char *endpoint = field_text(peer, "endpoint");

	if (!*endpoint)
		endpoint = field_text(peer_rosenpass(peer), "endpoint");
	return show_text(*endpoint ? endpoint : "-");
}

static struct widths measure(const json_t *peers)
{
	struct widths widths = {show_text("PEER").width, show_text("ENDPOINT").width};
	const json_t *peer;
	size_t i;

	json_array_foreach (peers, i, peer) {
		int label = peer_label(peer).width, endpoint = show_endpoint(peer).width;

		widths.peer = MAX(widths.peer, label);
		widths.endpoint = MAX(widths.endpoint, endpoint);
	}
	return (struct widths){widths.peer + GAP, widths.endpoint + GAP};
}

static void print_interface(const json_t *interface)
{
	struct shown name = show_text(field_text(interface, "name"));
	size_t count = json_array_size(interface_peers(interface));

	screen_put(&name, STYLE_STRONG, 0);
	printf(": %zu peer%s", count, count == 1 ? "" : "s");
	if (field_is_true(interface, "keys_only"))
		fputs(", keys only", stdout);
	else if (!field_is_true(interface, "up"))
		printf(", %sdown%s", screen_style(STYLE_BAD), screen_style(STYLE_PLAIN));
	if (field_count(interface, "listen_port"))
		printf(", port %" PRIu64, field_count(interface, "listen_port"));
	if (field_count(interface, "rosenpass_port"))
		printf(", Rosenpass port %" PRIu64, field_count(interface, "rosenpass_port"));
	if (*field_text(interface, "public_key"))
		printf(", key %s", show_text(field_text(interface, "public_key")).text);
	putchar('\n');
}

static void print_layers(const json_t *peer)
{
	static const struct {
		const char *name, *word;
	} layers[] = {
		{"x25519", "X25519"},
		{"ml-kem-768", "ML-KEM"},
		{"rosenpass", "Rosenpass"},
		{"preshared-key", "PSK"},
	};
	const char *lead = "  ";

	for (size_t i = 0; i < ARRAY_LEN(layers); i++) {
		if (peer_has_layer(peer, layers[i].name)) {
			printf("%s%s", lead, layers[i].word);
			lead = " + ";
		}
	}
}

size_t table_print_totals(const json_t *peer, const void *context)
{
	(void)context;
	if (!peer) {
		printf(" %10s %10s  LAYERS", "RECEIVED", "SENT");
		return 0;
	}
	printf(" %10s %10s", show_bytes(field_count(peer, "rx_bytes")).text,
	       show_bytes(field_count(peer, "tx_bytes")).text);
	print_layers(peer);
	return 0;
}

static void print_state(const json_t *peer, struct widths widths)
{
	struct shown label = peer_label(peer), endpoint = show_endpoint(peer),
		     protection = show_text(field_text(peer, "protection"));
	const json_t *rosenpass = peer_rosenpass(peer);

	screen_put(&label, STYLE_PLAIN, widths.peer);
	screen_put(&endpoint, STYLE_PLAIN, widths.endpoint);
	screen_put(&protection, peer_style(peer), PROTECTION_WIDTH);
	printf("%7s  %6s", show_duration(field_number(rosenpass, "key_age")).text,
	       show_duration(field_number(rosenpass, "next_exchange_in")).text);
	if (peer_has_rosenpass(peer))
		printf("  %9" PRIu64, field_count(rosenpass, "exchanges"));
	else
		printf("  %9s", "-");
}

static size_t print_reason(const json_t *peer)
{
	struct shown reason = show_text(field_text(peer, "reason_text"));

	if (!*reason.text)
		return 0;
	fputs("  ", stdout);
	screen_put(&reason, peer_style(peer), 0);
	putchar('\n');
	return 1;
}

size_t table_print(const json_t *interface, size_t lines_max, traffic_columns_fn *traffic,
		   const void *context)
{
	const json_t *peer, *peers = interface_peers(interface);
	struct widths widths = measure(peers);
	size_t i, lines = 2;

	print_interface(interface);
	if (!json_array_size(peers))
		return 1;
	printf("%s%-*s%-*s%-*s%7s  %6s  %9s", screen_style(STYLE_FAINT), widths.peer, "PEER",
	       widths.endpoint, "ENDPOINT", PROTECTION_WIDTH, "PROTECTION", "KEY AGE", "NEXT",
	       "EXCHANGES");
	traffic(NULL, context);
	puts(screen_style(STYLE_PLAIN));

	json_array_foreach (peers, i, peer) {
		if (lines + LINES_PER_PEER_MAX > lines_max) {
			printf("and %zu more\n", json_array_size(peers) - i);
			return lines + 1;
		}
		print_state(peer, widths);
		lines += traffic(peer, context);
		putchar('\n');
		lines += 1 + print_reason(peer);
	}
	return lines;
}
