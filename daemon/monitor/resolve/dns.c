#include "daemon/monitor/resolve/dns.h"

#include "base/file.h"
#include "daemon/monitor/mode/monitor.h"
#include "daemon/monitor/process/child.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define ORDER_PATH "/etc/resolvconf/interface-order"
#define ORDER_MAX 65536
#define WORD_MAX 32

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

void dns_clear(struct host *host)
{
	const struct record_name name = record_name(host->name);
	struct error error;

	if (!host->state.dns_set)
		return;

	int failure = child_run(host, (const char *[]){"resolvconf", "-d", name.text, "-f", NULL},
				"", &error);

	if (failure && failure != -ENOENT)
		log_warning("resolvconf -d %s", error.text);
	host->state.dns_set = 0;
	buffer_fini(&host->dns_record);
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

static bool add_record(struct host *host, const struct buffer *record, struct error *error)
{
	const struct record_name name = record_name(host->name);
	const char *const argv[] = {"resolvconf", "-a", name.text, "-m", "0", "-x", NULL};
	const uint32_t was_set = host->state.dns_set;

	resolver_note_servers(host);
	host->state.dns_set = 1;
	if (!host_save(host, error))
		return false;

	int failure = child_run(host, argv, record->data, error);

	if (failure == -ENOENT) {
		error_set(error, "DNS needs the resolvconf program, and there is none: install "
				 "openresolv, or remove the DNS line");
		host->state.dns_set = was_set;
	} else if (failure) {
		error_set(error, "cannot set DNS: resolvconf %s", error->text);
	}
	return !failure;
}

bool dns_set(struct host *host, const struct config *config, struct error *error)
{
	struct buffer *present = &host->dns_record;
	struct buffer record = {0};

	if (config->dns_servers.count == 0) {
		dns_clear(host);
		return true;
	}
	format_record(&record, config);
	if (record.failed)
		error_set(error, "out of memory");

	bool is_set = !record.failed && (strcmp(record.data, buffer_text(present)) == 0 ||
					 add_record(host, &record, error));

	buffer_fini(present);
	if (is_set)
		*present = record;
	else
		buffer_fini(&record);
	return is_set;
}
