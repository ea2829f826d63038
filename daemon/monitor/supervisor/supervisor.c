#include "daemon/monitor/supervisor/supervisor.h"

#include "base/time/now.h"
#include "daemon/monitor/mode/apply_file.h"
#include "daemon/monitor/mode/monitor.h"
#include "daemon/monitor/process/child.h"
#include "daemon/monitor/supervisor/from_engine.h"

#include <errno.h>
#include <linux/capability.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* An engine that lived this long is replaced at once. Otherwise the delay doubles, within bounds.
 */
#define HEALTHY_AFTER_NS (10 * NS_PER_S)
#define RESTART_DELAY_MIN_S 0.05
#define RESTART_DELAY_MAX_S 2.0

/* Pings are counted rather than timed, so that a suspend is not taken for a hang. */
#define PING_INTERVAL_S 5
#define PINGS_UNANSWERED_MAX 2

#define START_LIMIT_S 60
#define SYNC_LIMIT_S 5
#define EXIT_LIMIT_S 2

bool supervisor_on_result(struct host *host, int error)
{
	struct submission *first = STAILQ_FIRST(&host->supervisor.submissions);

	if (!first)
		return false;
	STAILQ_REMOVE_HEAD(&host->supervisor.submissions, link);
	if (first->on_result)
		first->on_result(host, first->context, error);
	free(first);
	return true;
}

/* Ends our side of the conversation. The engine exits when it notices. */
static void hang_up(struct host *host)
{
	struct supervisor *s = &host->supervisor;

	channel_close(&s->channel);
	ev_timer_stop(host->loop, &s->ping);
	s->serving = s->awaits_endpoints = host->link_watch.awaits_sources = false;
	host->reload_ticket = host->served_ticket = 0;
	while (supervisor_on_result(host, -EPIPE))
		;
	sockets_settle(&host->sockets, false);
	key_outs_expire(&host->file.outs);
}

static void kill_engine(struct host *host)
{
	ev_child *child = &host->supervisor.child;

	if (ev_is_active(child) && !ev_is_pending(child))
		kill(child->pid, SIGKILL);
}

void supervisor_restart(struct host *host, const char *why)
{
	if (why && host->supervisor.channel.open)
		log_error("ending the engine: %s", why);
	hang_up(host);
	kill_engine(host);
}

static void on_channel_end(void *owner, int error)
{
	if (error != -EPIPE && error != -ECONNRESET)
		log_error("ending the engine: its channel failed: %s", strerror(-error));
	supervisor_restart(owner, NULL);
}

static void on_ping_due(struct ev_loop *loop, ev_timer *watcher, int events)
{
	struct host *host = ev_userdata(loop);

	(void)events;
	ev_timer_again(loop, watcher); /* From now, so that a late timer does not catch up. */
	if (host->supervisor.pings_unanswered++ < PINGS_UNANSWERED_MAX)
		channel_send(&host->supervisor.channel, HOST_PING, NULL, 0);
	else
		supervisor_restart(host, "it does not answer");
}

static void submit(struct host *host, const struct request *request, const struct loaded *file,
		   const struct submission *wanted)
{
	struct supervisor *s = &host->supervisor;
	struct submission *submission = s->channel.open ? malloc(sizeof(*submission)) : NULL;

	if (!submission) {
		channel_post(&s->channel, NULL);
		if (wanted->on_result)
			wanted->on_result(host, wanted->context, -EPIPE);
		return;
	}
	*submission = *wanted;
	STAILQ_INSERT_TAIL(&s->submissions, submission, link);
	for (size_t i = 0; file && i < file->key_count; i++) {
		const struct public_key *key = &file->keys[i];

		channel_post(&s->channel, message_with_fd(message_new(HOST_PUBLIC_KEY, &key->id,
								      sizeof(key->id)),
							  key->fd));
	}
	channel_post(&s->channel, request_message(HOST_REQUEST, request));
}

void supervisor_tell(struct host *host, const struct request *request)
{
	submit(host, request, NULL, &(struct submission){0});
}

struct question {
	void (*on_commit)(struct host *host, void *context);
	void *context;
	bool answered;
	int error;
};

static void on_answer(struct host *host, void *context, int error)
{
	struct question *question = context;

	question->answered = true;
	question->error = error;
	if (!error && question->on_commit)
		question->on_commit(host, question->context);
}

int supervisor_ask(struct host *host, const struct request *request, const struct loaded *file,
		   void (*on_commit)(struct host *host, void *context), void *context)
{
	struct question question = {.on_commit = on_commit, .context = context};

	submit(host, request, file,
	       &(struct submission){.on_result = on_answer, .context = &question});
	if (!host_wait(host, &question.answered, START_LIMIT_S))
		supervisor_restart(host, "it does not finish a request");
	return question.error;
}

bool supervisor_sync(struct host *host)
{
	return host_wait(host, &host->supervisor.serving, SYNC_LIMIT_S) &&
	       supervisor_ask(host, &(struct request){0}, NULL, NULL, NULL) == 0;
}

static void on_restored_part(struct host *host, void *context, int error)
{
	(void)context;
	if (error && error != -EPIPE)
		supervisor_restart(host, strerror(-error));
}

/* Clients wait until now, or one could add a peer before its Rosenpass settings were there. */
static void on_restored(struct host *host, void *context, int error)
{
	struct supervisor *s = &host->supervisor;

	on_restored_part(host, context, error);
	if (error)
		return;
	link_watch_tell(host);
	if (host->control.fd >= 0)
		channel_post(&s->channel,
			     message_with_fd(message_new(HOST_SERVE, NULL, 0), host->control.fd));
	s->serving = s->has_served = true;
}

/* The settings come first and alone, so that no peer is ever without them. */
static void restore(struct host *host)
{
	struct request settings;

	if (follow_settings(&settings, &host->file) < 0) {
		supervisor_restart(host, "out of memory");
		return;
	}
	sockets_describe(&host->sockets, &host->state.model);
	submit(host, &settings, &host->file, &(struct submission){.on_result = on_restored_part});
	submit(host, &host->state.model, NULL, &(struct submission){.on_result = on_restored});
	request_fini(&settings);
}

/* Once, since a later look-up could fail, or wait for a server behind the dead tunnel. We must
 * still be able to end an engine that runs as another user. */
static void choose_user(struct supervisor *s)
{
	if (!sandbox_has_capability(CAP_SETUID) || !sandbox_has_capability(CAP_SETGID) ||
	    !sandbox_has_capability(CAP_KILL))
		return;

	const struct passwd *user = getpwnam("wgd");

	if (!user)
		user = getpwnam("nobody");
	if (user)
		s->user = (struct sandbox_user){user->pw_uid, user->pw_gid};
}

static struct message *setup_message(const struct host *host)
{
	struct engine_setup setup = {
		.keys_only = host->mode == CONFIG_KEYS_ONLY,
		.tun_offloads = host->tun.offloads,
		.cipher = aead_current_path(),
		.log_level = log_level(),
		.user = host->supervisor.user,
	};

	snprintf(setup.name, sizeof(setup.name), "%s", host->name);
	snprintf(setup.config_path, sizeof(setup.config_path), "%s",
		 host->config_path ? host->config_path : "");

	struct message *message = message_new(HOST_SETUP, &setup, sizeof(setup));

	return host->tun.fd >= 0 ? message_with_fd(message, host->tun.fd) : message;
}

/* Executed afresh, the engine has none of our memory, and of our environment only what it needs to
 * find its libraries and to log. Returns its id or -errno. */
static pid_t spawn_engine(int *channel_fd)
{
	static const char *const kept[] = {"LD_LIBRARY_PATH=", "JOURNAL_STREAM="};
	char *environment[ARRAY_LEN(kept) + 1] = {NULL};
	size_t count = 0;
	int ends[2];

	for (char **variable = environ; *variable; variable++)
		for (size_t i = 0; i < ARRAY_LEN(kept) && count < ARRAY_LEN(kept); i++)
			if (strncmp(*variable, kept[i], strlen(kept[i])) == 0)
				environment[count++] = *variable;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return -errno;

	pid_t pid = child_spawn(&(struct child_setup){
		.program = OUR_EXECUTABLE,
		.argv = (const char *[]){ENGINE_NAME, NULL},
		.environment = environment,
		.input = CHILD_FD_NULL,
		.output = CHILD_FD_NULL,
		.extra = ends[1],
	});

	close(ends[1]);
	if (pid < 0)
		close(ends[0]);
	*channel_fd = ends[0];
	return pid;
}

static void plan_restart(struct host *host, const char *what_happened)
{
	struct supervisor *s = &host->supervisor;

	s->gone = true;
	if (!s->wanted)
		return;
	log_error("the engine %s%s", what_happened, s->has_served ? "; starting another" : "");
	if (!s->has_served)
		return;
	if (instant_now().ns - s->started_ns >= HEALTHY_AFTER_NS)
		s->restart_delay_s = 0;
	ev_timer_set(&s->restart, s->restart_delay_s, 0);
	ev_timer_start(host->loop, &s->restart);
	s->restart_delay_s =
		MIN(MAX(2 * s->restart_delay_s, RESTART_DELAY_MIN_S), RESTART_DELAY_MAX_S);
}

static void on_engine_exit(struct ev_loop *loop, ev_child *watcher, int events)
{
	struct host *host = ev_userdata(loop);
	struct error end;

	(void)events;
	ev_child_stop(loop, watcher);
	channel_drain(&host->supervisor.channel); /* Its last commits. */
	hang_up(host);
	child_describe_end(&end, watcher->rstatus);
	plan_restart(host, end.text);
}

static void launch(struct host *host)
{
	struct supervisor *s = &host->supervisor;
	int fd = -1;
	pid_t pid = spawn_engine(&fd);
	struct error failure;

	s->started_ns = instant_now().ns;
	if (pid < 0) {
		error_set(&failure, "cannot be started: %s", strerror(-pid));
		plan_restart(host, failure.text);
		return;
	}
	s->gone = false;
	s->pings_unanswered = 0;
	ev_child_init(&s->child, on_engine_exit, pid, 0);
	ev_child_start(host->loop, &s->child);
	ev_timer_again(host->loop, &s->ping);
	channel_open(&s->channel, fd,
		     &(struct channel_setup){
			     .loop = host->loop,
			     .rules = from_engine_rules,
			     .rule_count = ENGINE_MESSAGE_COUNT,
			     .on_end = on_channel_end,
			     .owner = host,
		     });
	channel_post(&s->channel, setup_message(host));
	channel_post(&s->channel, sockets_grant(&host->sockets));
	restore(host);
}

static void on_restart_due(struct ev_loop *loop, ev_timer *watcher, int events)
{
	(void)watcher, (void)events;
	launch(ev_userdata(loop));
}

bool supervisor_start(struct host *host, struct error *error)
{
	struct supervisor *s = &host->supervisor;

	s->wanted = true;
	choose_user(s);
	ev_timer_init(&s->restart, on_restart_due, 0, 0);
	ev_timer_init(&s->ping, on_ping_due, 0, PING_INTERVAL_S);
	launch(host);
	while (!s->has_served && !s->gone)
		ev_run(host->loop, EVRUN_ONCE);
	error_set(error, "cannot start without the engine");
	return s->has_served;
}

void supervisor_stop(struct host *host)
{
	struct supervisor *s = &host->supervisor;

	s->wanted = false;
	ev_timer_stop(host->loop, &s->restart);
	hang_up(host);
	while (ev_is_active(&s->child) && !host_wait(host, &s->gone, EXIT_LIMIT_S))
		kill_engine(host);
}
