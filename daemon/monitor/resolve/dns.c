#include "daemon/monitor/resolve/dns.h"

#include "base/file.h"
#include "base/log.h"
#include "daemon/monitor/process/child.h"
#include "tun/kernel/network/link.h"
#include "tun/kernel/network/route.h"

#include <errno.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>

#define ORDER_PATH "/etc/resolvconf/interface-order"
#define ORDER_MAX 65536
#define WORD_MAX 32
#define CHECK_INTERVAL_S 1

struct record_name {
	char text[WORD_MAX + 1 + IFNAMSIZ];
};

/* Debian's own resolvconf ranks records by patterns such as "tun*". Ours takes the first. The
 * others have no such file, or are links to a program that wants the interface's plain name. */
static struct record_name record_name(const char *interface)
{
	struct record_name name;
	struct buffer order = {0};
	struct error unread;
	struct stat program;
	char *rest = NULL;

	snprintf(name.text, sizeof(name.text), "%s", interface);
	if ((lstat("/sbin/resolvconf", &program) < 0 || !S_ISLNK(program.st_mode)) &&
	    file_read(&order, NULL, ORDER_PATH, ORDER_MAX, &unread) == 0)
		rest = order.data;
	for (const char *line; (line = strsep(&rest, "\n"));) {
		size_t len = strspn(line, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
					  "0123456789-");

		if (len > 0 && len <= WORD_MAX && strcmp(line + len, "*") == 0) {
			snprintf(name.text, sizeof(name.text), "%.*s.%s", (int)len, line,
				 interface);
			break;
		}
	}
	buffer_fini(&order);
	return name;
}

static void read_system(struct buffer *out)
{
	static const char *const paths[] = {RESOLV_CONF_PATH, RESOLVED_PATH};
	struct error unread;

	buffer_fini(out);
	for (size_t i = 0; i < ARRAY_LEN(paths); i++)
		if (file_read(out, NULL, paths[i], RESOLV_CONF_MAX, &unread) == 0)
			buffer_append_text(out, "\n");
}

/* Two tunnels that each put their own back would never rest. */
static bool names_a_tunnels_server(const char *text, const char *own_name)
{
	CLEANUP(netlink_close) struct netlink netlink = {0};
	const char *line = strstr(text, "nameserver ");
	char word[sizeof(struct addr_text)];
	struct link_state link;
	struct ip_addr server;
	struct route route;

	if (!line)
		return false;
	line += strlen("nameserver ");
	snprintf(word, sizeof(word), "%.*s", (int)MIN(strcspn(line, " \t\n"), sizeof(word) - 1),
		 line);
	return ip_addr_parse(&server, word) && netlink_open(&netlink, NETLINK_ROUTE, 0) == 0 &&
	       route_find(&netlink, &route, &server, &(struct ip_addr){0}, 0) == 0 &&
	       link_by_index(&netlink, &link, route.ifindex) == 0 && link.is_labelled &&
	       link.ifindex != if_nametoindex(own_name);
}

/* Where a local cache stands between, no file names our servers. So it takes a change, too. */
static void on_check_due(struct ev_loop *ev, ev_timer *watcher, int events)
{
	struct dns *dns = CONTAINER_OF(watcher, struct dns, check);
	const char *first_server = buffer_text(&dns->record);
	struct buffer now = {0};

	(void)ev, (void)events;
	read_system(&now);
	dns->needs_repair |= strcmp(buffer_text(&now), buffer_text(&dns->seen)) != 0 &&
			     !memmem(buffer_text(&now), now.len, first_server,
				     strcspn(first_server, "\n") + 1) &&
			     !names_a_tunnels_server(buffer_text(&now), dns->state->name);
	buffer_fini(&dns->seen);
	dns->seen = now;
}

void dns_init(struct dns *dns, struct state_file *state)
{
	*dns = (struct dns){.state = state};
	ev_timer_init(&dns->check, on_check_due, 0, CHECK_INTERVAL_S);
	state_file_add_number(state, "dns_set", &dns->is_set);
	state_file_add_text(state, "servers", &dns->before.addresses);
	state_file_add_text(state, "search", &dns->before.domains);
}

void dns_fini(struct dns *dns)
{
	servers_fini(&dns->before);
	buffer_fini(&dns->record);
	buffer_fini(&dns->seen);
}

static void stop_checking(struct dns *dns)
{
	ev_timer_stop(dns->state->loop->ev, &dns->check);
	dns->needs_repair = false;
}

static void start_checking(struct dns *dns)
{
	read_system(&dns->seen);
	ev_timer_again(dns->state->loop->ev, &dns->check);
}

void dns_clear(struct dns *dns)
{
	const struct record_name name = record_name(dns->state->name);
	const char *const argv[] = {"resolvconf", "-d", name.text, "-f", NULL};
	struct error error;

	if (!dns->is_set)
		return;
	stop_checking(dns);

	const int failure = child_run(dns->state->loop, argv, "", &error);

	if (failure && failure != -ENOENT)
		log_warning("resolvconf -d %s", error.text);
	dns->is_set = 0;
	dns_fini(dns);
}

static void format_record(struct buffer *out, const struct config *config)
{
	for (size_t i = 0; i < config->dns_servers.count; i++)
		buffer_printf(out, "nameserver %s\n", config->dns_servers.items[i]);
	for (size_t i = 0; i < config->dns_search.count; i++)
		buffer_printf(out, "%s %s", i == 0 ? "search" : "", config->dns_search.items[i]);
	if (config->dns_search.count)
		buffer_append_text(out, "\n");
}

static bool add_record(struct dns *dns, const struct buffer *record, struct error *error)
{
	const struct record_name name = record_name(dns->state->name);
	const char *const argv[] = {"resolvconf", "-a", name.text, "-m", "0", "-x", NULL};
	const uint32_t was_set = dns->is_set;

	if (!was_set) {
		servers_fini(&dns->before);
		servers_gather(&dns->before, &(struct servers){0});
		dns->is_set = 1;
		state_file_write(dns->state);
	}
	stop_checking(dns);

	const int failure = child_run(dns->state->loop, argv, record->data, error);

	if (failure == -ENOENT) {
		error_set(error, "DNS needs the resolvconf program, and there is none: install "
				 "openresolv, or remove the DNS line");
		dns->is_set = was_set;
	} else if (failure) {
		error_set(error, "cannot set DNS: resolvconf %s", error->text);
	} else {
		start_checking(dns);
	}
	return !failure;
}

bool dns_set(struct dns *dns, const struct config *config, struct error *error)
{
	struct buffer record = {0};

	if (config->dns_servers.count == 0) {
		dns_clear(dns);
		return true;
	}
	format_record(&record, config);
	if (record.failed)
		error_set(error, "out of memory");

	const bool is_set =
		!record.failed && (strcmp(record.data, buffer_text(&dns->record)) == 0 ||
				   add_record(dns, &record, error));

	buffer_fini(&dns->record);
	if (is_set)
		dns->record = record;
	else
		buffer_fini(&record);
	return is_set;
}

/* A resolvconf that still has the record writes the system's file again only if it is told to.
 * systemd's has no such option, and needs none. */
void dns_repair(struct dns *dns)
{
	static const char *const update[] = {"sh", "-c", "resolvconf -u 2>/dev/null", NULL};
	struct error error;

	log_warning("another program has changed the system's DNS; setting it again");
	if (!add_record(dns, &dns->record, &error))
		log_error("%s", error.text);
	else if (child_run(dns->state->loop, update, "", &error) < 0)
		log_debug("resolvconf -u %s", error.text);
	start_checking(dns);
}
