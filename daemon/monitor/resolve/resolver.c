#include "daemon/monitor/resolve/resolver.h"

#include "base/time/now.h"
#include "daemon/monitor/mode/monitor.h"
#include "daemon/monitor/process/child.h"
#include "daemon/monitor/resolve/lookup.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* A name that has never resolved is asked for again after 1, 2, 4 and then every 8 seconds. */
#define RETRY_DOUBLINGS_MAX 3
/* Under WireGuard's 5 s between initiations, and enough that the engine cannot make us flood. */
#define LOOKUP_GAP_NS (4 * NS_PER_S)

void resolver_note_servers(struct host *host)
{
	if (host->state.dns_set)
		return;
	buffer_fini(&host->state.servers);
	lookup_note_servers(&host->state.servers);
}

/* The network may have come up, or changed, since our DNS took over. */
static void refresh_servers(struct host *host)
{
	struct buffer others = {0};

	lookup_note_other_servers(&others, &host->file.config.dns_servers);
	if (others.len && !others.failed) {
		buffer_fini(&host->state.servers);
		host->state.servers = others;
	} else {
		buffer_fini(&others);
	}
}

static void tell_engine(struct host *host, const struct name *name)
{
	struct request change = {0};
	struct request_peer *block = request_add_peer(&change, &name->peer);

	if (block) {
		block->update_only = true;
		name_fill_block(name, block);
		supervisor_tell(host, &change);
		block->rosenpass_endpoint = (struct endpoint){0};
		host_record(host, &change);
	}
}

static void take_addresses(struct name *name, const struct lookup_answer *answer)
{
	name->address_count = 0;
	for (size_t i = 0; i < MIN(answer->count, NAME_ADDRESSES_MAX); i++) {
		const union socket_addr *address = &answer->addresses[i];

		if (address->any.sa_family != AF_INET && address->any.sa_family != AF_INET6)
			continue;
		name->addresses[name->address_count] = endpoint_from_socket(address);
		name->addresses[name->address_count++].port = name->port;
	}
}

static void take_answer(struct host *host, struct name *name, const struct lookup_answer *answer)
{
	const struct endpoint before = name->current;

	if (answer->count) {
		take_addresses(name, answer);
		name->failures = 0;
	} else if (name->failures++ == 0) {
		log_warning("cannot resolve %s, and will keep trying: %.*s", name->host,
			    (int)sizeof(answer->failure), answer->failure);
	}
	if (!answer->count && host->state.dns_set)
		refresh_servers(host);
	name_advance(name);
	if (!endpoint_is_set(&name->current)) {
		name->due_ns = instant_now().ns +
			       (NS_PER_S << MIN(name->failures - 1, RETRY_DOUBLINGS_MAX));
		return;
	}
	if (!endpoint_equal(&before, &name->current))
		log_at(endpoint_is_set(&before) && name->address_count > 1 ? LOG_LEVEL_DEBUG
									   : LOG_LEVEL_INFO,
		       "%s is %s", name->host, endpoint_format(&name->current).text);
	/* Even if it is the same: the peer may have roamed away from it. */
	tell_engine(host, name);
}

static void end_lookup(struct host *host, struct lookup *lookup)
{
	if (ev_is_active(&lookup->child) && !ev_is_pending(&lookup->child))
		kill(lookup->child.pid, SIGKILL);
	ev_child_stop(host->loop, &lookup->child);
	ev_io_stop(host->loop, &lookup->answer);
	close(lookup->answer.fd);
}

static void on_answer(struct ev_loop *loop, ev_io *watcher, int events)
{
	struct host *host = ev_userdata(loop);
	struct lookup *lookup = CONTAINER_OF(watcher, struct lookup, answer);
	struct name *name = names_find(&host->file.names, &lookup->peer, lookup->rosenpass);
	struct lookup_answer answer;

	(void)events;
	if (read(watcher->fd, &answer, sizeof(answer)) != sizeof(answer))
		answer = (struct lookup_answer){.failure = "no answer"};
	end_lookup(host, lookup);
	if (name && name->asked_ns == lookup->asked_ns)
		take_answer(host, name, &answer);
	resolver_update(host);
}

static void on_child_gone(struct ev_loop *loop, ev_child *watcher, int events)
{
	(void)events;
	ev_child_stop(loop, watcher);
}

static pid_t spawn_lookup(struct host *host, const struct name *name, int output)
{
	char mark[sizeof("4294967295")];

	snprintf(mark, sizeof(mark), "%" PRIu32, host->sockets.mark);
	if (host->sockets.mark)
		resolver_note_servers(host);

	const char *servers =
		host->sockets.mark || host->state.dns_set ? buffer_text(&host->state.servers) : "";

	return child_spawn(&(struct child_setup){
		.program = OUR_EXECUTABLE,
		.argv = (const char *[]){LOOKUP_NAME, name->host, mark, servers, NULL},
		.environment = environ,
		.input = CHILD_FD_NULL,
		.output = output,
		.extra = CHILD_FD_NULL,
	});
}

static void begin_lookup(struct host *host, struct lookup *lookup, struct name *name)
{
	int ends[2] = {-1, -1};
	pid_t pid = pipe2(ends, O_CLOEXEC) == 0 ? spawn_lookup(host, name, ends[1]) : -1;

	name->asked_ns = instant_now().ns;
	name->due_ns = pid > 0 ? TIME_NEVER : name->asked_ns + LOOKUP_GAP_NS;
	if (ends[1] >= 0)
		close(ends[1]);
	if (pid < 0) {
		if (ends[0] >= 0)
			close(ends[0]);
		return;
	}
	*lookup = (struct lookup){
		.peer = name->peer, .rosenpass = name->rosenpass, .asked_ns = name->asked_ns};
	ev_child_init(&lookup->child, on_child_gone, pid, 0);
	ev_child_start(host->loop, &lookup->child);
	ev_io_init(&lookup->answer, on_answer, ends[0], EV_READ);
	ev_io_start(host->loop, &lookup->answer);
}

static struct lookup *find_place(struct resolver *resolver, bool taken)
{
	for (size_t i = 0; i < LOOKUPS_MAX; i++)
		if ((ev_is_active(&resolver->lookups[i].answer) != 0) == taken)
			return &resolver->lookups[i];
	return NULL;
}

static void on_due(struct ev_loop *loop, ev_timer *watcher, int events)
{
	(void)watcher, (void)events;
	resolver_update(ev_userdata(loop));
}

static struct name *most_due(const struct names *names)
{
	struct name *first = NULL;

	for (size_t i = 0; i < names->count; i++)
		if (names->items[i].due_ns < (first ? first->due_ns : TIME_NEVER))
			first = &names->items[i];
	return first;
}

void resolver_update(struct host *host)
{
	struct resolver *resolver = &host->resolver;
	const uint64_t now_ns = instant_now().ns;
	struct lookup *place;
	struct name *name;

	ev_timer_stop(host->loop, &resolver->timer);
	while ((place = find_place(resolver, false)) && (name = most_due(&host->file.names))) {
		if (name->due_ns > now_ns) {
			ev_timer_init(&resolver->timer, on_due,
				      (double)(name->due_ns - now_ns) / NS_PER_S, 0);
			ev_timer_start(host->loop, &resolver->timer);
			break;
		}
		begin_lookup(host, place, name);
	}
	resolver->idle = !find_place(resolver, true);
}

void resolver_stop(struct host *host)
{
	ev_timer_stop(host->loop, &host->resolver.timer);
	for (struct lookup *lookup; (lookup = find_place(&host->resolver, true));)
		end_lookup(host, lookup);
}

static bool is_being_looked_up(const struct resolver *resolver, const struct name *name)
{
	for (const struct lookup *l = resolver->lookups; l < resolver->lookups + LOOKUPS_MAX; l++)
		if (ev_is_active(&l->answer) && l->asked_ns == name->asked_ns)
			return true;
	return false;
}

void resolver_on_unreachable(struct host *host, const struct dh_public *peer)
{
	const uint64_t now_ns = instant_now().ns;

	for (int rosenpass = 0; rosenpass <= 1; rosenpass++) {
		struct name *name = names_find(&host->file.names, peer, rosenpass);

		if (!name || name->due_ns != TIME_NEVER ||
		    now_ns < name->asked_ns + LOOKUP_GAP_NS ||
		    is_being_looked_up(&host->resolver, name))
			continue;
		name->due_ns = now_ns;
		resolver_update(host);
	}
}
