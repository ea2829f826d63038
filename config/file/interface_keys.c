/* The keys of [Interface]. */
#include "base/number.h"
#include "config/array.h"
#include "config/file/reader.h"

#include <ctype.h>
#include <errno.h>
#include <linux/rtnetlink.h>
#include <stdlib.h>
#include <string.h>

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
	return reader_text(&items[list->count++], text);
}

static int read_private_key(struct reader *reader, char *value)
{
	struct config *config = reader->config;
	int result = value_key(config->private_key.bytes, value, &reader->why);

	config->has_private_key = !secret_is_zero(&config->private_key, KEY_LEN);
	return result;
}

static int read_listen_port(struct reader *reader, char *value)
{
	return value_port(&reader->config->listen_port, value, &reader->why);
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

static int read_addresses(struct reader *reader, char *value)
{
	return value_prefixes(&reader->config->addresses, value, &reader->why);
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

static int read_mtu(struct reader *reader, char *value)
{
	uint64_t mtu = 0;

	if (*value && (!number_parse(&mtu, value, CONFIG_MTU_MAX) || mtu < CONFIG_MTU_MIN))
		return refuse(reader, value, "is not a number from 68 to 65535");
	reader->config->mtu = (uint32_t)mtu;
	return 0;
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
		return reader_text(&config->table_name, value);
	if (config->table_id == RT_TABLE_UNSPEC)
		return refuse(reader, value, "is not auto, off, or a table's number or name");
	/* ip(8), to which wg-quick hands the number, would read it as octal. */
	if (value[0] == '0' && isdigit((unsigned char)value[1]))
		return refuse(reader, value, "could be octal or decimal; leave out the first 0");
	return 0;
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

static int read_pre_up(struct reader *reader, char *value)
{
	return read_hook(reader, CONFIG_PRE_UP, value);
}

static int read_post_up(struct reader *reader, char *value)
{
	return read_hook(reader, CONFIG_POST_UP, value);
}

static int read_pre_down(struct reader *reader, char *value)
{
	return read_hook(reader, CONFIG_PRE_DOWN, value);
}

static int read_post_down(struct reader *reader, char *value)
{
	return read_hook(reader, CONFIG_POST_DOWN, value);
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

static int read_rosenpass_secret(struct reader *reader, char *value)
{
	return reader_path(reader, &reader->config->rosenpass_secret_file, value);
}

static int read_rosenpass_public(struct reader *reader, char *value)
{
	return reader_path(reader, &reader->config->rosenpass_key.file, value);
}

static int read_rosenpass_port(struct reader *reader, char *value)
{
	reader->rosenpass_port_line = reader->line;
	return value_port(&reader->config->rosenpass_port, value, &reader->why);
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

const struct key interface_keys[] = {
	{"PrivateKey", read_private_key, KEY_SQUEEZED | KEY_TUNNEL},
	{"ListenPort", read_listen_port, KEY_SQUEEZED | KEY_TUNNEL},
	{"FwMark", read_fwmark, KEY_SQUEEZED},
	{"Address", read_addresses, KEY_MAY_BE_EMPTY | KEY_TUNNEL},
	{"DNS", read_dns, KEY_MAY_BE_EMPTY | KEY_TUNNEL},
	{"MTU", read_mtu, KEY_MAY_BE_EMPTY | KEY_TUNNEL},
	{"Table", read_table, KEY_MAY_BE_EMPTY | KEY_TUNNEL},
	{"PreUp", read_pre_up, KEY_MAY_BE_EMPTY | KEY_COMMAND},
	{"PostUp", read_post_up, KEY_MAY_BE_EMPTY | KEY_COMMAND},
	{"PreDown", read_pre_down, KEY_MAY_BE_EMPTY | KEY_COMMAND},
	{"PostDown", read_post_down, KEY_MAY_BE_EMPTY | KEY_COMMAND},
	{"SaveConfig", read_save_config, 0},
	{"RosenpassSecretKey", read_rosenpass_secret, 0},
	{"RosenpassPublicKey", read_rosenpass_public, 0},
	{"RosenpassListenPort", read_rosenpass_port, KEY_SQUEEZED},
	{"RosenpassDevice", read_rosenpass_device, 0},
	{0},
};
