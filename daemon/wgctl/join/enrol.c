/* Only a session under our own keys ends a join. The inviter's verdict just says when to try for
 * one, or that there is no use in trying, so it does not matter if that is lost. */
#include "daemon/wgctl/join/enrol.h"

#include "base/log.h"
#include "base/time/now.h"
#include "daemon/wgctl/join/visitor.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#define SILENCE_LIMIT_NS (15 * NS_PER_S)
#define TOTAL_LIMIT_NS (600 * NS_PER_S)
/* After this much silence the inviter may have taken our keys, and forgotten the invitation. */
#define DOUBT_NS NS_PER_S
#define POLL_MS 100

struct enrolment {
	struct interface_dir *dir;
	struct token *token;
	struct visit_endpoints endpoints;
	struct visitor guest, peer;
	bool has_files, has_offered;
	struct config config;
	struct visit_identity identity;
	struct join_offer offer;
	uint64_t heard_ns;
	const char *shown; /* The last step that was announced. */
};

static void enrolment_fini(struct enrolment *e)
{
	visitor_stop(&e->guest);
	visitor_stop(&e->peer);
	config_fini(&e->config);
}

static int fail(struct enrolment *e, const char *cause)
{
	error_set(&e->dir->error, "%s", cause);
	return -EIO;
}

static int resolve(struct enrolment *e)
{
	const struct config_endpoint *endpoint = token_endpoint(e->token);
	struct addrinfo *found;
	const int failure = getaddrinfo(endpoint->host, NULL,
					&(struct addrinfo){.ai_socktype = SOCK_DGRAM}, &found);

	if (failure) {
		error_set(&e->dir->error, "cannot find the inviter %s: %s", endpoint->host,
			  gai_strerror(failure));
		return -EHOSTUNREACH;
	}
	for (const struct addrinfo *at = found; at && e->endpoints.count < VISIT_ENDPOINTS_MAX;
	     at = at->ai_next) {
		union socket_addr address = {0};
		struct endpoint *item = &e->endpoints.items[e->endpoints.count++];

		memcpy(&address, at->ai_addr, MIN(at->ai_addrlen, sizeof(address)));
		*item = endpoint_from_socket(&address);
		item->port = endpoint->port;
	}
	freeaddrinfo(found);
	e->endpoints.tcp_port = e->token->inviter->tcp_port;
	return 0;
}

static int start(struct enrolment *e, struct visitor *visitor)
{
	visitor_stop(visitor);

	const int result = visitor_start(visitor, visitor == &e->guest ? e->token : NULL,
					 &e->identity, &e->endpoints);

	if (result)
		error_set(&e->dir->error, "cannot start a process: %s", strerror(-result));
	return result;
}

/* What is offered is what the files hold, whether they are new or not. */
static int load_files(struct enrolment *e)
{
	struct interface_dir *dir = e->dir;
	struct card *inviter = e->token->inviter;
	const struct config *config = &e->config;
	int result = config_load(&e->config, dir_path(dir, ".conf").text, CONFIG_TUNNEL, NULL,
				 &dir->error);

	e->identity = (struct visit_identity){
		.config = config, .inviter = config_find_peer(config, &inviter->public_key)};
	if (!result && !e->identity.inviter)
		return dir_refuse(dir, "%s no longer has the inviter as a peer", config->path);
	if (!result)
		result = dir_public_key(dir, &e->offer.key, config);
	if (!result && config->rosenpass_secret) {
		e->identity.ours = &e->offer.rosenpass;
		result = config_read_key(config, &e->offer.rosenpass, &config->rosenpass_key,
					 &dir->error);
	}
	if (!result && e->identity.inviter->rosenpass_key.file.text) {
		e->offer.has_rosenpass = true;
		e->identity.theirs = &inviter->rosenpass_key;
		result = config_read_key(config, &inviter->rosenpass_key,
					 &e->identity.inviter->rosenpass_key, &dir->error);
	}
	return result;
}

static void announce(struct enrolment *e, const char *step, uint32_t percent)
{
	if (step != e->shown)
		fprintf(stderr, "%s%s", e->shown ? "\n" : "", step);
	else if (percent && isatty(STDERR_FILENO))
		fprintf(stderr, "\r%s: %u%%", step, MIN(percent, 100));
	e->shown = step;
}

static const char *refusal(enum join_verdict verdict)
{
	static const char *const words[JOIN_VERDICT_COUNT] = {
		[JOIN_EXPIRED] = "the inviter says that the token has expired; ask for a new one",
		[JOIN_GONE] =
			"the token has been used by another host, or revoked; ask for a new one",
		[JOIN_KEY_TAKEN] = "another peer of the inviter has one of this host's keys",
		[JOIN_KEYS_CHANGED] = "the inviter's Rosenpass key has changed since it made the "
				      "token; ask for a new one",
		[JOIN_FAILED] =
			"the inviter could not read or write its files, and its log says why; then "
			"join again",
	};

	return words[verdict];
}

/* Nothing is written before the inviter has answered, and shown the key that the token names. */
static int offer(struct enrolment *e)
{
	struct token *token = e->token;
	const struct key_id id = key_id_of(&token->inviter->rosenpass_key);
	int result = 0;

	if (token_has_rosenpass(token) && memcmp(&id, &token->rosenpass_id, sizeof(id)) != 0)
		return fail(e, refusal(JOIN_KEYS_CHANGED));
	if (!e->has_files) {
		announce(e, "Making keys", 0);
		result = guest_file_write(e->dir, token);
		e->has_files = !result;
		if (!result)
			result = load_files(e);
	}
	e->has_offered = true;
	e->heard_ns = instant_now().ns;
	return result || visitor_offer(&e->guest, &e->offer) ? result
							     : fail(e, "the call ended early");
}

static bool is_told_to_wait(const struct visit_news *news)
{
	return news->verdict == JOIN_BUSY || news->stage == GUEST_OFFERING;
}

static int hear_guest(struct enrolment *e)
{
	static const char *const steps[] = {[GUEST_FETCHING] = "Fetching its key",
					    [GUEST_SENDING] = "Sending our key",
					    [GUEST_OFFERING] = "Waiting for it to take our keys",
					    [GUEST_JUDGED] = "Trying our keys"};
	const struct visit_news *news = &e->guest.news, before = *news;

	if (!visitor_read_news(&e->guest) ||
	    (news->stage == GUEST_RESTING && before.stage != GUEST_RESTING &&
	     !visitor_read_key(&e->guest, &e->token->inviter->rosenpass_key)))
		return fail(e, "the call ended early");
	if (!news->answers)
		return 0;
	/* A handshake is no progress, but being told to wait is. */
	if (!before.answers || news->stage != before.stage || news->percent != before.percent ||
	    is_told_to_wait(news))
		e->heard_ns = instant_now().ns;
	if (news->stage == GUEST_RESTING)
		return e->has_offered ? 0 : offer(e);
	if (news->stage == GUEST_JUDGED && news->verdict != JOIN_DONE)
		return fail(e, refusal(news->verdict));
	announce(e, steps[news->stage], news->percent);
	if (news->stage != GUEST_JUDGED)
		return 0;
	visitor_stop(&e->guest);
	return e->has_offered ? start(e, &e->peer) : fail(e, "the inviter answers out of turn");
}

static int give_up(struct enrolment *e)
{
	CLEANUP(buffer_fini) struct buffer where = {0};

	value_put_endpoint(&where, token_endpoint(e->token));
	if (!e->guest.pid)
		return fail(e, "the inviter has taken our keys, but does not answer to them; see "
			       "its log, and join again");
	if (instant_now().ns < e->heard_ns + SILENCE_LIMIT_NS)
		error_set(&e->dir->error,
			  "%s is still busy after ten minutes: another host is using the token, or "
			  "an editor has its file",
			  where.data);
	else if (e->guest.news.answers)
		error_set(&e->dir->error,
			  "%s has stopped answering: the token has just been revoked or used by "
			  "another host, or it is down, or the path loses datagrams of 1,200 bytes",
			  where.data);
	else
		error_set(&e->dir->error,
			  "no answer from %s: the token is used or revoked, or wgd is not running "
			  "there, or %s",
			  where.data,
			  e->endpoints.tcp_port ? "neither UDP nor TCP reaches it"
						: "UDP does not reach it");
	return -ETIMEDOUT;
}

static int take_turn(struct enrolment *e, uint64_t end_ns)
{
	struct pollfd watched[] = {{e->guest.pid ? e->guest.fd : -1, POLLIN, 0},
				   {e->peer.pid ? e->peer.fd : -1, POLLIN, 0}};

	poll(watched, ARRAY_LEN(watched), POLL_MS);
	if (watched[1].revents)
		return visitor_read_news(&e->peer) ? 0 : fail(e, "the call ended early");

	const int result = watched[0].revents ? hear_guest(e) : 0;
	const uint64_t now_ns = instant_now().ns;

	if (result)
		return result;
	if (now_ns > MIN(end_ns, e->heard_ns + SILENCE_LIMIT_NS))
		return give_up(e);
	return e->has_files && !e->peer.pid && now_ns > e->heard_ns + DOUBT_NS ? start(e, &e->peer)
									       : 0;
}

static int take_turns(struct enrolment *e)
{
	struct interface_dir *dir = e->dir;
	int result = 0;

	announce(e, "Calling the inviter", 0);
	e->heard_ns = instant_now().ns;
	for (const uint64_t end_ns = e->heard_ns + TOTAL_LIMIT_NS;
	     !result && !e->peer.news.is_admitted;)
		result = take_turn(e, end_ns);
	fputc('\n', stderr);
	if (result && e->has_files)
		log_info("%s stays, and the same token goes on with its keys; before a new token, "
			 "run: rm -r %s.*",
			 dir_path(dir, ".conf").text, dir_path(dir, "").text);
	return result;
}

int enrol(struct interface_dir *dir, struct dh_public *key, struct token *token, bool has_files)
{
	struct enrolment *e = calloc(1, sizeof(*e));

	e->dir = dir;
	e->token = token;
	e->has_files = has_files;

	int result = resolve(e);

	/* The guest's process is made before our secret keys are read or made, so it never has
	 * them. */
	if (!result)
		result = start(e, &e->guest);
	if (!result && has_files)
		result = load_files(e);
	if (!result)
		result = take_turns(e);
	*key = e->offer.key;
	dir->has_changed |= e->has_offered;
	enrolment_fini(e);
	free(e);
	return result;
}
