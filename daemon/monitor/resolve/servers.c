#include "daemon/monitor/resolve/servers.h"

#include "base/file.h"
#include "tun/kernel/network/conntrack.h"

#include <glob.h>
#include <string.h>

#define DNS_PORT 53

/* Each kind of resolvconf has its own name for the directory in the middle. */
static const char *const sources[] = {RESOLVED_PATH, "/run/NetworkManager/no-stub-resolv.conf",
				      RESOLV_CONF_PATH, "/run/resolvconf/*/*"};

void servers_fini(struct servers *servers)
{
	buffer_fini(&servers->addresses);
	buffer_fini(&servers->domains);
}

/* How many items come before @item, which is all of them if it is not there. */
static size_t place_in(const struct buffer *list, const char *item, size_t len, bool *is_there)
{
	size_t count = 0;

	*is_there = false;
	for (const char *at = buffer_text(list); *at && !*is_there; count++) {
		const size_t here = strcspn(at, ",");

		*is_there = here == len && strncmp(at, item, len) == 0;
		at += here + (at[here] == ',');
	}
	return count;
}

static void add_item(struct buffer *list, const char *item, size_t len, const struct buffer *except)
{
	bool is_excepted, is_there;

	place_in(except, item, len, &is_excepted);
	if (len && place_in(list, item, len, &is_there) < SERVERS_MAX && !is_there && !is_excepted)
		buffer_printf(list, "%s%.*s", list->len ? "," : "", (int)len, item);
}

static void add_items(struct buffer *list, const struct buffer *more)
{
	for (const char *at = buffer_text(more); *at; at += *at == ',') {
		add_item(list, at, strcspn(at, ","), &(struct buffer){0});
		at += strcspn(at, ",");
	}
}

void servers_add_all(struct servers *servers, const struct servers *more)
{
	add_items(&servers->addresses, &more->addresses);
	add_items(&servers->domains, &more->domains);
}

static void add_address(struct buffer *list, const struct ip_addr *address,
			const struct buffer *except)
{
	const struct addr_text text = ip_addr_format(address);

	add_item(list, text.text, strlen(text.text), except);
}

/* Leaves out servers with a scope, which the list has no form for. */
static void parse_line(struct servers *servers, char *line, const struct servers *except)
{
	char *rest;
	const char *key = strtok_r(line, " \t\r", &rest);
	struct ip_addr address;

	for (const char *word; key && (word = strtok_r(NULL, " \t\r,", &rest)) && *word != '#';) {
		if (strcmp(key, "nameserver") == 0 && ip_addr_parse(&address, word))
			add_address(&servers->addresses, &address, &except->addresses);
		else if ((strcmp(key, "search") == 0 || strcmp(key, "domain") == 0) &&
			 strcmp(word, ".") != 0)
			add_item(&servers->domains, word, strlen(word), &except->domains);
	}
}

void servers_parse(struct servers *servers, char *text, const struct servers *except)
{
	for (char *line; (line = strsep(&text, "\n"));)
		parse_line(servers, line, except);
}

void servers_gather(struct servers *servers, const struct servers *except)
{
	glob_t files = {0};
	struct error unread;

	for (size_t i = 0; i < ARRAY_LEN(sources); i++)
		glob(sources[i], i ? GLOB_APPEND : 0, NULL, &files);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		CLEANUP(buffer_fini) struct buffer text = {0};

		if (file_read(&text, NULL, files.gl_pathv[i], RESOLV_CONF_MAX, &unread) == 0)
			servers_parse(servers, text.data, except);
	}
	globfree(&files);
}

struct sightings {
	struct buffer *list;
	const struct buffer *except;
};

static void note_server(const struct ip_addr *server, void *context)
{
	const struct sightings *sightings = context;

	if (!ip_addr_is_loopback(server))
		add_address(sightings->list, server, sightings->except);
}

void servers_bypass_caches(struct servers *servers, const struct servers *except)
{
	CLEANUP(buffer_fini) struct buffer all = servers->addresses, caches = {0};
	char *rest = all.data;
	struct ip_addr address;

	servers->addresses = (struct buffer){0};
	for (const char *item; (item = strsep(&rest, ","));)
		if (ip_addr_parse(&address, item))
			add_address(ip_addr_is_loopback(&address) ? &caches : &servers->addresses,
				    &address, &(struct buffer){0});
	if (caches.len && !servers->addresses.len)
		conntrack_list_asked(DNS_PORT, note_server,
				     &(struct sightings){&servers->addresses, &except->addresses});
	add_items(&servers->addresses, &caches);
}
