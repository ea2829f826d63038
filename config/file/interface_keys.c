/* The keys of [Interface]. */
#include "base/number.h"
#include "config/array.h"
#include "config/file/keys.h"

#include <ctype.h>
#include <errno.h>
#include <linux/rtnetlink.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static int refuse(struct reader *reader, const char *value, const char *complaint)
{
	error_set(&reader->why, "%s %s", value_quote(value).text, complaint);
	return -EINVAL;
}

static int add_text(struct reader *reader, struct config_texts *list, const char *text)
{
	if (list->count == CONFIG_LIST_MAX) {
		error_set(&reader->why, "too many: the limit is %u", CONFIG_LIST_MAX);
		return -EINVAL;
	}

	char **items = array_grow(list->items, &list->capacity, list->count, 1, sizeof(*items));

	if (!items)
		return -ENOMEM;
	list->items = items;
	return key_read_text(&items[list->count++], text);
}

static int read_private_key(struct reader *reader, char *value)
{
	struct config *config = reader->config;
	int result = value_key(config->private_key.bytes, value, &reader->why);

	config->has_private_key = !secret_is_zero(&config->private_key, KEY_LEN);
	return result;
}

static void show_private_key(const struct shown_key *key)
{
	key_show_text(key, key->config->has_private_key ? KEY_HIDDEN : NULL);
}

static int read_listen_port(struct reader *reader, char *value)
{
	return value_port(&reader->config->listen_port, value, &reader->why);
}

static void show_listen_port(const struct shown_key *key)
{
	key_show_number(key, key->config->listen_port);
}

static int read_tcp_port(struct reader *reader, char *value)
{
	uint64_t port;

	if (!number_parse(&port, value, UINT16_MAX) || !port)
		return refuse(reader, value, "is not a number from 1 to 65535");
	reader->config->tcp_port = (uint16_t)port;
	return 0;
}

static void show_tcp_port(const struct shown_key *key)
{
	key_show_number(key, key->config->tcp_port);
}

static bool read_u32(uint32_t *out, const char *text)
{
	uint64_t number = UINT64_MAX;

	if (text[0] == '0' && tolower((unsigned char)text[1]) == 'x') {
		char *end;

		number = strtoull(text, &end, 16);
		if (*end)
			return false;
	} else if (!number_parse(&number, text, UINT32_MAX)) {
		return false;
	}
	*out = (uint32_t)number;
	return number <= UINT32_MAX;
}

static int read_fwmark(struct reader *reader, char *value)
{
	reader->config->fwmark = 0;
	if (strcasecmp(value, "off") == 0 || read_u32(&reader->config->fwmark, value))
		return 0;
	return refuse(reader, value, "is not off or a number up to 0xffffffff");
}

static void show_fwmark(const struct shown_key *key)
{
	if (key->config->fwmark)
		buffer_printf(key->out, "%#x", key->config->fwmark);
}

static int read_addresses(struct reader *reader, char *value)
{
	return value_prefixes(&reader->config->addresses, value, &reader->why);
}

static void show_addresses(const struct shown_key *key)
{
	value_put_sorted(key->out, &key->config->addresses);
}

static int read_dns_item(struct reader *reader, char *item)
{
	/* systemd-resolved takes "~domain" as one to route, and wg-quick passes it on. */
	if (value_is_host_name(item + (item[0] == '~')) || strcmp(item, "~.") == 0 ||
	    strcmp(item, ".") == 0) {
		for (char *c = item; *c; c++)
			*c = (char)tolower((unsigned char)*c);
		return add_text(reader, &reader->config->dns_search, item);
	}

	char *scope = item;
	struct ip_addr address;

	strsep(&scope, "%");
	if (!ip_addr_parse(&address, item) ||
	    (scope && (address.family != AF_INET6 || !value_is_interface_name(scope))))
		return refuse(reader, item, "is neither an address nor a search domain");

	struct buffer server = {0};

	buffer_append_text(&server, ip_addr_format(&address).text);
	if (scope)
		buffer_printf(&server, "%%%s", scope);

	int result = server.failed ? -ENOMEM
				   : add_text(reader, &reader->config->dns_servers, server.data);

	buffer_fini(&server);
	return result;
}

static int read_dns(struct reader *reader, char *value)
{
	int result = 0;

	for (char *item; !result && (item = strsep(&value, VALUE_SEPARATORS));)
		if (*item)
			result = read_dns_item(reader, item);
	return result;
}

static void show_dns(const struct shown_key *key)
{
	const struct config_texts *lists[] = {&key->config->dns_servers, &key->config->dns_search};

	for (size_t list = 0; list < ARRAY_LEN(lists); list++)
		for (size_t i = 0; i < lists[list]->count; i++)
			buffer_printf(key->out, "%s%s", key->out->len ? ", " : "",
				      lists[list]->items[i]);
}

static int read_mtu(struct reader *reader, char *value)
{
	uint64_t mtu = 0;

	if (*value && (!number_parse(&mtu, value, CONFIG_MTU_MAX) || mtu < CONFIG_MTU_MIN))
		return refuse(reader, value, "is not a number from 68 to 65535");
	reader->config->mtu = (uint32_t)mtu;
	return 0;
}

static void show_mtu(const struct shown_key *key)
{
	key_show_number(key, key->config->mtu);
}

static int read_table(struct reader *reader, char *value)
{
	struct config *config = reader->config;

	free(config->table_name);
	config->table_name = NULL;
	config->table_id = RT_TABLE_UNSPEC;
	config->table_line = reader->line;
	if (!*value || strcasecmp(value, "auto") == 0)
		config->table = CONFIG_TABLE_AUTO;
	else if (strcasecmp(value, "off") == 0)
		config->table = CONFIG_TABLE_OFF;
	else
		config->table = CONFIG_TABLE_NUMBER;

	if (config->table != CONFIG_TABLE_NUMBER)
		return 0;
	if (!read_u32(&config->table_id, value) && value_is_host_name(value))
		return key_read_text(&config->table_name, value);
	if (config->table_id == RT_TABLE_UNSPEC)
		return refuse(reader, value, "is not auto, off, or a table's number or name");
	/* ip(8), to which wg-quick hands the number, would read it as octal. */
	if (value[0] == '0' && isdigit((unsigned char)value[1]))
		return refuse(reader, value, "could be octal or decimal; leave out the first 0");
	return 0;
}

static void show_table(const struct shown_key *key)
{
	key_show_text(key, key->config->table == CONFIG_TABLE_OFF ? "off" : NULL);
	key_show_number(key, key->config->table_id);
}

static int refuse_without_tunnel(struct reader *reader)
{
	error_set(&reader->why, "cannot be used with --keys-only, which makes no interface");
	return -EINVAL;
}

static int read_hook(struct reader *reader, enum config_hook hook, const char *value)
{
	if (!*value)
		return 0;
	if (reader->config->mode == CONFIG_KEYS_ONLY)
		return refuse_without_tunnel(reader);
	return add_text(reader, &reader->config->hooks[hook], value);
}

static void show_hooks(const struct shown_key *key, enum config_hook hook)
{
	for (size_t i = 0; i < key->config->hooks[hook].count; i++) {
		const char *rest = key->config->hooks[hook].items[i];
		size_t len;

		for (const char *secret; (secret = value_find_secret(rest, &len));
		     rest = secret + len)
			buffer_printf(key->out, "%.*s" KEY_HIDDEN, (int)(secret - rest), rest);
		buffer_printf(key->out, "%s\n", rest);
	}
}

static int read_pre_up(struct reader *reader, char *value)
{
	return read_hook(reader, CONFIG_PRE_UP, value);
}

static void show_pre_up(const struct shown_key *key)
{
	show_hooks(key, CONFIG_PRE_UP);
}

static int read_post_up(struct reader *reader, char *value)
{
	return read_hook(reader, CONFIG_POST_UP, value);
}

static void show_post_up(const struct shown_key *key)
{
	show_hooks(key, CONFIG_POST_UP);
}

static int read_pre_down(struct reader *reader, char *value)
{
	return read_hook(reader, CONFIG_PRE_DOWN, value);
}

static void show_pre_down(const struct shown_key *key)
{
	show_hooks(key, CONFIG_PRE_DOWN);
}

static int read_post_down(struct reader *reader, char *value)
{
	return read_hook(reader, CONFIG_POST_DOWN, value);
}

static void show_post_down(const struct shown_key *key)
{
	show_hooks(key, CONFIG_POST_DOWN);
}

static int read_save_config(struct reader *reader, char *value)
{
	struct config *config = reader->config;

	if (value_bool(&config->save_config, value, &reader->why))
		return -EINVAL;
	if (config->save_config && config->mode == CONFIG_KEYS_ONLY)
		return refuse_without_tunnel(reader);
	return 0;
}

static void show_save_config(const struct shown_key *key)
{
	key_show_text(key, key->config->save_config ? "true" : NULL);
}

static int read_threads(struct reader *reader, char *value)
{
	uint64_t count = 0;

	if (strcasecmp(value, "auto") != 0 &&
	    (!number_parse(&count, value, THREADS_MAX) || !count)) {
		error_set(&reader->why, "%s is not auto, or a number from 1 to %d",
			  value_quote(value).text, THREADS_MAX);
		return -EINVAL;
	}
	reader->config->threads = (uint32_t)count;
	return 0;
}

static void show_threads(const struct shown_key *key)
{
	key_show_number(key, key->config->threads);
}

static int read_hybrid(struct reader *reader, char *value)
{
	return key_read_hybrid(reader, &reader->config->hybrid, value);
}

static void show_hybrid(const struct shown_key *key)
{
	key_show_hybrid(key, key->config->hybrid);
}

static int read_kill_switch(struct reader *reader, char *value)
{
	struct config *config = reader->config;

	config->kill_switch_line = reader->line;
	if (value_bool(&config->kill_switch, value, &reader->why))
		return -EINVAL;
	if (config->kill_switch && config->mode == CONFIG_KEYS_ONLY)
		return refuse_without_tunnel(reader);
	return 0;
}

static void show_kill_switch(const struct shown_key *key)
{
	key_show_text(key, key->config->kill_switch ? "true" : NULL);
}

static int read_excluded(struct reader *reader, char *value)
{
	struct config_prefixes *excluded = &reader->config->excluded;
	size_t i = excluded->count;
	const int result = value_prefixes(excluded, value, &reader->why);

	for (; i < excluded->count; i++)
		excluded->items[i] = ip_prefix_network(&excluded->items[i]);
	reader->config->excluded_line = reader->line;
	return result;
}

static void show_excluded(const struct shown_key *key)
{
	value_put_sorted(key->out, &key->config->excluded);
}

static const char *const gateway_words[] = {"off", "route", "nat"};

static int read_gateway(struct reader *reader, char *value)
{
	struct config *config = reader->config;

	config->gateway_line = reader->line;
	for (config->gateway = 0; config->gateway < ARRAY_LEN(gateway_words); config->gateway++)
		if (strcasecmp(value, gateway_words[config->gateway]) == 0)
			return 0;
	return refuse(reader, value, "is not off, route or nat");
}

static void show_gateway(const struct shown_key *key)
{
	key_show_text(key, key->config->gateway ? gateway_words[key->config->gateway] : NULL);
}

static int read_rosenpass_secret(struct reader *reader, char *value)
{
	return key_read_path(reader, &reader->config->rosenpass_secret_file, value);
}

static void show_rosenpass_secret(const struct shown_key *key)
{
	key_show_text(key, key->config->rosenpass_secret_file.text ? KEY_HIDDEN : NULL);
}

static int read_rosenpass_public(struct reader *reader, char *value)
{
	return key_read_path(reader, &reader->config->rosenpass_key.file, value);
}

static void show_rosenpass_public(const struct shown_key *key)
{
	key_show_id(key, &key->config->rosenpass_key);
}

static int read_rosenpass_port(struct reader *reader, char *value)
{
	reader->config->rosenpass_port_line = reader->line;
	return value_port(&reader->config->rosenpass_port, value, &reader->why);
}

static void show_rosenpass_port(const struct shown_key *key)
{
	key_show_number(key, key->config->rosenpass_port);
}

static int read_rosenpass_device(struct reader *reader, char *value)
{
	if (reader->config->mode != CONFIG_KEYS_ONLY) {
		error_set(&reader->why, "needs --keys-only; a tunnel uses its keys itself");
		return -EINVAL;
	}
	if (!value_is_interface_name(value))
		return refuse(reader, value, "is not the name of an interface");
	memcpy(reader->config->rosenpass_device, value, strlen(value) + 1);
	return 0;
}

static void show_rosenpass_device(const struct shown_key *key)
{
	key_show_text(key, key->config->rosenpass_device);
}

const struct key interface_keys[] = {
	{"PrivateKey", read_private_key, show_private_key, KEY_SQUEEZED | KEY_TUNNEL},
	{"ListenPort", read_listen_port, show_listen_port, KEY_SQUEEZED | KEY_TUNNEL},
	{"TcpListenPort", read_tcp_port, show_tcp_port, KEY_SQUEEZED | KEY_TUNNEL},
	{"FwMark", read_fwmark, show_fwmark, KEY_SQUEEZED},
	{"Address", read_addresses, show_addresses, KEY_MAY_BE_EMPTY | KEY_TUNNEL},
	{"DNS", read_dns, show_dns, KEY_MAY_BE_EMPTY | KEY_TUNNEL},
	{"MTU", read_mtu, show_mtu, KEY_MAY_BE_EMPTY | KEY_TUNNEL},
	{"Table", read_table, show_table, KEY_MAY_BE_EMPTY | KEY_TUNNEL},
	{"PreUp", read_pre_up, show_pre_up, KEY_MAY_BE_EMPTY | KEY_COMMAND},
	{"PostUp", read_post_up, show_post_up, KEY_MAY_BE_EMPTY | KEY_COMMAND},
	{"PreDown", read_pre_down, show_pre_down, KEY_MAY_BE_EMPTY | KEY_COMMAND},
	{"PostDown", read_post_down, show_post_down, KEY_MAY_BE_EMPTY | KEY_COMMAND},
	{"SaveConfig", read_save_config, show_save_config, 0},
	{"KillSwitch", read_kill_switch, show_kill_switch, 0},
	{"ExcludedIPs", read_excluded, show_excluded, KEY_MAY_BE_EMPTY | KEY_TUNNEL},
	{"Gateway", read_gateway, show_gateway, KEY_TUNNEL},
	{"Threads", read_threads, show_threads, KEY_TUNNEL},
	{"Hybrid", read_hybrid, show_hybrid, KEY_TUNNEL},
	{"RosenpassSecretKey", read_rosenpass_secret, show_rosenpass_secret, 0},
	{"RosenpassPublicKey", read_rosenpass_public, show_rosenpass_public, 0},
	{"RosenpassListenPort", read_rosenpass_port, show_rosenpass_port, KEY_SQUEEZED},
	{"RosenpassDevice", read_rosenpass_device, show_rosenpass_device, 0},
	{0},
};

/* A hook may well hold a secret. */
static void texts_fini(struct config_texts *list)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->items[i])
			secret_free(list->items[i], strlen(list->items[i]));
	free(list->items);
}

void interface_keys_fini(struct config *config)
{
	free(config->addresses.items);
	texts_fini(&config->dns_servers);
	texts_fini(&config->dns_search);
	free(config->table_name);
	for (size_t i = 0; i < CONFIG_HOOK_COUNT; i++)
		texts_fini(&config->hooks[i]);
	free(config->excluded.items);
	key_path_fini(&config->rosenpass_secret_file);
	secret_free(config->rosenpass_secret, sizeof(*config->rosenpass_secret));
	key_path_fini(&config->rosenpass_key.file);
}
