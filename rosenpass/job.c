/* What the worker gets next: our own key to hash, then our own exchanges, then the keys of peers
 * that we could not yet recognise, and only then InitHellos, in the inbox's order. */
#include "rosenpass/scrub.h"
#include "rosenpass/state.h"

#include <assert.h>

static void run_hashing(struct rp_job *job, struct rng *rng)
{
	(void)rng;
	rp_key_hash(&job->hashing.digests, job->key, job->hashing.wanted, job->hashing.suites);
}

static const struct rp_task *finish_hashing(struct rp_server *server, struct rp_job *job,
					    const struct instant *now)
{
	(void)now;
	job->key->digests = job->hashing.digests;
	if (server->job_peer)
		rp_peer_name(server->job_peer);
	return NULL;
}

static void prepare_hashing(struct rp_server *server, unsigned wanted)
{
	static const struct rp_task hashing = {run_hashing, finish_hashing};

	server->job.task = &hashing;
	server->job.hashing.suites = server->suites;
	server->job.hashing.wanted = wanted;
}

void rp_job_assign(struct rp_server *server, struct rp_peer *peer)
{
	server->job_peer = peer;
	server->job.key = rp_key_ref(peer->key);
	server->job.profile = peer->profile;
	server->job.psk = peer->psk;
}

struct rp_parties rp_job_parties(const struct rp_job *job)
{
	return (struct rp_parties){rp_profile_form(job->profile), job->us, job->key, &job->psk};
}

static void prepare(struct rp_server *server, const struct instant *now)
{
	struct rp_peer *initiating = TAILQ_FIRST(&server->initiating);
	struct rp_peer *unhashed = TAILQ_FIRST(&server->unhashed);

	if (!rp_server_is_ready(server)) {
		server->job.key = rp_key_ref(server->identity->public);
		prepare_hashing(server, rp_digests_of_ours());
	} else if (initiating) {
		rp_peer_enqueue(initiating, NULL);
		rp_job_assign(server, initiating);
		rp_initiator_prepare_job(initiating, &server->job);
	} else if (unhashed) {
		rp_job_assign(server, unhashed);
		prepare_hashing(server, rp_digests_of_peer(unhashed->profile));
	} else {
		rp_responder_prepare_job(server, &server->job, now);
	}
	if (server->job.task)
		server->job.us = rp_identity_ref(server->identity);
}

struct rp_job *rp_job_take(struct rp_server *server, const struct instant *now)
{
	if (server->job_out || !server->identity)
		return NULL;
	if (!server->job.task)
		prepare(server, now);
	if (!server->job.task)
		return NULL;
	server->job_out = true;
	server->job_taken_ns = now->ns;
	return &server->job;
}

void rp_job_run(struct rp_job *job, struct rng *rng)
{
	job->task->run(job, rng);
	secret_wipe_stack(RP_SCRUB_KEM_LEN);
}

static void release(struct rp_server *server)
{
	rp_identity_unref(server->job.us);
	rp_key_unref(server->job.key);
	secret_wipe(&server->job, sizeof(server->job));
	server->job_peer = NULL;
	server->job_void = false;
}

void rp_job_void(struct rp_server *server)
{
	server->job_peer = NULL;
	server->job_void = true;
	if (!server->job_out)
		release(server);
}

void rp_job_finish(struct rp_server *server, struct rp_job *job, const struct instant *now)
{
	assert(server->job_out && job == &server->job);
	job->task = server->job_void ? NULL : job->task->finish(server, job, now);
	server->job_out = false;
	if (!job->task)
		release(server);
	secret_wipe_stack(RP_SCRUB_SYMMETRIC_LEN);
}
