#include "daemon/monitor/resolve/resolver.h"

#include "base/log.h"
#include "base/time/now.h"
#include "daemon/monitor/process/child.h"
#include "daemon/monitor/resolve/lookup.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* The pause before a name is asked for again doubles, between bounds that grow with the number of
 * names. So one name is tried every 8 s at least, and any number cost ten a second at most. */
#define PAUSE_MIN_NS NS_PER_S
#define PAUSE_MAX_NS (8 * NS_PER_S)
#define PAUSE_MIN_PER_NAME_NS (100 * NS_PER_MS)
#define PAUSE_MAX_PER_NAME_NS (400 * NS_PER_MS)
/* Under WireGuard's 5 s between initiations, so that each address gets one. */
#define PAUSE_WITH_ADDRESS_NS (4 * NS_PER_S)
/* With the time limit of a look-up, this bounds how many run at once. */
#define BATCH_GAP_NS (500 * NS_PER_MS)

struct lookup {
	LIST_ENTRY(lookup) link;
	struct resolver *resolver;
	ev_io answers;
	ev_child child;
	size_t count;
	struct {
		struct dh_public peer;
		enum name_kind kind;
	} asked[];
};

static struct main_loop *loop_of(const struct resolver *resolver)
{
	return resolver->dns->state->loop;
}

static uint64_t pause_ns(const struct resolver *resolver, unsigned doublings)
{
	const uint64_t count = resolver->names.count;

	return MIN(MAX(PAUSE_MIN_NS, count * PAUSE_MIN_PER_NAME_NS) << MIN(doublings, 3),
		   MAX(PAUSE_MAX_NS, count * PAUSE_MAX_PER_NAME_NS));
}

static void wake_by(struct resolver *resolver, uint64_t due_ns)
{
	const uint64_t now_ns = instant_now().ns;

	if (due_ns == TIME_NEVER)
		return;
	resolver->idle &= due_ns > now_ns;
	due_ns = MAX(MAX(due_ns, resolver->next_batch_ns), now_ns);
	if (ev_is_active(&resolver->timer) && resolver->timer_ns <= due_ns)
		return;
	resolver->timer_ns = due_ns;
	main_loop_set_timer(loop_of(resolver), &resolver->timer,
			    (double)(due_ns - now_ns) / NS_PER_S);
}

static void plan(struct resolver *resolver, struct name *name, uint64_t due_ns)
{
	name->due_ns = MIN(name->due_ns, due_ns);
	wake_by(resolver, name->due_ns);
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

static void take_answer(struct resolver *resolver, struct name *name,
			const struct lookup_answer *answer)
{
	const struct endpoint before = name->current;

	name->lookup = NULL;
	if (answer->count) {
		take_addresses(name, answer);
		name->failures = 0;
	} else if (name->failures++ == 0) {
		log_warning("cannot resolve %s, and will keep trying: %.*s", name->host,
			    (int)sizeof(answer->failure), answer->failure);
	}
	name_advance(name);
	if (!endpoint_is_set(&name->current)) {
		plan(resolver, name, instant_now().ns + pause_ns(resolver, name->failures - 1));
		return;
	}
	if (!endpoint_equal(&before, &name->current))
		log_at(endpoint_is_set(&before) && name->address_count > 1 ? LOG_LEVEL_DEBUG
									   : LOG_LEVEL_INFO,
		       "%s is %s", name->host, endpoint_format(&name->current).text);
	/* Even if it is the same: the peer may have roamed away from it. */
	resolver->on_address(resolver, name, &before);
}

/* NULL if it has been answered, or has left the file meanwhile. */
static struct name *awaiting(const struct lookup *lookup, size_t index)
{
	struct name *name = index < lookup->count ? names_find(&lookup->resolver->names,
							       &lookup->asked[index].peer,
							       lookup->asked[index].kind)
						  : NULL;

	return name && name->lookup == lookup ? name : NULL;
}

static void end_lookup(struct lookup *lookup)
{
	struct ev_loop *ev = loop_of(lookup->resolver)->ev;

	if (ev_is_active(&lookup->child) && !ev_is_pending(&lookup->child))
		kill(lookup->child.pid, SIGKILL);
	ev_child_stop(ev, &lookup->child);
	ev_io_stop(ev, &lookup->answers);
	if (lookup->answers.fd >= 0)
		close(lookup->answers.fd);
	LIST_REMOVE(lookup, link);
	free(lookup);
}

static void give_up(struct lookup *lookup)
{
	struct resolver *resolver = lookup->resolver;

	for (size_t i = 0; i < lookup->count; i++) {
		struct name *name = awaiting(lookup, i);

		if (name)
			take_answer(resolver, name,
				    &(struct lookup_answer){.failure = "no answer"});
	}
	end_lookup(lookup);
	resolver->idle = LIST_EMPTY(&resolver->lookups);
}

static void on_answer(struct ev_loop *ev, ev_io *watcher, int events)
{
	struct lookup *lookup = CONTAINER_OF(watcher, struct lookup, answers);
	struct lookup_answer answer;
	struct name *name;

	(void)ev, (void)events;
	if (read(watcher->fd, &answer, sizeof(answer)) != sizeof(answer))
		give_up(lookup);
	else if ((name = awaiting(lookup, answer.index)))
		take_answer(lookup->resolver, name, &answer);
}

static void on_child_gone(struct ev_loop *ev, ev_child *watcher, int events)
{
	(void)events;
	ev_child_stop(ev, watcher);
}

static void spawn(struct lookup *lookup, const struct buffer *questions)
{
	struct ev_loop *ev = loop_of(lookup->resolver)->ev;
	const int input = questions->failed ? -1 : child_open_input(questions->data);
	int ends[2] = {-1, -1};
	const pid_t pid = input >= 0 && pipe2(ends, O_CLOEXEC) == 0
				  ? child_spawn_self(LOOKUP_NAME, input, ends[1], CHILD_FD_NULL)
				  : -1;

	if (input >= 0)
		close(input);
	if (ends[1] >= 0)
		close(ends[1]);
	ev_child_init(&lookup->child, on_child_gone, pid, 0);
	ev_io_init(&lookup->answers, on_answer, ends[0], EV_READ);
	LIST_INSERT_HEAD(&lookup->resolver->lookups, lookup, link);
	if (pid < 0) {
		give_up(lookup);
		return;
	}
	ev_child_start(ev, &lookup->child);
	ev_io_start(ev, &lookup->answers);
}

static void on_due(struct ev_loop *ev, ev_timer *watcher, int events)
{
	struct resolver *resolver = CONTAINER_OF(watcher, struct resolver, timer);
	const size_t room = MIN(resolver->names.count, LOOKUP_NAMES_MAX);
	struct lookup *lookup = calloc(1, sizeof(*lookup) + room * sizeof(lookup->asked[0]));
	const uint64_t now_ns = instant_now().ns;
	CLEANUP(buffer_fini) struct buffer questions = {0};
	uint64_t next_ns = TIME_NEVER;

	(void)ev, (void)events;
	lookup_format_setup(&questions, resolver->mark, &resolver->dns->before,
			    &resolver->dns->record);
	for (size_t i = 0; i < resolver->names.count; i++) {
		struct name *name = &resolver->names.items[i];

		if (lookup && name->due_ns <= now_ns && lookup->count < room) {
			lookup->asked[lookup->count].peer = name->peer;
			lookup->asked[lookup->count++].kind = name->kind;
			buffer_printf(&questions, "%s\n", name->host);
			name->lookup = lookup;
			name->asked_ns = now_ns;
			name->due_ns = TIME_NEVER;
		}
		next_ns = MIN(next_ns, name->due_ns);
	}
	if (!lookup || lookup->count)
		resolver->next_batch_ns = now_ns + BATCH_GAP_NS;
	if (lookup && lookup->count) {
		lookup->resolver = resolver;
		spawn(lookup, &questions);
	} else {
		free(lookup);
	}
	resolver->idle = LIST_EMPTY(&resolver->lookups);
	wake_by(resolver, next_ns);
}

void resolver_follow(struct resolver *resolver, struct names *names)
{
	names_inherit(names, &resolver->names);
	names_fini(&resolver->names);
	resolver->names = *names;
	*names = (struct names){0};
	for (size_t i = 0; i < resolver->names.count; i++)
		wake_by(resolver, resolver->names.items[i].due_ns);
}

void resolver_stop(struct resolver *resolver)
{
	ev_timer_stop(loop_of(resolver)->ev, &resolver->timer);
	for (struct lookup *lookup = LIST_FIRST(&resolver->lookups), *next; lookup; lookup = next) {
		next = LIST_NEXT(lookup, link);
		end_lookup(lookup);
	}
}

void resolver_on_unreachable(struct resolver *resolver, const struct dh_public *peer)
{
	const uint64_t now_ns = instant_now().ns;

	for (enum name_kind kind = 0; kind < NAME_KIND_COUNT; kind++) {
		struct name *name = names_find(&resolver->names, peer, kind);

		if (!name || name->lookup || name->due_ns != TIME_NEVER)
			continue;

		const unsigned rounds = name->tries / (unsigned)MAX(name->address_count, 1);

		if (now_ns - name->asked_ns <
		    MAX(PAUSE_WITH_ADDRESS_NS, pause_ns(resolver, rounds)))
			continue;
		name->tries++;
		plan(resolver, name, now_ns);
	}
}

void resolver_on_heard(struct resolver *resolver, const struct dh_public *peer)
{
	for (enum name_kind kind = 0; kind < NAME_KIND_COUNT; kind++) {
		struct name *name = names_find(&resolver->names, peer, kind);

		if (name)
			name->tries = 0;
	}
}

void resolver_on_new_routes(struct resolver *resolver)
{
	for (size_t i = 0; i < resolver->names.count; i++) {
		struct name *name = &resolver->names.items[i];

		if (name->due_ns != TIME_NEVER)
			plan(resolver, name, name->asked_ns + pause_ns(resolver, 0));
	}
}

void resolver_init(struct resolver *resolver, struct dns *dns)
{
	*resolver = (struct resolver){.dns = dns, .idle = true};
	ev_init(&resolver->timer, on_due);
	names_keep_in(&resolver->names, dns->state);
}
