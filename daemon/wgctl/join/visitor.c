#include "daemon/wgctl/join/visitor.h"

#include "base/descriptors.h"
#include "base/log.h"
#include "base/time/now.h"
#include "crypto/init.h"
#include "daemon/sandbox/sandbox.h"
#include "daemon/wgctl/join/visit_wire.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define PARENT_FD 3
/* Neither side keeps the other waiting longer in the middle of a message. */
#define MESSAGE_LIMIT_S 30
#define NEWS_GAP_NS (100 * NS_PER_MS)

struct child {
	struct visit_wire sockets;
	struct visit visit;
	uint64_t told_ns;
	struct visit_news told;
	struct join_offer offer;
};

static bool put(int fd, const void *bytes, size_t len)
{
	return send(fd, bytes, len, MSG_NOSIGNAL) == (ssize_t)len;
}

static bool get(int fd, void *bytes, size_t len)
{
	return recv(fd, bytes, len, MSG_WAITALL) == (ssize_t)len;
}

/* Mere progress is told only now and then. */
static bool tell(struct child *child, const struct instant *now)
{
	const struct visit_news news = visit_news(&child->visit, now), told = child->told;
	const bool has_fetched =
		child->visit.is_guest && news.stage == GUEST_RESTING && told.stage != GUEST_RESTING;

	if (news.stage == told.stage && news.is_admitted == told.is_admitted &&
	    (news.answers == told.answers || now->ns < child->told_ns + NEWS_GAP_NS))
		return true;
	child->told = news;
	child->told_ns = now->ns;
	return put(PARENT_FD, &news, sizeof(news)) &&
	       (!has_fetched ||
		put(PARENT_FD, &child->visit.guest.fetched, sizeof(struct mceliece_public)));
}

static bool take_turn(struct child *child)
{
	struct pollfd watched[1 + VISIT_WIRE_FDS] = {{PARENT_FD, POLLIN, 0}};
	struct instant now = instant_now();
	const uint64_t due_ns = visit_tick(&child->visit, crypto_rng(), &now);

	if (!tell(child, &now))
		return false;
	visit_wire_watch(&child->sockets, &watched[1]);
	poll(watched, ARRAY_LEN(watched),
	     (int)((MIN(MAX(due_ns, now.ns) - now.ns, NS_PER_S) + NS_PER_MS - 1) / NS_PER_MS));
	now = instant_now();
	visit_wire_serve(&child->sockets, &watched[1], child->visit.node, &now);
	if (!watched->revents)
		return true;
	if (!get(PARENT_FD, &child->offer, sizeof(child->offer)))
		return false;
	guest_offer(&child->visit.guest, &child->offer);
	return true;
}

/* A terminal could be read through these two. */
static void take_turns(struct child *child)
{
	close(STDOUT_FILENO);
	close(STDERR_FILENO);
	while (take_turn(child))
		;
}

static _Noreturn void run_child(const struct token *token, const struct visit_identity *identity,
				const struct visit_endpoints *endpoints)
{
	static struct child child;
	const struct instant now = instant_now();
	struct sandbox sandbox = {0};
	struct error error;

	child.told.stage = UINT32_MAX;
	errno = -visit_wire_open(&child.sockets, endpoints);
	if (!errno)
		errno = -(token ? visit_as_guest(&child.visit, token, endpoints,
						 &child.sockets.wire, crypto_rng(), &now)
				: visit_as_peer(&child.visit, identity, endpoints,
						&child.sockets.wire, crypto_rng(), &now));
	if (errno)
		log_error("cannot call the inviter: %m");
	else if (!sandbox_drop_privileges(&sandbox, sandbox_own_id(), &error) ||
		 !sandbox_filter(&sandbox, &error))
		log_error("%s", error.text);
	else
		take_turns(&child);
	_exit(EXIT_FAILURE);
}

int visitor_start(struct visitor *visitor, const struct token *token,
		  const struct visit_identity *identity, const struct visit_endpoints *endpoints)
{
	const struct timeval limit = {.tv_sec = MESSAGE_LIMIT_S};
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return -errno;
	setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
	setsockopt(pair[0], SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit));
	*visitor = (struct visitor){.pid = fork(), .fd = pair[0]};
	if (visitor->pid == 0) {
		/* It gets neither the terminal's input nor the editors' lock. */
		dup2(pair[1], PARENT_FD);
		dup2(PARENT_FD, STDIN_FILENO);
		descriptors_close(PARENT_FD + 1);
		run_child(token, identity, endpoints);
	}

	const int result = visitor->pid < 0 ? -errno : 0;

	close(pair[1]);
	if (result) {
		close(pair[0]);
		*visitor = (struct visitor){0};
	}
	return result;
}

void visitor_stop(struct visitor *visitor)
{
	if (!visitor->pid)
		return;
	close(visitor->fd);
	kill(visitor->pid, SIGKILL);
	waitpid(visitor->pid, NULL, 0);
	visitor->pid = 0;
}

bool visitor_read_news(struct visitor *visitor)
{
	return get(visitor->fd, &visitor->news, sizeof(visitor->news)) &&
	       visitor->news.stage <= GUEST_JUDGED && visitor->news.verdict < JOIN_VERDICT_COUNT;
}

bool visitor_read_key(struct visitor *visitor, struct mceliece_public *out)
{
	return get(visitor->fd, out, sizeof(*out));
}

bool visitor_offer(struct visitor *visitor, const struct join_offer *offer)
{
	return put(visitor->fd, offer, sizeof(*offer));
}
