#include "daemon/wgctl/status/table.h"

#include "daemon/wgctl/cli/fields.h"

#include <inttypes.h>

#define GAP 2
#define PROTECTION_WIDTH ((int)sizeof("post-quantum") - 1 + GAP)

struct widths {
	int peer, address, endpoint;
};

/* Its first single address, or else its first prefix. */
static struct shown show_address(const json_t *peer)
{
	struct ip_prefix prefix;

	for (size_t i = 0; peer_allowed_ip(&prefix, peer, i); i++)
		if (prefix.len == ip_prefix_of_host(&prefix.addr).len)
			return show_text(ip_addr_format(&prefix.addr).text);
	return show_text(peer_allowed_ip(&prefix, peer, 0) ? ip_prefix_format(&prefix).text : "-");
}

/* Without a tunnel, a key is the only sign of life. */
static struct shown show_seen(const json_t *peer)
{
	const int64_t heard = field_number(peer, "heard_age");
	const int64_t age = heard >= 0 ? heard : field_number(peer_rosenpass(peer), "key_age");

	return show_duration(age);
}

static struct shown show_endpoint(const json_t *peer)
{
	const char *endpoint = field_text(peer, "endpoint");
	char text[sizeof(struct addr_text) + sizeof("/tcp")];

	if (!*endpoint)
		endpoint = field_text(peer_rosenpass(peer), "endpoint");
	snprintf(text, sizeof(text), "%s%s", *endpoint ? endpoint : "-",
		 peer_is_on_tcp(peer) ? "/tcp" : "");
	return show_text(text);
}

static struct widths measure(const json_t *peers)
{
	struct widths widths = {show_text("PEER").width, show_text("ADDRESS").width,
				show_text("ENDPOINT").width};
	const json_t *peer;
	size_t i;

	json_array_foreach (peers, i, peer) {
		int label = peer_label(peer).width, address = show_address(peer).width,
		    endpoint = show_endpoint(peer).width;

		widths.peer = MAX(widths.peer, label);
		widths.address = MAX(widths.address, address);
		widths.endpoint = MAX(widths.endpoint, endpoint);
	}
	return (struct widths){widths.peer + GAP, widths.address + GAP, widths.endpoint + GAP};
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
	if (field_count(interface, "tcp_port"))
		printf(", TCP port %" PRIu64, field_count(interface, "tcp_port"));
	if (field_count(interface, "rosenpass_port"))
		printf(", Rosenpass port %" PRIu64, field_count(interface, "rosenpass_port"));
	if (*field_text(interface, "public_key"))
		printf(", key %s", show_text(field_text(interface, "public_key")).text);
	if (field_is_true(interface, "lacks_firewall"))
		printf(", %sno firewall%s", screen_style(STYLE_BAD), screen_style(STYLE_PLAIN));
	if (interface_is_outdated(interface))
		printf(", %srestart it: it runs %s, and " WGD_VERSION " is installed%s",
		       screen_style(STYLE_BAD), show_text(field_text(interface, "version")).text,
		       screen_style(STYLE_PLAIN));
	if (field_is_true(interface, "clock_is_behind"))
		printf(", %sthe clock is behind%s", screen_style(STYLE_BAD),
		       screen_style(STYLE_PLAIN));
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

static void print_totals(const json_t *peer, const void *context)
{
	(void)context;
	printf(" %10s %10s", peer ? show_bytes(field_count(peer, "rx_bytes")).text : "RECEIVED",
	       peer ? show_bytes(field_count(peer, "tx_bytes")).text : "SENT");
}

static void print_rosenpass(const json_t *peer)
{
	const json_t *rosenpass = peer_rosenpass(peer);

	printf("  %7s  %6s", show_duration(field_number(rosenpass, "key_age")).text,
	       show_duration(field_number(rosenpass, "next_exchange_in")).text);
	if (peer_has_rosenpass(peer))
		printf("  %9" PRIu64, field_count(rosenpass, "exchanges"));
	else
		printf("  %9s", "-");
}

static void print_peer(const json_t *interface, const json_t *peer, struct widths widths,
		       const struct table_style *style)
{
	const struct shown label = peer_label(peer), address = show_address(peer),
			   endpoint = show_endpoint(peer);
	const struct shown protection = show_text(field_text(peer, "protection")),
			   reason = show_text(field_text(peer, "reason_text"));

	screen_put(&label, STYLE_PLAIN, widths.peer);
	screen_put(&address, STYLE_PLAIN, widths.address);
	screen_put(&endpoint, STYLE_PLAIN, widths.endpoint);
	screen_put(&protection, peer_style(peer), PROTECTION_WIDTH);
	printf("%6s", show_seen(peer).text);
	if (style->is_wide)
		print_rosenpass(peer);
	(style->traffic ? style->traffic : print_totals)(peer, style->context);
	print_layers(peer);
	if (peer_narrow_mtu(interface, peer))
		printf("  path MTU %" PRIu64, peer_narrow_mtu(interface, peer));
	if (*reason.text) {
		fputs("  ", stdout);
		screen_put(&reason, peer_style(peer), 0);
	}
	putchar('\n');
}

size_t table_print(const json_t *interface, const json_t *peers, const struct table_style *style)
{
	const struct widths widths = measure(peers);
	const size_t count = json_array_size(peers);
	const size_t shown = count + 2 <= style->lines_max ? count : MAX(style->lines_max, 3) - 3;

	print_interface(interface);
	if (!count)
		return 1;
	printf("%s%-*s%-*s%-*s%-*s%6s", screen_style(STYLE_FAINT), widths.peer, "PEER",
	       widths.address, "ADDRESS", widths.endpoint, "ENDPOINT", PROTECTION_WIDTH,
	       "PROTECTION", "SEEN");
	if (style->is_wide)
		printf("  %7s  %6s  %9s", "KEY AGE", "NEXT", "EXCHANGES");
	(style->traffic ? style->traffic : print_totals)(NULL, style->context);
	printf("  LAYERS%s\n", screen_style(STYLE_PLAIN));
	for (size_t i = 0; i < shown; i++)
		print_peer(interface, json_array_get(peers, i), widths, style);
	if (shown < count)
		printf("and %zu more\n", count - shown);
	return 2 + shown + (shown < count);
}
