/* What single lines mean, and how they are refused. Law U1 covers their spelling and merging. */
#include "config/value/values.h"
#include "tests/unit/config/scratch.h"

#include <netdb.h>
#include <stdio.h>

#define PQ_PEER OUR_PAIR PEER_1 "RosenpassPublicKey = pk1\n"
#define TEN "abcdefghij"
#define SIXTY TEN TEN TEN TEN TEN TEN

struct example {
	const char *text, *expected;
};

static struct config config;
static struct error error;

static int parse_bytes(const char *text, size_t len, enum config_mode mode)
{
	config_fini(&config);
	return config_parse(&config, CONF, text, len, mode, &error);
}

static void parse(const char *text, enum config_mode mode)
{
	if (parse_bytes(text, strlen(text), mode))
		fail_msg("%s%s", text, error.text);
}

static void check_meanings(const struct example *examples, size_t count, enum config_mode mode)
{
	for (size_t i = 0; i < count; i++) {
		parse(examples[i].text, mode);
		assert_holds(canonical(&config), examples[i].expected);
	}
}

static void check_refusals(const struct example *examples, size_t count, enum config_mode mode)
{
	for (size_t i = 0; i < count; i++) {
		if (parse_bytes(examples[i].text, strlen(examples[i].text), mode) != -EINVAL)
			fail_msg("accepted: %s", examples[i].text);
		assert_holds(error.text, examples[i].expected);
		assert_null(strstr(error.text, "AwMDAwMD"));
	}
}

static void values_have_one_canonical_spelling(void **state)
{
	static const struct example examples[] = {
		{INTERFACE "ListenPort = 65535", "ListenPort = 65535\n"},
		{INTERFACE "FwMark = 4294967295", "FwMark = 0xffffffff\n"},
		{INTERFACE "MTU = 68", "MTU = 68\n"},
		{INTERFACE "MTU = 65535", "MTU = 65535\n"},
		{INTERFACE "Table = 0x10", "Table = 16\n"},
		{INTERFACE "Table = OFF", "Table = off\n"},
		{INTERFACE "DNS = ~., ., ~Corp FE80::01%eth0",
		 "DNS = fe80::1%eth0, ~., ., ~corp\n"},
		{INTERFACE "PostUp = wg set %i private-key <(echo " KEY_3 ") peer " KEY_1,
		 "<(echo (hidden)) peer " KEY_1 "\n"},
		{INTERFACE "PreDown = " KEY_3 "|a=" HEX_3, "PreDown = (hidden)|a=(hidden)\n"},
		{INTERFACE "PreUp = a " SIXTY "abcd", "PreUp = a " SIXTY "abcd\n"},
		{"[ Interface ]\nListen Port = 1", "ListenPort = 1\n"},
		{PEER_1 "\xef\xbb\xbf" PEER_2, KEY_2},
		{PEER_1 "PublicKey = " KEY_1, KEY_1},
		{PEER_1 "AllowedIPs = 10.0.0.9/8, ::1", "AllowedIPs = 10.0.0.0/8, ::1/128\n"},
		{PEER_1 "AllowedIPs = ::1, ::2\n" PEER_1 "AllowedIPs = -::1, +::3",
		 "AllowedIPs = ::2/128, ::3/128\n"},
		{PEER_1 "Endpoint = ::1:5", "Endpoint = [::1]:5\n"},
		{PEER_1 "Endpoint = [192.0.2.1]:5", "Endpoint = 192.0.2.1:5\n"},
		{PEER_1 "Endpoint = VPN.Example.:5", "Endpoint = vpn.example.:5\n"},
		{PEER_1 "Endpoint = [FE80::1%eth0]:5", "Endpoint = [fe80::1%eth0]:5\n"},
		{PEER_1 "Endpoint = [fe80::1%07]:5", "Endpoint = [fe80::1%7]:5\n"},
		{OUR_PAIR "RosenpassListenPort = 9", "RosenpassListenPort = 9\n"},
		{PQ_PEER "RosenpassPublicKey = pk1\nRosenpassProtocol = V03-156", "= v03-156\n"},
		{PQ_PEER "RosenpassRequired = FALSE", "RosenpassRequired = false\n"},
		{PQ_PEER "RosenpassKeyOut = my key", "RosenpassKeyOut = my key\n"},
		{PQ_PEER "RosenpassKeyLabel = a.org , b c,d", "RosenpassKeyLabel = a.org,b c,d\n"},
	};

	(void)state;
	check_meanings(examples, ARRAY_LEN(examples), CONFIG_TUNNEL);
}

static void a_port_may_be_the_name_of_a_service(void **state)
{
	(void)state;
	if (!getservbyname("domain", "udp"))
		skip();
	parse(INTERFACE "ListenPort = domain", CONFIG_TUNNEL);
	assert_int_equal(config.listen_port, 53);
}

static void defaults_are_left_out(void **state)
{
	(void)state;
	parse(PQ_PEER, CONFIG_TUNNEL);

	char *plain = strdup(canonical(&config));

	parse(PQ_PEER "RosenpassProtocol = v02-188\nRosenpassRequired = true\nPresharedKey = " KEY_0
		      "\nRosenpassKeyLabel = rosenpass.eu, wireguard psk\n" INTERFACE
		      "PrivateKey = " KEY_0 "\nRosenpassListenPort = 0\n",
	      CONFIG_TUNNEL);
	assert_string_equal(canonical(&config), plain);
	free(plain);
}

static void a_hook_ends_where_bash_sees_a_comment(void **state)
{
	static const struct example examples[] = {
		{"a # b", "a"},
		{"a;# b", "a;"},
		{"a#b $# ${c#d}", NULL},
		{"a ' # ' \" # \" ` # ` \\ # b", NULL},
		{"a \"'\" # b '", "a \"'\""},
		{"a '\\' # b", "a '\\'"},
		{"a \"$(b \" # \" (c))\" # d", "a \"$(b \" # \" (c))\""},
		{"a (b) # c", "a (b)"},
		{"a \\", NULL},
		{"$((((((((((((((((((((((((((((((((((((((((a # b", NULL},
	};

	(void)state;
	for (const struct example *e = examples; e < examples + ARRAY_LEN(examples); e++) {
		char text[128];

		snprintf(text, sizeof(text), INTERFACE "PreUp = # none\nPreUp = %s\r\n", e->text);
		parse(text, CONFIG_TUNNEL);
		assert_int_equal(config.hooks[CONFIG_PRE_UP].count, 1);
		assert_string_equal(config.hooks[CONFIG_PRE_UP].items[0],
				    e->expected ? e->expected : e->text);
	}
}

static void a_bad_line_is_refused_with_its_number_and_cause(void **state)
{
	static const struct example examples[] = {
		{"", CONF ":1: the file is empty"},
		{"# Name = a\n\n", ":1: the file is empty"},
		{"[Peers]", ":1: unknown section"},
		{"MTU = 1400", ":1: MTU belongs under [Interface]"},
		{INTERFACE "Endpoint = a:1", ":2: Endpoint belongs under [Peer]"},
		{INTERFACE "Jc = 4", ":2: unknown key Jc"},
		{INTERFACE "; MTU = 1400", ":2: a comment begins with #"},
		{INTERFACE "MTU\xc2\xa0= 1400", ":2: unknown key: it has a character that is not"},
		{INTERFACE "MTU =\xc2\xa0"
			   "1400",
		 "no-break space"},
		{INTERFACE "\xc2\xa0", ":2: expected Key = value; the line has"},
		{INTERFACE "MTU 1400", ":2: expected Key = value"},
		{INTERFACE "= 1", ":2: expected Key = value"},
		{INTERFACE "Jc =", ":2: expected Key = value"},
		{"[Interface]\r# old Mac\rMTU = 1400\r", ":1: a carriage return"},
		{INTERFACE "ListenPort =", ":2: ListenPort: the value is missing"},
		{INTERFACE "ListenPort = 65536", "\"65536\" is not a port"},
		{INTERFACE "ListenPort = off", "is not a port"},
		{INTERFACE "FwMark = 0x100000000", ":2: FwMark"},
		{INTERFACE "FwMark = 4294967296", ":2: FwMark"},
		{INTERFACE "FwMark = 0x", ":2: FwMark"},
		{INTERFACE "MTU = 67", ":2: MTU"},
		{INTERFACE "MTU = 65536", ":2: MTU"},
		{INTERFACE "MTU = " SIXTY SIXTY, "abcdefghij...\" is not"},
		{INTERFACE "MTU = " SIXTY TEN "abcdefghi\xc3\xa9", "abcdefghi...\" is not"},
		{INTERFACE "Table = 0", ":2: Table"},
		{INTERFACE "Table = a b", ":2: Table"},
		{INTERFACE "Table = 010", "octal"},
		{INTERFACE "SaveConfig = yes", "neither true nor false"},
		{INTERFACE "Address = 10.0.0.1/33", "/33 is too long for IPv4"},
		{INTERFACE "Address = ::1/129", "/129 is too long for IPv6"},
		{INTERFACE "Address = 10.0.0.256", "is not an address"},
		{INTERFACE "DNS = 10.0.0, a", "neither an address nor a search domain"},
		{INTERFACE "DNS = 10.0.0.1%eth0", ":2: DNS"},
		{INTERFACE "DNS = fe80::1%a/b", ":2: DNS"},
		{INTERFACE "RosenpassDevice = wg0", "needs --keys-only"},
		{"[Peer]\n\n[Peer]", ":1: [Peer] has no PublicKey"},
		{PEER_1 "PublicKey = " KEY_2, ":3: PublicKey: the peer at line 1 has one already"},
		{"[Peer]\nPublicKey = 1", ":2: PublicKey: not a key: it has 1 characters"},

		{PEER_1 "AllowedIPs = 10.0.0.0/8 10.1.0.0/16", "is a comma missing?"},
		{PEER_1 "PersistentKeepalive = 65536", ":3: PersistentKeepalive"},
		{PEER_1 "Endpoint = host", "has no port"},
		{PEER_1 "Endpoint = host:", "has no port"},
		{PEER_1 "Endpoint = [::1]", "has no port"},
		{PEER_1 "Endpoint = host:0", "a port above 0"},
		{PEER_1 "Endpoint = host:70000", "is not a port"},
		{PEER_1 "Endpoint = :1", "is not host:port"},
		{PEER_1 "Endpoint = 192.0.2:1", "is not host:port"},
		{PEER_1 "Endpoint = 192.0.2.1%1:1", "is not host:port"},
		{PEER_1 "Endpoint = [fe80::1%..]:1", "is not host:port"},
		{PEER_1 "Endpoint = [fe80::1%" TEN "abcdef]:1", "is not host:port"},
		{PEER_1 "Endpoint = " SIXTY SIXTY SIXTY SIXTY TEN "abcde:1", "is not host:port"},
	};

	(void)state;
	check_refusals(examples, ARRAY_LEN(examples), CONFIG_TUNNEL);
	assert_int_equal(parse_bytes("\xff\xfe[\0P\0", 6, CONFIG_TUNNEL), -EINVAL);
	assert_holds(error.text, "UTF-16");
}

static void a_secret_in_the_wrong_place_is_not_repeated(void **state)
{
	static const struct example examples[] = {
		{INTERFACE KEY_3, ":2: expected Key = value"},
		{INTERFACE "PrivateKey " KEY_3, ":2: expected Key = value"},
		{INTERFACE "PrivateKey = \"" KEY_3 "\"", "it has 46 characters"},
		{INTERFACE "PrivateKey = AwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwN=",
		 "not valid"},
		{INTERFACE "ListenPort = " KEY_3, "a value that looks like a key"},
		{INTERFACE "Address = ::1 PrivateKey=" KEY_3, "a value that looks like a key"},
		{INTERFACE "RosenpassSecretKey = " KEY_3, "the path of a file, not a key"},
	};

	(void)state;
	check_refusals(examples, ARRAY_LEN(examples), CONFIG_TUNNEL);
}

static void half_a_rosenpass_setting_is_refused(void **state)
{
	static const struct example examples[] = {
		{INTERFACE "RosenpassSecretKey = sk", ":2: RosenpassSecretKey needs"},
		{INTERFACE "RosenpassPublicKey = pk", ":2: RosenpassPublicKey under"},
		{INTERFACE "RosenpassListenPort = 1", ":2: RosenpassListenPort needs"},
		{OUR_PAIR "RosenpassListenPort = 1\nListenPort = 1", ":4: RosenpassListenPort eq"},
		{PEER_1 "RosenpassPublicKey = pk1", ":3: RosenpassPublicKey: [Interface] has no"},
		{PEER_1 "RosenpassRequired = true\nRosenpassKeyOut = a",
		 ":3: RosenpassRequired: this"},
		{OUR_PAIR "[Peer]\nRosenpassPublicKey = pk1", ":4: [Peer] has no PublicKey, which"},
		{PQ_PEER "RosenpassPublicKey = pk2", ":7: RosenpassPublicKey: the peer at line 4"},
		{PQ_PEER "RosenpassProtocol = v02", "is not v02-188"},
		{PQ_PEER "RosenpassRequired = 0", "neither true nor false"},
		{PQ_PEER "RosenpassKeyLabel = alone", ":7: RosenpassKeyLabel"},
		{PQ_PEER "RosenpassKeyLabel = a,,b", ":7: RosenpassKeyLabel"},
	};

	(void)state;
	check_refusals(examples, ARRAY_LEN(examples), CONFIG_TUNNEL);
}

static void a_second_section_cannot_turn_rosenpass_off(void **state)
{
	(void)state;
	parse(PQ_PEER "RosenpassProtocol = v03-156\n" PEER_1, CONFIG_TUNNEL);
	assert_int_equal(config.peer_count, 1);
	assert_string_equal(config.peers[0].rosenpass_key.file.text, "pk1");
	assert_int_equal(config.peers[0].profile, RP_V03_156);

	parse(PQ_PEER "RosenpassRequired = false\n" PEER_1 "RosenpassPublicKey = pk2",
	      CONFIG_TUNNEL);
	assert_string_equal(config.peers[0].rosenpass_key.file.text, "pk2");
	assert_false(config.peers[0].optional);
}

static void keys_only_leaves_out_the_tunnel_and_refuses_its_actions(void **state)
{
	static const struct example refused[] = {
		{"\n" INTERFACE, ":2: --keys-only needs RosenpassSecretKey"},
		{OUR_PAIR PEER_1, ":4: [Peer] has no RosenpassPublicKey"},
		{OUR_PAIR "PostUp = true", ":4: PostUp: cannot be used with --keys-only"},
		{OUR_PAIR "SaveConfig = true", ":4: SaveConfig: cannot be used"},
		{OUR_PAIR "RosenpassDevice = a/b", "not the name of an interface"},
		{OUR_PAIR "RosenpassDevice = wg0\n[Peer]\nRosenpassPublicKey = pk1",
		 ":5: [Peer] has no PublicKey, by which"},
	};

	(void)state;
	check_refusals(refused, ARRAY_LEN(refused), CONFIG_KEYS_ONLY);
	parse(OUR_PAIR "SaveConfig = false\nMTU = 1400\nPrivateKey = " KEY_3 "\nDNS = ::1\n"
		       "[Peer]\nRosenpassPublicKey = pk1\nEndpoint = a:1\nAllowedIPs = ::/0\n"
		       "[Peer]\nRosenpassPublicKey = pk2\nEndpoint = a:1\nRosenpassEndpoint = b:2",
	      CONFIG_KEYS_ONLY);
	assert_string_equal(config.unused_key, "MTU");
	assert_false(config.mtu || config.has_private_key || config.dns_servers.count);
	assert_int_equal(config.peer_count, 2);
	assert_false(config.peers[0].endpoint.host || config.peers[0].allowed_ips.count);
	assert_string_equal(config.peers[0].rosenpass_endpoint.host, "a");
	assert_string_equal(config.peers[1].rosenpass_endpoint.host, "b");
}

static void a_name_is_a_comment_in_or_just_above_its_section(void **state)
{
	static const struct example examples[] = {
		{PEER_1 PEER_2 "# Name = c\n# Name = b\n", "b"},
		{PEER_1 PEER_2 "\n#name=b\nEndpoint = a:1", "b"},
		{PEER_1 PEER_2 "\n# Name = b\n\nEndpoint = a:1", "b"},
		{PEER_1 "# Name = b\n" PEER_2, "b"},
		{PEER_1 PEER_2 "# Name = b\n\n" INTERFACE, "b"},
		{PEER_1 "\n# Name = b\n\n" PEER_2, NULL},
		{PEER_1 "\n# Name = b\n# more\n" PEER_2, "b"},
		{PEER_1 "[Peer] # Name = Zo\xc3\xab's \"$(b)\"\nPublicKey = " KEY_2,
		 "Zo\xc3\xab's \"$(b)\""},
		{PEER_1 PEER_2 "# Name = a\n\n" PEER_2 "# Name = b", "b"},
		{PEER_1 PEER_2 "# Name = " SIXTY "abcd", SIXTY "abcd"},
		{PEER_1 PEER_2 "# Name = " SIXTY "abcde", NULL},
		{PEER_1 PEER_2 "# Name =", NULL},
		{PEER_1 PEER_2 "# Name = \033[2J", NULL},
		{PEER_1 PEER_2 "# Name = \xc2\x9b", NULL},
		{PEER_1 PEER_2 "# Name = a\xe2\x80\xae", NULL}, /* NOLINT: turns the writing. */
		{PEER_1 PEER_2 "# Name = a\xe2\x81\xa9", NULL},
		{PEER_1 PEER_2 "# Name = caf\xe9", NULL},
		{PEER_1 PEER_2 "\n# Name = commented out\n# [Peer]\n", NULL},
	};

	(void)state;
	for (const struct example *e = examples; e < examples + ARRAY_LEN(examples); e++) {
		parse(e->text, CONFIG_TUNNEL);
		assert_null(config.peers[0].name);
		assert_string_equal(config.peers[1].name ? config.peers[1].name : "(none)",
				    e->expected ? e->expected : "(none)");
	}
	parse("# Name = hub\n" INTERFACE "# PublicEndpoint = a:1\n", CONFIG_TUNNEL);
	assert_string_equal(config.name, "hub");
	assert_string_equal(config.public_endpoint, "a:1");
}

static void a_new_name_means_nothing_to_a_shell_or_a_path(void **state)
{
	static const char *const bad[] = {"", "-a", " a", "a ", "../a", "a'", "$(a)", "a#", "a\n"};

	(void)state;
	assert_int_equal(value_new_name("Zo\xc3\xab 2-a_b.c@d", &error), 0);
	for (size_t i = 0; i < ARRAY_LEN(bad); i++)
		assert_int_equal(value_new_name(bad[i], &error), -EINVAL);
}

/* @start and @limit times @item are accepted. One more is not. */
static void check_limit(const char *start, const char *item, size_t limit, const char *cause)
{
	struct buffer text = {0};

	buffer_append_text(&text, start);
	repeat(&text, item, limit);
	assert_int_equal(parse_bytes(text.data, text.len, CONFIG_TUNNEL), 0);
	buffer_append_text(&text, item);
	assert_int_equal(parse_bytes(text.data, text.len, CONFIG_TUNNEL), -EINVAL);
	assert_holds(error.text, cause);
	buffer_fini(&text);
}

static void each_limit_is_exact(void **state)
{
	(void)state;
	check_limit(INTERFACE, "\n", CONFIG_LINES_MAX - 1, "too many lines");
	check_limit("", INTERFACE, CONFIG_SECTIONS_MAX, "too many sections");
	check_limit(INTERFACE "Address =", " ::", CONFIG_LIST_MAX, "Address: too many");
	check_limit(INTERFACE "DNS =", " a", CONFIG_LIST_MAX, "DNS: too many");
	check_limit(PEER_1 "AllowedIPs = ::", ",::", CONFIG_PREFIXES_MAX - 1, "IPs: too many");
	check_limit(PQ_PEER "RosenpassKeyLabel = a,", "b", CONFIG_LABEL_MAX - 2, "at most 1024");
	assert_int_equal(parse_bytes("", CONFIG_FILE_MAX + 1, CONFIG_TUNNEL), -EINVAL);
	assert_holds(error.text, CONF ": too large");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(values_have_one_canonical_spelling),
		cmocka_unit_test(a_port_may_be_the_name_of_a_service),
		cmocka_unit_test(defaults_are_left_out),
		cmocka_unit_test(a_hook_ends_where_bash_sees_a_comment),
		cmocka_unit_test(a_bad_line_is_refused_with_its_number_and_cause),
		cmocka_unit_test(a_secret_in_the_wrong_place_is_not_repeated),
		cmocka_unit_test(half_a_rosenpass_setting_is_refused),
		cmocka_unit_test(a_second_section_cannot_turn_rosenpass_off),
		cmocka_unit_test(keys_only_leaves_out_the_tunnel_and_refuses_its_actions),
		cmocka_unit_test(a_name_is_a_comment_in_or_just_above_its_section),
		cmocka_unit_test(a_new_name_means_nothing_to_a_shell_or_a_path),
		cmocka_unit_test(each_limit_is_exact),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
