/* What the worker gets next: our own key to hash, then our own exchanges, then the keys of peers
 * that we could not yet recognise, and only then InitHellos, in the inbox's order. */
#include "rosenpass/initiator.h"
#include "rosenpass/peer.h"
#include "rosenpass/responder.h"
#include "rosenpass/scrub.h"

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

void rp_job_finish(struct rp_server *server, struct rp_job *job, const struct instant *now)
{
	assert(server->job_out && job == &server->job);
	job->task = server->job_void ? NULL : job->task->finish(server, job, now);
	server->job_out = false;
	if (!job->task)
		rp_job_release(server);
	secret_wipe_stack(RP_SCRUB_SYMMETRIC_LEN);
}
