#include "rosenpass/responder.h"

#include "rosenpass/peer.h"

#include <string.h>

/* Of all sources together. A CookieReply costs the loop a few microseconds and a send. */
#define COOKIE_REPLY_GAP_NS (500 * NS_PER_US)
#define COOKIE_REPLY_BURST 256

static enum rp_verdict ask_for_cookie(struct rp_server *server, const struct rp_greeting *greeting,
				      const struct instant *now)
{
	if (!rate_take(&server->cookie_replies, COOKIE_REPLY_GAP_NS, COOKIE_REPLY_BURST, now))
		return RP_DROP_RATE_LIMITED;

	struct path to = greeting->from;
	const struct rp_cookie_value value = rp_cookie_issue(
		&server->cookies, &server->suites[RP_SHAKE256], &to.remote, server->rng, now);
	struct rp_cookie_reply reply;
	struct rp_frame frame;

	memcpy(reply.sid, greeting->hello.sidi, RP_SID_LEN);
	rp_cookie_reply_seal(&reply, &value, server->identity->public, greeting->mac, server->rng);
	rp_frame_write_cookie_reply(&frame, &reply, rp_profile_form(greeting->profile));
	rp_server_send(server, &to, &frame);
	return RP_DROP_NEEDS_COOKIE;
}

/* Rosenpass 0.2 knows no cookies, and later programs speak its profile too. So such a caller waits
 * if there is room, and is told of a cookie only if there is none. */
static enum rp_verdict admit_under_load(struct rp_server *server, struct rp_greeting *greeting,
					const struct rp_message *message, const struct instant *now)
{
	if (rp_cookie_verify(&server->cookies, &server->suites[RP_SHAKE256], &greeting->from.remote,
			     message, now))
		greeting->class = RP_CLASS_COOKIE;
	else if (rp_profile_has_cookies(greeting->profile))
		return ask_for_cookie(server, greeting, now);

	const enum rp_verdict verdict = rp_inbox_put(&server->inbox, greeting, NULL, now);

	if (verdict == RP_DROP_QUEUE_FULL && greeting->class == RP_CLASS_STRANGER)
		ask_for_cookie(server, greeting, now);
	return verdict;
}

/* Returns RP_OK if it has sent @answer again. */
static enum rp_verdict repeat_answer(struct rp_server *server, struct rp_answer *answer, bool known,
				     struct path to, const struct instant *now)
{
	/* A known endpoint has a limit of its own, which replays from elsewhere cannot use up. */
	if (!known && !rate_take(&answer->repeats, RP_SOURCE_GAP_NS, RP_SOURCE_BURST, now))
		return RP_DROP_RATE_LIMITED;
	if (!known && !rp_inbox_admit_source(&server->inbox, &to.remote, now))
		return RP_DROP_RATE_LIMITED;
	rp_server_send(server, &to, &answer->frame);
	return RP_OK;
}

enum rp_verdict rp_on_init_hello(struct rp_server *server, const struct rp_message *message,
				 enum rp_hash hash, const struct path *from,
				 const struct instant *now)
{
	struct rp_known *known = rp_inbox_claim(&server->inbox, &from->remote, now);
	struct rp_answer *answer = rp_answers_find(&server->answers, rp_message_mac(message), now);

	if (answer)
		return repeat_answer(server, answer, known, *from, now);

	struct rp_greeting greeting = {
		.profile = rp_profile_of(hash, message->form),
		.from = *from,
		.class = known ? RP_CLASS_KNOWN : RP_CLASS_STRANGER,
	};

	rp_message_read(&greeting.hello, sizeof(greeting.hello), message);
	memcpy(greeting.mac, rp_message_mac(message), RP_MAC_LEN);
	if (!known && rp_inbox_is_loaded(&server->inbox, now))
		return admit_under_load(server, &greeting, message, now);
	return rp_inbox_put(&server->inbox, &greeting, known, now);
}

static void charge(struct rp_server *server, struct rp_job *job, const struct instant *now)
{
	rp_inbox_charge(&server->inbox, &job->responder.bill, now->ns - server->job_taken_ns, now);
}

static const struct rp_task *refuse(struct rp_server *server, enum rp_verdict verdict)
{
	server->drops[verdict]++;
	return NULL;
}

static void note(struct rp_peer *peer, uint64_t *evidence_ns, const struct instant *now)
{
	*evidence_ns = now->ns;
	rp_peer_tell(peer, RP_EVENT_EVIDENCE, now);
}

static void run_answering(struct rp_job *job, struct rng *rng)
{
	const struct rp_parties parties = rp_job_parties(job);
	const struct rp_init_hello *hello = &job->responder.greeting.hello;
	struct rp_resp_hello *resp = &job->responder.resp;

	job->authentic = rp_init_hello_verify(&job->chain, hello, &parties);
	if (!job->authentic)
		return;
	rng_fill(rng, resp->sidr, RP_SID_LEN); /* RHR1 */
	memcpy(resp->sidi, hello->sidi, RP_SID_LEN);
	rp_resp_hello_begin(&job->chain, resp, hello, &parties, rng);
}

static const struct rp_task *finish_answering(struct rp_server *server, struct rp_job *job,
					      const struct instant *now)
{
	struct rp_peer *peer = server->job_peer;
	struct rp_greeting *greeting = &job->responder.greeting;
	struct rp_resp_hello *resp = &job->responder.resp;

	charge(server, job, now);
	if (!job->authentic) {
		note(peer, &peer->report.psk_differs_ns, now);
		return refuse(server, RP_DROP_BAD_AUTH);
	}

	const struct sym_key ad =
		rp_biscuit_ad(job->us->public, job->chain.suite->hash, resp->sidi, resp->sidr);
	WIPED(rp_biscuit) biscuit = {.pidi = job->responder.pidi, .ck = job->chain.ck};
	struct rp_answer *answer = rp_answers_add(&server->answers, peer, greeting->mac, now);

	rp_biscuit_seal(&server->biscuits, resp->biscuit, &biscuit, &ad, server->rng, now);
	rp_resp_hello_finish(&job->chain, resp);
	answer->biscuit_number = biscuit.number;
	answer->bill = job->responder.bill;
	rp_peer_frame(peer, &answer->frame, RP_RESP_HELLO, resp);
	rp_server_send(server, &greeting->from, &answer->frame);
	note(peer, &peer->report.hello_answered_ns, now);
	return NULL;
}

static void run_identifying(struct rp_job *job, struct rng *rng)
{
	const struct rp_parties parties = rp_job_parties(job);

	(void)rng;
	job->authentic = rp_init_hello_identify(&job->chain, &job->responder.pidi,
						&job->responder.greeting.hello, &parties);
}

static const struct rp_task *finish_identifying(struct rp_server *server, struct rp_job *job,
						const struct instant *now)
{
	static const struct rp_task answering = {run_answering, finish_answering};

	charge(server, job, now);
	if (!job->authentic)
		return refuse(server, RP_DROP_BAD_AUTH);

	struct rp_peer *peer = rp_peer_find(server, job->chain.suite->hash, &job->responder.pidi);

	if (!peer)
		return refuse(server, RP_DROP_UNKNOWN_PEER);
	if (peer->profile != job->profile) {
		peer->report.profile_seen = job->profile;
		note(peer, &peer->report.profile_differs_ns, now);
		return refuse(server, RP_DROP_WRONG_PROFILE);
	}
	rp_job_assign(server, peer);
	return &answering;
}

void rp_responder_prepare_job(struct rp_server *server, struct rp_job *job,
			      const struct instant *now)
{
	static const struct rp_task identifying = {run_identifying, finish_identifying};
	struct rp_greeting *greeting = &job->responder.greeting;

	while (rp_inbox_take(&server->inbox, greeting, now)) {
		/* A copy that was queued before its twin had been answered. */
		struct rp_answer *answer = rp_answers_find(&server->answers, greeting->mac, now);

		if (answer) {
			rp_server_send(server, &greeting->from, &answer->frame);
			continue;
		}
		job->task = &identifying;
		job->profile = greeting->profile;
		job->chain.suite = &server->suites[rp_profile_hash(greeting->profile)];
		job->responder.bill =
			(struct rp_bill){.from = greeting->from.remote, .class = greeting->class};
		return;
	}
}

static void acknowledge(struct rp_peer *peer, struct path to)
{
	struct rp_frame frame;

	rp_peer_frame(peer, &frame, RP_EMPTY_DATA, &peer->ack);
	rp_server_send(peer->server, &to, &frame);
}

/* ICR7. */
static void go_live(struct rp_peer *peer, const struct rp_chain *chain,
		    const struct rp_init_conf *conf, const struct path *from,
		    const struct instant *now)
{
	struct rp_server *server = peer->server;
	const struct rp_answer *answer =
		rp_answers_with_biscuit(&server->answers, peer->biscuits.number);
	enum rp_role role = peer->exchange.step == RP_STEP_AWAIT_ACK ? RP_CROSSED : RP_RESPONDER;
	WIPED(sym_key) txkr;

	if (answer)
		rp_inbox_refund(&server->inbox, &answer->bill);
	rp_peer_cancel(peer);
	rp_chain_extract(chain, &txkr, &chain->suite->responder_encryption);
	memcpy(peer->ack.sid, conf->sidi, RP_SID_LEN);
	rp_empty_data_seal(&peer->ack, &txkr);
	peer->ack_expires_ns = now->ns + RP_REJECT_AFTER_NS;
	acknowledge(peer, *from);
	rp_peer_go_live(peer, chain, role, from, now);
}

enum rp_verdict rp_on_init_conf(struct rp_server *server, const struct rp_message *message,
				enum rp_hash hash, const struct path *from,
				const struct instant *now)
{
	struct rp_init_conf conf;
	WIPED(rp_biscuit) biscuit = {0};

	rp_message_read(&conf, sizeof(conf), message);
	const struct sym_key ad =
		rp_biscuit_ad(server->identity->public, hash, conf.sidi, conf.sidr);

	if (!rp_biscuit_open(&server->biscuits, &biscuit, conf.biscuit, &ad, now))
		return RP_DROP_BAD_BISCUIT;

	/* The profile was checked before the biscuit was made, and a change of it voids that. */
	struct rp_peer *peer = rp_peer_find(server, hash, &biscuit.pidi);
	WIPED(rp_chain) chain = {.suite = &server->suites[hash], .ck = biscuit.ck};

	if (!peer)
		return RP_DROP_UNKNOWN_PEER;
	if (!rp_init_conf_consume(&chain, &conf))
		return RP_DROP_BAD_AUTH;

	enum rp_biscuit_age age = rp_biscuit_spend(&peer->biscuits, biscuit.number);

	if (age == RP_BISCUIT_FRESH)
		go_live(peer, &chain, &conf, from, now);
	else if (age == RP_BISCUIT_REPEATED && now->ns < peer->ack_expires_ns)
		acknowledge(peer, *from);
	else
		return RP_DROP_OLD_BISCUIT;
	return RP_OK;
}
