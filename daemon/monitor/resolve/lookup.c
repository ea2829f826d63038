#include "daemon/monitor/resolve/lookup.h"

#include "base/file.h"
#include "base/log.h"
#include "base/number.h"
#include "base/time/now.h"
#include "daemon/sandbox/sandbox.h"

#include <ares.h>
#include <inttypes.h>
#include <netdb.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <unistd.h>

#define LOOKUP_LIMIT_S 15
#define QUERY_TIMEOUT_MS 1500
#define QUERY_TRIES 2
/* So that a large batch does not overflow the server's queue. */
#define NAMES_PER_MS 1
#define STEP_US 10000
#define LIBRARY_THREADS_MAX 64
#define THREAD_STACK_LEN (512 * 1024)
#define SPARES_PER_KIND 24
#define INPUT_MAX (1U << 26)

struct question {
	const char *host;
	atomic_uint sources_left;
	bool is_in_hosts, library_asked;
	char failure[sizeof(((struct lookup_answer *)0)->failure)];
};

/* The process serves one batch, so there is one of these. */
static struct {
	struct question questions[LOOKUP_NAMES_MAX];
	size_t count, queries_open;
	atomic_uint thread_count;
	/* Made while we may still set their mark. By whether they are IPv6, and whether TCP. */
	struct spares {
		int fds[SPARES_PER_KIND];
		size_t count;
	} spares[2][2];
} batch;

void lookup_format_setup(struct buffer *out, uint32_t mark, const struct servers *before,
			 const struct buffer *record)
{
	buffer_printf(out, "%" PRIu32 "\n%s\n%s\n%s\n", mark, buffer_text(&before->addresses),
		      buffer_text(&before->domains), buffer_text(record));
}

static void add_address(struct lookup_answer *answer, const struct sockaddr *address, size_t len)
{
	if (answer->count < NAME_ADDRESSES_MAX && len <= sizeof(answer->addresses[0]))
		memcpy(&answer->addresses[answer->count++], address, len);
}

/* A failure counts once every source has failed. A pipe does not mix writes of this size. */
static void conclude(struct question *question, struct lookup_answer *answer, const char *failure)
{
	if (!answer->count && --question->sources_left)
		return;
	answer->index = (uint32_t)(question - batch.questions);
	snprintf(answer->failure, sizeof(answer->failure), "%s",
		 question->failure[0] ? question->failure : failure);
	if (write(STDOUT_FILENO, answer, sizeof(*answer)) < 0)
		_exit(EXIT_FAILURE);
}

static void *run_library(void *context)
{
	const struct addrinfo hints = {.ai_socktype = SOCK_DGRAM};
	struct question *question = context;
	struct lookup_answer answer = {0};
	struct addrinfo *found = NULL;
	const int error = getaddrinfo(question->host, NULL, &hints, &found);

	for (const struct addrinfo *a = found; a; a = a->ai_next)
		add_address(&answer, a->ai_addr, a->ai_addrlen);
	if (found)
		freeaddrinfo(found);
	conclude(question, &answer, gai_strerror(error));
	batch.thread_count--;
	return NULL;
}

/* The library blocks, so each question has a thread. */
static void ask_library(struct question *question)
{
	pthread_attr_t attributes;
	pthread_t thread;

	question->library_asked = true;
	question->sources_left++;
	batch.thread_count++;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_LEN);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	if (pthread_create(&thread, &attributes, run_library, question) != 0) {
		batch.thread_count--;
		conclude(question, &(struct lookup_answer){0}, "no thread can be started");
	}
	pthread_attr_destroy(&attributes);
}

static void on_dns_answer(void *context, int status, int timeouts, struct ares_addrinfo *found)
{
	struct question *question = context;
	struct lookup_answer answer = {0};

	(void)timeouts;
	for (const struct ares_addrinfo_node *a = found ? found->nodes : NULL; a; a = a->ai_next)
		add_address(&answer, a->ai_addr, a->ai_addrlen);
	if (found)
		ares_freeaddrinfo(found);
	if (!answer.count && !question->library_asked && batch.thread_count < LIBRARY_THREADS_MAX) {
		snprintf(question->failure, sizeof(question->failure), "%s", ares_strerror(status));
		ask_library(question);
	}
	conclude(question, &answer, ares_strerror(status));
}

static void on_server_answer(void *context, int status, int timeouts, struct ares_addrinfo *found)
{
	batch.queries_open--;
	on_dns_answer(context, status, timeouts, found);
}

static void on_hosts_answer(void *context, int status, int timeouts, struct ares_addrinfo *found)
{
	struct question *question = context;

	question->is_in_hosts = found && found->nodes;
	if (question->is_in_hosts)
		on_dns_answer(question, status, timeouts, found);
	else if (found)
		ares_freeaddrinfo(found);
}

/* Comes before the confinement, which may leave us no files. */
static void ask_hosts_file(void)
{
	char file_only[] = "f";
	ares_channel channel;

	if (ares_init_options(&channel, &(struct ares_options){.lookups = file_only},
			      ARES_OPT_LOOKUPS) != ARES_SUCCESS)
		return;
	for (size_t i = 0; i < batch.count; i++)
		ares_getaddrinfo(channel, batch.questions[i].host, NULL,
				 &(struct ares_addrinfo_hints){.ai_socktype = SOCK_DGRAM},
				 on_hosts_answer, &batch.questions[i]);
	ares_destroy(channel);
}

static void ask(ares_channel channel, struct question *question)
{
	const char *suffix = strrchr(question->host, '.');
	const bool has_scope = strchr(question->host, '%') != NULL;

	if (question->is_in_hosts)
		return;
	question->sources_left = !has_scope;
	if (has_scope || (suffix && strcmp(suffix, ".local") == 0))
		ask_library(question);
	batch.queries_open += !has_scope;
	if (!has_scope)
		ares_getaddrinfo(channel, question->host, NULL,
				 &(struct ares_addrinfo_hints){.ai_socktype = SOCK_DGRAM},
				 on_server_answer, question);
}

/* Their successors are missing from the c-ares of Debian 12. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
static void ask_all(ares_channel channel)
{
	const uint64_t start_ns = instant_now().ns;

	for (size_t asked = 0;;) {
		const uint64_t due = NAMES_PER_MS * (1 + (instant_now().ns - start_ns) / NS_PER_MS);
		fd_set readable, writable;

		while (asked < MIN(due, batch.count))
			ask(channel, &batch.questions[asked++]);
		FD_ZERO(&readable);
		FD_ZERO(&writable);

		const int fd_count = ares_fds(channel, &readable, &writable);
		/* No time crosses to c-ares, which may have been built with a narrower time_t. */
		if ((asked == batch.count && !batch.queries_open) ||
		    select(fd_count, &readable, &writable, NULL,
			   &(struct timeval){.tv_usec = STEP_US}) < 0)
			return;
		ares_process(channel, &readable, &writable);
	}
}
#pragma GCC diagnostic pop

static void make_spares(struct spares *spares, int family, int type, uint32_t mark)
{
	const uint32_t priority = LOOKUP_PRIORITY;

	for (int fd; spares->count < SPARES_PER_KIND &&
		     (fd = socket(family, type | SOCK_NONBLOCK, 0)) >= 0;) {
		setsockopt(fd, SOL_SOCKET, SO_PRIORITY, &priority, sizeof(priority));
		if (mark && setsockopt(fd, SOL_SOCKET, SO_MARK, &mark, sizeof(mark)) < 0)
			return;
		spares->fds[spares->count++] = fd;
	}
}

/* Puts a marked socket in the place of the one that c-ares has just made. */
static int use_spare(ares_socket_t fd, int type, void *context)
{
	int family = AF_INET;
	socklen_t len = sizeof(family);

	(void)context;
	getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &family, &len);

	struct spares *spares = &batch.spares[family == AF_INET6][type == SOCK_STREAM];

	return spares->count && dup2(spares->fds[--spares->count], fd) == fd ? 0 : -1;
}

static int open_channel(ares_channel *channel, struct servers *outer, bool with_domains)
{
	char *domains[SERVERS_MAX], *rest = outer->domains.data;
	struct ares_options options = {.flags = ARES_FLAG_STAYOPEN,
				       .timeout = QUERY_TIMEOUT_MS,
				       .tries = QUERY_TRIES,
				       .domains = domains};

	while (rest && options.ndomains < (int)ARRAY_LEN(domains))
		domains[options.ndomains++] = strsep(&rest, ",");

	const int status = ares_init_options(channel, &options,
					     ARES_OPT_FLAGS | ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES |
						     (with_domains ? ARES_OPT_DOMAINS : 0));

	if (status != ARES_SUCCESS || !outer->addresses.len)
		return status;
	return ares_set_servers_csv(*channel, outer->addresses.data);
}

/* Reads what lookup_format_setup() wrote, and leaves @*rest at the names. */
static int set_up(ares_channel *channel, char **rest)
{
	CLEANUP(servers_fini) struct servers before = {0}, ours = {0}, outer = {0};
	uint64_t mark;

	if (!number_parse(&mark, strsep(rest, "\n"), UINT32_MAX))
		return ARES_EFORMERR;
	buffer_append_text(&before.addresses, strsep(rest, "\n"));
	buffer_append_text(&before.domains, strsep(rest, "\n"));
	for (char *line; *(line = strsep(rest, "\n"));)
		servers_parse(&ours, line, &(struct servers){0});

	const bool has_dns = ours.addresses.len || before.addresses.len;

	if (!mark && !has_dns)
		return open_channel(channel, &outer, false);
	servers_gather(&outer, &ours);
	servers_add_all(&outer, &before);
	if (mark)
		servers_bypass_caches(&outer, &ours);
	for (int kind = 0; kind < 4; kind++)
		make_spares(&batch.spares[kind / 2][kind % 2], kind / 2 ? AF_INET6 : AF_INET,
			    kind % 2 ? SOCK_STREAM : SOCK_DGRAM, (uint32_t)mark);

	const int status = open_channel(channel, &outer, has_dns);

	if (status == ARES_SUCCESS)
		ares_set_socket_configure_callback(*channel, use_spare, NULL);
	return status;
}

int lookup_main(void)
{
	CLEANUP(buffer_fini) struct buffer input = {0};
	struct error error = {"cannot read the names"};
	ares_channel channel;

	prctl(PR_SET_NAME, LOOKUP_NAME);
	log_init(LOOKUP_NAME, NULL);
	alarm(LOOKUP_LIMIT_S);

	char *rest = file_read_rest(&input, STDIN_FILENO, INPUT_MAX) == 0 ? input.data : NULL;
	const int status = rest ? set_up(&channel, &rest) : ARES_EFILE;

	for (const char *host;
	     rest && batch.count < LOOKUP_NAMES_MAX && (host = strsep(&rest, "\n")) && *host;)
		batch.questions[batch.count++].host = host;
	ask_hosts_file();
	if (rest && status != ARES_SUCCESS)
		error_set(&error, "%s", ares_strerror(status));
	if (status != ARES_SUCCESS || !sandbox_confine_lookup(&error)) {
		log_error("%s", error.text);
		return EXIT_FAILURE;
	}
	ask_all(channel);
	while (batch.thread_count)
		usleep(10000);
	return EXIT_SUCCESS;
}
