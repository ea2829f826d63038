#include "tests/laws/config/wg_file.h"

#include "config/file/canonical.h"
#include "crypto/encoding.h"
#include "tests/laws/config/texts.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define APPEND(array, ...) snprintf(strchr(array, '\0'), sizeof(array) - strlen(array), __VA_ARGS__)

static const struct spelling addresses[] = {
	{"10.0.0.1/24", "10.0.0.1/24"}, {"10.0.0.1/32", "10.0.0.1"}, {"fd00::1/128", "FD00:0::1"}};
static const char *const hook_keys[] = {"PreUp", "PostUp", "PreDown", "PostDown"};
static const char *const blanks[] = {"", " ", " ", "\t", "   "};
static const char *const separators[] = {",", ", ", " ", " ,\t"};

struct writer {
	struct wg_file *file;
	struct buffer *text;
	const char *line_end;
};

static void put_word(struct writer *writer, const char *word)
{
	const bool any_case = law_below(3) == 0;

	buffer_append_text(writer->text, ONE_OF(blanks));
	for (; *word; word++)
		buffer_printf(writer->text, "%c",
			      any_case && law_bool() ? toupper((unsigned char)*word) : *word);
	buffer_append_text(writer->text, ONE_OF(blanks));
}

static void end_line(struct writer *writer)
{
	static const char *const endings[] = {"", "", "", " ", " # MTU = 5", "\t#[Peer] # x"};
	static const char *const comments[] = {"# " COMMENT_MARK, "  #" COMMENT_MARK " = \"1",
					       "#[Peer] " COMMENT_MARK " \xc3\xa9"};

	buffer_printf(writer->text, "%s%s", ONE_OF(endings), writer->line_end);
	while (law_below(4) == 0) {
		if (law_below(4) == 0)
			buffer_printf(writer->text, "# Name = n%u", (unsigned)law_below(100));
		else
			buffer_append_text(writer->text,
					   law_bool() ? ONE_OF(comments) : ONE_OF(blanks));
		buffer_append_text(writer->text, writer->line_end);
	}
}

static void put_setting(struct writer *writer, const char *key, const char *value)
{
	put_word(writer, key);
	buffer_printf(writer->text, "=%s%s", ONE_OF(blanks), value);
	end_line(writer);
}

struct number {
	const char *text;
	unsigned value;
};

static unsigned put_number(struct writer *writer, const char *key, struct number number)
{
	put_setting(writer, key, number.text);
	return number.value;
}

static const char *put_other(struct writer *writer, const char *key, struct spelling spelling)
{
	put_setting(writer, key, spelling.other);
	return spelling.usual;
}

static size_t draw_secret(struct writer *writer, const char *key)
{
	const size_t secret = law_below(SECRET_COUNT);

	put_setting(writer, key, key_to_base64(device_secret(secret).bytes).text);
	return secret;
}

static void draw_addresses(struct writer *writer)
{
	char list[128] = "";

	for (uint64_t count = law_below(4); count > 0; count--) {
		const size_t i = law_below(ARRAY_LEN(addresses));

		writer->file->addresses[i] = true;
		APPEND(list, "%s", spelling_draw(&addresses[i]));
		APPEND(list, "%s", count > 1 ? ONE_OF(separators) : "");
	}
	put_setting(writer, "Address", list);
}

static void draw_dns(struct writer *writer)
{
	static const struct spelling servers[] = {{"10.0.0.53", "10.0.0.53"},
						  {"fd00::53", "FD00::0053"}};
	static const struct spelling domain = {"4.example", "4.Example"};
	char list[64] = "";

	for (uint64_t count = law_below(3); count > 0; count--) {
		const struct spelling *item = law_bool() ? &ONE_OF(servers) : &domain;

		if (item == &domain)
			APPEND(writer->file->domains, ", %s", item->usual);
		else
			APPEND(writer->file->servers, ", %s", item->usual);
		APPEND(list, "%s", spelling_draw(item));
		APPEND(list, "%s", count > 1 ? ONE_OF(separators) : "");
	}
	put_setting(writer, "DNS", list);
}

static void draw_hook(struct writer *writer)
{
	static const char *const commands[] = {"", "a=b;  c %i", "echo '#' \"$(d, e)\""};
	const size_t kind = law_below(CONFIG_HOOK_COUNT);
	const char *command = ONE_OF(commands);

	if (*command)
		APPEND(writer->file->hooks[kind], "%s = %s\n", hook_keys[kind], command);
	put_setting(writer, hook_keys[kind], command);
}

static void draw_interface_key(struct writer *writer)
{
	static const struct number ports[] = {{"0", 0}, {"5 1 8", 518}, {"65535", 65535}};
	static const struct number marks[] = {
		{"oFF", 0}, {"0", 0}, {"010", 10}, {"0xFFffFFff", UINT32_MAX}};
	static const struct spelling mtus[] = {{NULL, ""}, {"1280", "1280"}};
	static const struct spelling tables[] = {
		{NULL, ""}, {NULL, "auto"}, {"off", "off"}, {"1234", "1234"}};
	static const struct spelling saves[] = {{NULL, "False"}, {"true", "TRUE"}};
	struct wg_file *file = writer->file;
	const uint64_t key = law_below(9);

	if (key == 0)
		file->device.private_key = draw_secret(writer, "PrivateKey");
	else if (key == 1)
		file->device.port = put_number(writer, "ListenPort", ONE_OF(ports));
	else if (key == 2)
		file->device.mark = put_number(writer, "FwMark", ONE_OF(marks));
	else if (key == 3)
		file->mtu = put_other(writer, "MTU", ONE_OF(mtus));
	else if (key == 4)
		file->table = put_other(writer, "Table", ONE_OF(tables));
	else if (key == 5)
		file->save_config = put_other(writer, "SaveConfig", ONE_OF(saves));
	else if (key == 6)
		draw_addresses(writer);
	else if (key == 7)
		draw_dns(writer);
	else
		draw_hook(writer);
}

static void draw_peer_key(struct writer *writer, struct device_peer *peer)
{
	static const struct number keepalives[] = {{"Off", 0}, {"0", 0}, {"2 5", 25}};
	const uint64_t key = law_below(5);
	char list[160] = "";

	if (key == 0) {
		peer->preshared_key = draw_secret(writer, "PresharedKey");
	} else if (key == 1) {
		peer->keepalive_s = put_number(writer, "PersistentKeepalive", ONE_OF(keepalives));
	} else if (key == 2) {
		peer->endpoint = 1 + law_below(ENDPOINT_COUNT - 1);
		put_setting(writer, "Endpoint", spelling_draw(&device_endpoints[peer->endpoint]));
	} else {
		for (uint64_t count = 1 + law_below(3); count > 0; count--) {
			const size_t prefix = law_below(PREFIX_COUNT);

			device_claim(&writer->file->device, peer, prefix);
			APPEND(list, "%s", spelling_draw(&device_prefixes[prefix]));
			APPEND(list, "%s%s", ONE_OF(blanks), count > 1 ? "," : "");
		}
		put_setting(writer, "AllowedIPs", list);
	}
}

static void draw_peer(struct writer *writer)
{
	const size_t index = law_below(OWN_PEER);
	const uint64_t count = 1 + law_below(5), key_at = law_below(count);
	struct device_peer *peer = device_select(&writer->file->device, index);

	memset(peer->claimed, 0, sizeof(peer->claimed));
	for (uint64_t i = 0; i < count; i++) {
		if (i == key_at)
			put_setting(writer, "PublicKey",
				    key_to_base64(device_key(index).bytes).text);
		else
			draw_peer_key(writer, peer);
	}
}

void wg_file_draw(struct wg_file *file, struct buffer *text)
{
	struct writer writer = {file, text, law_bool() ? "\n" : "\r\n"};

	if (law_below(4) == 0)
		buffer_append_text(text, "\xef\xbb\xbf");
	for (uint64_t sections = 1 + law_below(6); sections > 0; sections--) {
		const bool is_peer = law_below(3) != 0;

		put_word(&writer, is_peer ? "[peer]" : "[Interface]");
		end_line(&writer);
		if (is_peer)
			draw_peer(&writer);
		for (uint64_t count = is_peer ? 0 : law_below(5); count > 0; count--)
			draw_interface_key(&writer);
	}
	if (law_below(4) == 0)
		buffer_truncate(text, text->len - strlen(writer.line_end));
}

static void expect(struct buffer *out, const char *key, const char *value)
{
	if (value)
		buffer_printf(out, "%s = %s\n", key, value);
}

/* Each item of @list comes after ", ". */
static void expect_list(struct buffer *out, const char *key, const char *list)
{
	expect(out, key, *list ? list + strlen(", ") : NULL);
}

static void expect_interface(struct buffer *out, const struct wg_file *file)
{
	char own[128] = "", dns[sizeof(file->servers) + sizeof(file->domains)] = "";

	for (size_t i = 0; i < ARRAY_LEN(addresses); i++)
		if (file->addresses[i])
			APPEND(own, ", %s", addresses[i].usual);
	APPEND(dns, "%s%s", file->servers, file->domains);

	buffer_append_text(out, "[Interface]\n");
	expect(out, "PrivateKey", file->device.private_key ? "(hidden)" : NULL);
	if (file->device.port)
		buffer_printf(out, "ListenPort = %u\n", file->device.port);
	if (file->device.mark)
		buffer_printf(out, "FwMark = 0x%x\n", file->device.mark);
	expect_list(out, "Address", own);
	expect_list(out, "DNS", dns);
	expect(out, "MTU", file->mtu);
	expect(out, "Table", file->table);
	for (size_t i = 0; i < CONFIG_HOOK_COUNT; i++)
		buffer_append_text(out, file->hooks[i]);
	expect(out, "SaveConfig", file->save_config);
}

static void expect_peer(struct buffer *out, const struct device_peer *peer, size_t index)
{
	char list[256] = "";

	for (size_t i = 0; i < PREFIX_COUNT; i++)
		if (peer->claimed[i])
			APPEND(list, ", %s", device_prefixes[i].usual);
	buffer_append_text(out, "\n[Peer]\n");
	expect(out, "PublicKey", key_to_base64(device_key(index).bytes).text);
	expect(out, "PresharedKey", peer->preshared_key ? "(hidden)" : NULL);
	expect_list(out, "AllowedIPs", list);
	expect(out, "Endpoint", device_endpoints[peer->endpoint].usual);
	if (peer->keepalive_s)
		buffer_printf(out, "PersistentKeepalive = %u\n", peer->keepalive_s);
}

static bool is_secret(const void *key, size_t secret)
{
	return secret_equal(key, device_secret(secret).bytes, KEY_LEN);
}

void wg_file_check(const struct wg_file *file, const struct config *config)
{
	struct buffer expected = {0}, got = {0};

	expect_interface(&expected, file);
	LAW_CHECK(is_secret(&config->private_key, file->device.private_key));
	for (size_t i = 0; i < PEER_COUNT; i++) {
		const struct device_peer *peer = &file->device.peers[i];

		if (peer->created)
			expect_peer(&expected, peer, i);
		for (size_t j = 0; j < config->peer_count; j++)
			if (memcmp(&config->peers[j].public_key, device_key(i).bytes, KEY_LEN) == 0)
				LAW_CHECK(is_secret(&config->peers[j].preshared_key,
						    peer->preshared_key));
	}
	config_format_canonical(&got, config);
	if (strcmp(expected.data, got.data) != 0)
		fprintf(stderr, "expected:\n%s\ngot:\n%s\n", expected.data, got.data);
	LAW_CHECK(strcmp(expected.data, got.data) == 0);
	buffer_fini(&expected);
	buffer_fini(&got);
}
