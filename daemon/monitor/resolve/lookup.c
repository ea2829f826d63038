#include "daemon/monitor/resolve/lookup.h"

#include "base/file.h"
#include "base/number.h"

#include <ares.h>
#include <glob.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <unistd.h>

#define LOOKUP_LIMIT_S 30
#define QUERY_TIMEOUT_MS 1500
#define QUERY_TRIES 2
#define RESOLV_CONF_MAX 65536
#define RESOLVED_PATH "/run/systemd/resolve/resolv.conf"
/* Each kind of resolvconf has its own name for the directory in the middle. */
#define RESOLVCONF_RECORDS "/run/resolvconf/*/*"

static void add_address(struct lookup_answer *answer, const struct sockaddr *address, size_t len)
{
	if (answer->count < NAME_ADDRESSES_MAX && len <= sizeof(answer->addresses[0]))
		memcpy(&answer->addresses[answer->count++], address, len);
}

static void set_failure(struct lookup_answer *answer, const char *text)
{
	snprintf(answer->failure, sizeof(answer->failure), "%s", text);
}

static void ask_library(struct lookup_answer *answer, const char *host)
{
	const struct addrinfo hints = {.ai_socktype = SOCK_DGRAM};
	struct addrinfo *found;
	int error = getaddrinfo(host, NULL, &hints, &found);

	if (error) {
		set_failure(answer, gai_strerror(error));
		return;
	}
	for (const struct addrinfo *a = found; a; a = a->ai_next)
		add_address(answer, a->ai_addr, a->ai_addrlen);
	freeaddrinfo(found);
}

static int mark_socket(ares_socket_t fd, int type, void *mark)
{
	(void)type;
	if (*(uint32_t *)mark == 0)
		return 0;
	return setsockopt(fd, SOL_SOCKET, SO_MARK, mark, sizeof(uint32_t));
}

static void on_answer(void *answer, int status, int timeouts, struct ares_addrinfo *found)
{
	(void)timeouts;
	if (status != ARES_SUCCESS)
		set_failure(answer, ares_strerror(status));
	for (const struct ares_addrinfo_node *a = found ? found->nodes : NULL; a; a = a->ai_next)
		add_address(answer, a->ai_addr, a->ai_addrlen);
	if (found)
		ares_freeaddrinfo(found);
}

/* Their successors are missing from the c-ares of Debian 12. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
static void run_queries(ares_channel channel)
{
	for (;;) {
		fd_set readable, writable;
		struct timeval wait;

		FD_ZERO(&readable);
		FD_ZERO(&writable);

		int count = ares_fds(channel, &readable, &writable);

		if (count == 0 || select(count, &readable, &writable, NULL,
					 ares_timeout(channel, NULL, &wait)) < 0)
			return;
		ares_process(channel, &readable, &writable);
	}
}
#pragma GCC diagnostic pop

static void ask_servers(struct lookup_answer *answer, const char *host, uint32_t mark,
			const char *servers)
{
	struct ares_options options = {.timeout = QUERY_TIMEOUT_MS, .tries = QUERY_TRIES};
	ares_channel channel;
	int status = ares_init_options(&channel, &options, ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES);

	if (status == ARES_SUCCESS && *servers)
		status = ares_set_servers_csv(channel, servers);
	if (status != ARES_SUCCESS) {
		set_failure(answer, ares_strerror(status));
		return;
	}
	ares_set_socket_configure_callback(channel, mark_socket, &mark);
	ares_getaddrinfo(channel, host, NULL,
			 &(struct ares_addrinfo_hints){.ai_socktype = SOCK_DGRAM}, on_answer,
			 answer);
	run_queries(channel);
	ares_destroy(channel);
}

int lookup_main(const char *host, const char *mark, const char *servers)
{
	struct lookup_answer answer = {0};
	uint64_t number;

	prctl(PR_SET_NAME, LOOKUP_NAME);
	alarm(LOOKUP_LIMIT_S);
	if (!number_parse(&number, mark, UINT32_MAX))
		return EXIT_FAILURE;
	if ((number == 0 && !*servers) || strchr(host, '%'))
		ask_library(&answer, host);
	else
		ask_servers(&answer, host, (uint32_t)number, servers);
	return write(STDOUT_FILENO, &answer, sizeof(answer)) == sizeof(answer) ? EXIT_SUCCESS
									       : EXIT_FAILURE;
}

static bool is_among(const struct ip_addr *address, const struct config_texts *texts)
{
	struct ip_addr other;

	for (size_t i = 0; i < texts->count; i++)
		if (ip_addr_parse(&other, texts->items[i]) && ip_addr_compare(&other, address) == 0)
			return true;
	return false;
}

/* Leaves out servers with a scope, which the list has no form for. */
static void note_servers_of(struct buffer *servers, const char *path,
			    const struct config_texts *ours)
{
	struct buffer text = {0};
	struct error unread;
	char word[INET6_ADDRSTRLEN + 1], *rest = NULL;
	struct ip_addr address;

	if (file_read(&text, NULL, path, RESOLV_CONF_MAX, &unread) == 0)
		rest = text.data;
	for (const char *line; (line = strsep(&rest, "\n"));)
		if (sscanf(line, " nameserver %46s", word) == 1 && ip_addr_parse(&address, word) &&
		    !is_among(&address, ours))
			buffer_printf(servers, "%s%s", servers->len ? "," : "", word);
	buffer_fini(&text);
}

/* systemd-resolved's stub would pass the question on without our mark, so the servers behind it
 * come first. */
void lookup_note_servers(struct buffer *servers)
{
	note_servers_of(servers, RESOLVED_PATH, &(struct config_texts){0});
	note_servers_of(servers, "/etc/resolv.conf", &(struct config_texts){0});
}

void lookup_note_other_servers(struct buffer *servers, const struct config_texts *ours)
{
	glob_t records;

	note_servers_of(servers, RESOLVED_PATH, ours);
	if (glob(RESOLVCONF_RECORDS, 0, NULL, &records) == 0)
		for (size_t i = 0; i < records.gl_pathc; i++)
			note_servers_of(servers, records.gl_pathv[i], ours);
	globfree(&records);
}
