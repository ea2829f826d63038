#include "rosenpass/state.h"

bool rp_server_is_ready(const struct rp_server *server)
{
	return server->identity && rp_key_has(server->identity->public, rp_digests_of_ours());
}

void rp_server_send(struct rp_server *server, struct path *to, struct rp_frame *frame)
{
	if (endpoint_is_set(&to->remote))
		wire_send_one(server->wire, to,
			      (struct packet){.data = frame->bytes, .len = frame->len});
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

void rp_job_release(struct rp_server *server)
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
		rp_job_release(server);
}
