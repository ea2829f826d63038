#include "daemon/wgctl/doctor/core/findings.h"

#include "base/file.h"
#include "daemon/wgctl/cli/fields.h"
#include "daemon/wgctl/files/interface_dir.h"

#include <fnmatch.h>
#include <stdarg.h>
#include <string.h>

#define COLUMNS 80

static const struct {
	const char *name, *text, *fix;
} catalogue[CAUSE_COUNT] = {
	[CAUSE_NOT_RUNNING] =
		{"not_running", "wgd was not started, or it ended",
		 "start it with systemctl start wgd@NAME or wgd -c FILE; its log says "
		 "why it ended. After a crash, wgd -c FILE --down removes what is left"},
	[CAUSE_BAD_FILE] = {"bad_file", "the file is missing or has a fault",
			    "correct it until wgd -c FILE --check has no complaint, and reload. "
			    "Adding a peer's card "
			    "again restores a key file under NAME.peers"},
	[CAUSE_STRIPPED] =
		{"stripped",
		 "another program wrote the file, and left out the keys that it does not know",
		 "restore the file from a backup; or run wgctl upgrade NAME, and add each peer's "
		 "card again"},
	[CAUSE_NOT_RELOADED] =
		{"not_reloaded",
		 "the file was edited, or wg changed the daemon, since the last reload",
		 "run wgctl reload NAME; first put into the file any change by wg that is to stay"},
	[CAUSE_HOOK_HANGS] = {"hook_hangs",
			      "the command waits for something, and wgd waits for the command",
			      "end its process, and make it finish or put it in the background"},
	[CAUSE_HOOKS_CHANGED] = {"hooks_changed", "a reload runs no hook", "restart the tunnel"},
	[CAUSE_OTHER_ROUTE] =
		{"other_route",
		 "a route or rule that is not the tunnel's comes first, or the prefix has no route "
		 "because only wg set it",
		 "remove what comes first, or put the prefix into the file and reload. To leave "
		 "addresses outside a tunnel, put them in that tunnel's ExcludedIPs"},
	[CAUSE_OTHER_BLOCK] =
		{"other_block",
		 "another tunnel has crashed, or has been stopped under its kill switch",
		 "lift its block with wgd -c FILE --down, for that tunnel's file"},
	[CAUSE_ROUTING_LOOP] =
		{"routing_loop",
		 "the peer's endpoint lies within its own AllowedIPs, and nothing leads round them",
		 "with Table = auto wgd sees to that; otherwise add a route to the endpoint by "
		 "another link"},
	[CAUSE_NO_IPV6] = {"ipv6_outside", "AllowedIPs has all of IPv4 and not all of IPv6",
			   "add ::/0 to AllowedIPs, or set KillSwitch = true to block IPv6"},
	[CAUSE_NO_ENDPOINT] =
		{"no_endpoint", "neither end knows where the other is",
		 "give one end a ListenPort, and the other an Endpoint that leads there"},
	[CAUSE_LINK_DOWN] = {"link_down", "something took the interface down",
			     "bring it up with ip link set NAME up"},
	[CAUSE_NO_PRIVATE_KEY] = {"no_private_key", "neither the file nor a hook set a private key",
				  "set PrivateKey, and reload"},
	[CAUSE_NAME_UNRESOLVED] = {"name_unresolved", "the name is misspelt, or DNS does not work",
				   "correct the endpoint, its DNS record or /etc/resolv.conf, or "
				   "give an address"},
	[CAUSE_UDP_BLOCKED] = {"udp_blocked",
			       "this network or the peer's firewall lets no UDP through",
			       "open the peer's port for UDP; or use TCP, with a TcpListenPort "
			       "there and a TcpEndpoint here"},
	[CAUSE_TCP_CLOSED] =
		{"tcp_closed", "the TcpEndpoint is wrong, or a firewall is in between",
		 "check that it has the peer's TcpListenPort, and that TCP may reach that port"},
	[CAUSE_UNREACHABLE] =
		{"endpoint_unreachable",
		 "the peer is down, its endpoint is wrong, or a firewall is in between",
		 "check that the peer runs, that the endpoint has its address and "
		 "port, and that UDP may reach that port"},
	[CAUSE_WIREGUARD_KEY] = {"wrong_wireguard_key",
				 "one side has the wrong WireGuard key for the other, or none",
				 "each side's PublicKey for the other must be what wg show NAME "
				 "public-key prints there"},
	[CAUSE_NO_ROSENPASS] = {"no_rosenpass",
				"the peer has no Rosenpass for us, or has it on another port",
				"enrol each side's card on the other; for stock Rosenpass set "
				"RosenpassEndpoint to its port; for a classical peer remove its "
				"RosenpassPublicKey"},
	[CAUSE_ROSENPASS_KEY] = {"wrong_rosenpass_key",
				 "one side has the wrong Rosenpass key for the other, or none",
				 "compare sha256sum of each side's RosenpassPublicKey with the "
				 "other's copy, or exchange cards again"},
	[CAUSE_HYBRID_DIFFERS] =
		{"hybrid_differs",
		 "one side requires the hybrid handshake, and the other lacks it or has it off",
		 "run wgd on both sides without Hybrid = false; or, to accept a classical session, "
		 "set Hybrid = auto for this peer on the side that requires it"},
	[CAUSE_HYBRID_LOST] =
		{"hybrid_lost",
		 "a firewall or the path drops hybrid handshakes, and no classical one may take "
		 "their place",
		 "let UDP datagrams of 698 to 1348 bytes through, whatever they hold; or, to "
		 "accept a classical session, set Hybrid = false for this peer"},
	[CAUSE_PRESHARED_KEY] = {"preshared_key_differs", "the preshared keys differ",
				 "give both sides the same PresharedKey, or none; stock Rosenpass "
				 "calls it pre_shared_key"},
	[CAUSE_PROFILE] = {"profile_differs", "the two sides speak different Rosenpass profiles",
			   "set the same RosenpassProtocol on both; Rosenpass 0.2 is v02-188"},
	[CAUSE_KEY_NOT_INSTALLED] =
		{"key_not_installed", "the peer's WireGuard does not get the exchanged key",
		 "have its Rosenpass set our preshared key on the right device, "
		 "and use the same RosenpassKeyLabel on both sides"},
	[CAUSE_ONE_WAY_LOSS] = {"one_way_loss", "datagrams are lost in one direction",
				"check the firewalls and NAT on both sides, and the route back"},
	[CAUSE_CLOCK_UNSET] =
		{"clock_unset", "this host has lost the time, or its clock was ahead before",
		 "set the clock, as by NTP; if it is right now, this report ends within a day"},
	[CAUSE_OUR_CLOCK] = {"our_clock_went_back",
			     "our clock went back, so the peer takes our handshakes for replays",
			     "set the clock; if it is right now, restart WireGuard on the peer"},
	[CAUSE_PEER_CLOCK] = {"peer_clock_went_back", "the peer's clock went back",
			      "set the peer's clock; if it is right now, restart wgd here"},
	[CAUSE_REPLAY] = {"replay", "somebody repeats the peer's old handshakes",
			  "none is needed: they are refused"},
	[CAUSE_ALLOWED_IPS] = {"outside_allowed_ips",
			       "the peer sends from an address that its AllowedIPs here lack",
			       "if the address is rightly the peer's, add it to AllowedIPs and "
			       "reload; otherwise correct the peer's Address or routes"},
	[CAUSE_PATH_MTU] =
		{"path_mtu", "the interface's MTU is too large for the path",
		 "put that MTU line under [Interface] on both sides, and reload. IPv6 in the "
		 "tunnel needs at least 1280. Two wgd without Hybrid = false need no such line"},
	[CAUSE_FORWARDING_OFF] = {"forwarding_off", "this host is a gateway that does not forward",
				  "set Gateway to route or nat; or to off, if its peers are to "
				  "reach only this host"},
	[CAUSE_NO_NAT] = {"no_nat", "the internet cannot answer a private address",
			  "set Gateway to nat, unless a router beyond this host translates the "
			  "tunnel's addresses and routes them back"},
	[CAUSE_APPARMOR] = {"apparmor",
			    "AppArmor's profile for wg knows only the kernel's WireGuard",
			    "allow it the sockets in /run/wireguard"},
	[CAUSE_FIREWALL] = {"firewall", "this host's firewall drops them",
			    "let them through, and keep that in the firewall's own configuration"},
};

void findings_init(struct findings *findings)
{
	*findings = (struct findings){json_array(), json_array(), json_object()};
}

void findings_fini(struct findings *findings)
{
	json_decref(findings->found);
	json_decref(findings->notes);
	json_decref(findings->obstacles);
}

PRINTF_LIKE(2, 0) static json_t *remark_new(const json_t *peer, const char *format, va_list args)
{
	char text[sizeof(struct shown)];

	vsnprintf(text, sizeof(text), format, args);
	return json_pack("{s:O?, s:O?, s:s}", "name", json_object_get(peer, "name"), "public_key",
			 json_object_get(peer, "public_key"), "text", show_text(text).text);
}

static json_t *causes_new(uint64_t causes)
{
	json_t *list = json_array();

	for (size_t i = 0; i < CAUSE_COUNT; i++)
		if (causes & UINT64_C(1) << i)
			json_array_append_new(list, json_pack("{s:s, s:s, s:s}", "cause",
							      catalogue[i].name, "text",
							      catalogue[i].text, "fix",
							      catalogue[i].fix));
	return list;
}

void findings_add(struct findings *findings, const json_t *peer, const char *symptom,
		  uint64_t causes, const char *format, ...)
{
	json_auto_t *finding = NULL;
	va_list args;

	va_start(args, format);
	finding = remark_new(peer, format, args);
	va_end(args);
	json_object_set_new(finding, "symptom", json_string(symptom));
	json_object_set_new(finding, "causes", causes_new(causes));
	json_array_append(findings->found, finding);
}

void findings_prescribe(struct findings *findings, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	json_object_set_new(json_array_get(findings->found, json_array_size(findings->found) - 1),
			    "command", json_vsprintf(format, args));
	va_end(args);
}

bool findings_have(const struct findings *findings, const char *symptom)
{
	const json_t *finding;
	size_t i;

	json_array_foreach (findings->found, i, finding) {
		if (field_equals(finding, "symptom", symptom))
			return true;
	}
	return false;
}

void findings_obstruct(struct findings *findings)
{
	json_t *last = json_array_get(findings->found, json_array_size(findings->found) - 1);

	if (!json_object_get(findings->obstacles, field_text(last, "public_key")))
		json_object_set(findings->obstacles, field_text(last, "public_key"), last);
}

void findings_note(struct findings *findings, const json_t *peer, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	json_array_append_new(findings->notes, remark_new(peer, format, args));
	va_end(args);
}

/* @text is from the catalogue, so it is ASCII and has no long words. */
static void print_wrapped(const char *lead, const char *text)
{
	int indent = printf("%s", lead), column = indent;

	while (*text) {
		int len = (int)strcspn(text, " ");

		if (column + len >= COLUMNS)
			column = printf("\n%*s", indent, "") - 1;
		column += printf(" %.*s", len, text);
		text += len + (text[len] == ' ');
	}
	putchar('\n');
}

static void print_remark(const json_t *remark, const char *interface, enum style style)
{
	struct shown label = peer_label(remark), text = show_text(field_text(remark, "text"));

	printf("%s%s%s: ", show_text(interface).text, *label.text ? " " : "", label.text);
	screen_put(&text, style, 0);
	putchar('\n');
}

static void print_finding(const json_t *finding, const char *interface)
{
	const json_t *cause;
	size_t i;

	print_remark(finding, interface, STYLE_BAD);
	json_array_foreach (json_object_get(finding, "causes"), i, cause) {
		print_wrapped(i ? "  or:   " : "  cause:", field_text(cause, "text"));
		print_wrapped("    fix:", field_text(cause, "fix"));
	}
	if (*field_text(finding, "command"))
		printf("    run: %s\n", field_text(finding, "command"));
	putchar('\n');
}

void findings_print(const struct findings *findings, const char *interface, bool json)
{
	size_t i, count = json_array_size(findings->found);
	json_auto_t *whole = json_pack("{s:s, s:O, s:O}", "interface", show_text(interface).text,
				       "findings", findings->found, "notes", findings->notes);
	const json_t *remark;

	if (json) {
		print_json(whole, false);
		return;
	}
	json_array_foreach (findings->found, i, remark)
		print_finding(remark, interface);
	json_array_foreach (findings->notes, i, remark)
		print_remark(remark, interface, STYLE_FAINT);
	if (count)
		printf("%s: %zu problem%s found\n", show_text(interface).text, count,
		       count == 1 ? "" : "s");
	else
		printf("%s: %snothing wrong found%s\n", show_text(interface).text,
		       screen_style(STYLE_GOOD), screen_style(STYLE_PLAIN));
}

bool is_shell_word(const char *text)
{
	return *text &&
	       !text[strspn(
		       text,
		       "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_=+./-")];
}

void findings_prescribe_setting(struct findings *findings, const char *path, const char *option,
				const char *value)
{
	const char *file = file_name_of(path);
	const int directory_len = (int)(file - path),
		  name_len = (int)(strlen(file) - strlen(".conf"));

	if (!is_shell_word(path) || fnmatch("/*?.conf", path, 0) != 0)
		return;
	if (fnmatch(CONFIG_DIRECTORY "/*", path, FNM_PATHNAME) == 0)
		findings_prescribe(findings, "wgctl set %.*s --%s %s", name_len, file, option,
				   value);
	else
		findings_prescribe(findings, "wgctl set %.*s --%s %s --dir %.*s", name_len, file,
				   option, value, directory_len, path);
}
