#include "daemon/monitor/mode/apply_file.h"

#include "config/request/model.h"
#include "daemon/monitor/mode/monitor.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

int follow_settings(struct request *out, const struct loaded *file)
{
	int error = loaded_to_request(out, file);
	size_t kept = 0;

	if (error)
		return error;
	out->has_private_key = out->has_listen_port = out->has_fwmark = false;
	for (size_t i = 0; i < out->peer_count; i++) {
		struct request_peer *block = &out->peers[i];
		const struct request_peer settings = {
			.public_key = block->public_key,
			.update_only = true,
			.rosenpass_endpoint = block->rosenpass_endpoint,
			.settings = block->settings,
		};

		block->settings = NULL;
		request_peer_fini(block);
		if (settings.settings)
			out->peers[kept++] = settings;
	}
	out->peer_count = kept;
	return 0;
}

/* The model has WireGuard's part alone. The rest always comes from the file. */
static void strip_settings(struct request *request)
{
	secret_free(request->rosenpass_secret, sizeof(*request->rosenpass_secret));
	request->rosenpass_secret = NULL;
	request->replace_settings = request->has_rosenpass_port = false;
	for (size_t i = 0; i < request->peer_count; i++) {
		struct request_peer *block = &request->peers[i];

		request_peer_fini(&(struct request_peer){.settings = block->settings});
		block->settings = NULL;
		block->rosenpass_endpoint = (struct endpoint){0};
	}
}

struct place {
	struct dh_public key;
	size_t index;
};

/* The key is a place's first member, so either argument may be a key or a place. */
static int compare_keys(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct dh_public));
}

/* An endpoint that has not changed is left out, so that a peer which has roamed stays reachable. */
static int compare_with_running(struct request *request, const struct request *running, bool prune)
{
	const size_t count = request->peer_count;
	struct place *places = calloc(count + 1, sizeof(*places));
	int error = places ? 0 : -ENOMEM;

	for (size_t i = 0; !error && i < count; i++)
		places[i] = (struct place){request->peers[i].public_key, i};
	if (!error)
		qsort(places, count, sizeof(*places), compare_keys);
	for (size_t i = 0; !error && i < running->peer_count; i++) {
		const struct request_peer *peer = &running->peers[i];
		const struct place *place =
			bsearch(&peer->public_key, places, count, sizeof(*places), compare_keys);
		struct request_peer *block;

		if (place) {
			block = &request->peers[place->index];
			if (endpoint_equal(&block->endpoint, &peer->endpoint))
				block->endpoint = (struct endpoint){0};
		} else if (prune) {
			block = request_add_peer(request, &peer->public_key);
			if (block)
				block->remove = true;
			error = block ? 0 : -ENOMEM;
		}
	}
	free(places);
	return error;
}

struct commit {
	struct request request;
	struct loaded *file;
};

static void on_commit(struct host *host, void *context)
{
	struct commit *commit = context;
	struct loaded old = host->file;

	if (commit->file != &host->file) {
		/* Once more, for the look-ups that ended while we waited. */
		names_inherit(&commit->file->names, &host->file.names);
		host->file = *commit->file;
		*commit->file = old;
		key_outs_inherit(&host->file.outs, &commit->file->outs);
	}
	secret_wipe(&old, sizeof(old));
	host->state.file_digest = host->file.digest;
	strip_settings(&commit->request);
	host_record(host, &commit->request);
	resolver_update(host);
}

static void explain(struct error *error, const struct host *host, int failure)
{
	if (failure == -EADDRINUSE)
		*error = host->sockets.failure;
	else if (failure == -EPIPE)
		error_set(error, "the engine is not running");
	else
		error_set(error, "cannot apply the file: %s", strerror(-failure));
}

int follow_file(struct host *host, struct loaded *file, uint32_t mark, bool prune,
		struct error *error)
{
	const bool is_other = file != &host->file;
	struct commit commit = {.file = file};
	int failure = supervisor_sync(host) ? request_compact(&host->state.model) : -EPIPE;

	if (is_other)
		names_inherit(&file->names, &host->file.names);
	if (!failure)
		failure = loaded_to_request(&commit.request, file);
	if (!failure)
		failure = compare_with_running(&commit.request, &host->state.model, prune);
	commit.request.has_fwmark = true;
	commit.request.fwmark = mark;
	/* Each engine starts with the settings of the present file. */
	if (!is_other)
		strip_settings(&commit.request);
	if (!failure)
		failure = supervisor_ask(host, &commit.request, is_other ? file : NULL, on_commit,
					 &commit);
	if (failure)
		explain(error, host, failure);
	request_fini(&commit.request);
	return failure;
}

int follow_read_again(struct host *host, struct loaded *out, struct error *error)
{
	/* Spelt as at the start, since files that keys go to are told apart by their paths. */
	int failure = loaded_read(out, host->file.config.path, host->mode, &host->file, error);

	return failure && failure != -ENOMEM ? -EINVAL : failure;
}
