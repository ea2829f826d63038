#include "daemon/monitor/mode/apply_file.h"

#include "base/file.h"
#include "base/log.h"
#include "config/file/flaws.h"
#include "config/file/index.h"
#include "crypto/encoding.h"

#include <string.h>

/* An engine that hangs is replaced well within these. */
#define ENGINE_LIMIT_S 60
#define TRIES_MAX 3

/* Whatever the clock may say, it is later than the second before 1970. */
static void keep_past(const struct monitor *m, int64_t *deadline)
{
	if (clock_file_has_passed(&m->clock, *deadline))
		*deadline = -1;
}

/* With the addresses that names have now. */
static int make_request(const struct monitor *m, const struct config *config, struct request *out)
{
	const int failure = config_to_request(out, config);

	for (size_t i = 0; !failure && i < out->peer_count; i++) {
		out->peers[i].endpoint =
			names_endpoint(&m->resolver.names, &config->peers[i], NAME_WIREGUARD);
		out->peers[i].other_endpoint = names_other(&m->resolver.names, &config->peers[i]);
		out->peers[i].tcp_endpoint =
			names_endpoint(&m->resolver.names, &config->peers[i], NAME_TCP);
		out->peers[i].rosenpass_endpoint =
			names_endpoint(&m->resolver.names, &config->peers[i], NAME_ROSENPASS);
		if (!out->peers[i].settings)
			continue;
		keep_past(m, &out->peers[i].settings->access.expires);
		keep_past(m, &out->peers[i].settings->access.invited_until);
	}
	return failure;
}

int apply_settings(const struct monitor *m, struct request *out)
{
	const int failure = make_request(m, &m->file.config, out);
	size_t kept = 0;

	out->has_private_key = out->has_listen_port = out->has_fwmark = false;
	for (size_t i = 0; i < out->peer_count; i++) {
		struct request_peer *block = &out->peers[i];
		const struct request_peer settings = {
			.public_key = block->public_key,
			.update_only = true,
			.rosenpass_endpoint = block->rosenpass_endpoint,
			.tcp_endpoint = block->tcp_endpoint,
			.settings = block->settings,
		};

		block->settings = NULL;
		request_peer_fini(block);
		if (settings.settings)
			out->peers[kept++] = settings;
	}
	out->peer_count = kept;
	return failure;
}

bool apply_begin(struct monitor *m, struct error *error)
{
	CLEANUP(names_fini) struct names names = {0};

	error_set(error, "out of memory");
	if (!names_from_config(&names, &m->file.config))
		return false;
	config_warn(&m->file.config);
	resolver_follow(&m->resolver, &names);
	key_outs_inherit(&m->file.outs, &(struct key_outs){0}, &m->sidecar);
	return true;
}

struct attempt {
	struct monitor *m;
	struct config_file *file;
	struct baseline baseline;
	struct names names;
	bool is_done;
	int result;
	struct error *error;
};

static void attempt_fini(struct attempt *attempt)
{
	baseline_fini(&attempt->baseline);
	names_fini(&attempt->names);
}

static void on_done(const struct change *change, int result, const struct error *why)
{
	struct attempt *attempt = change->context;
	struct monitor *m = attempt->m;
	struct config_file old = m->file;

	attempt->is_done = true;
	attempt->result = result;
	*attempt->error = *why;
	if (!result && attempt->file != &m->file) {
		m->file = *attempt->file;
		*attempt->file = old;
		key_outs_inherit(&m->file.outs, &attempt->file->outs, &m->sidecar);
		resolver_follow(&m->resolver, &attempt->names);
	}
	secret_wipe(&old, sizeof(old));
	if (result)
		return;
	baseline_fini(&m->running.baseline);
	m->running.baseline = attempt->baseline;
	attempt->baseline = (struct baseline){0};
	m->running.saves = m->file.config.save_config;
	m->news.config_id = m->file.digest;
}

static int try_to_apply(struct monitor *m, struct config_file *file, enum reload_scope scope,
			uint32_t mark, struct error *error)
{
	CLEANUP(attempt_fini) struct attempt attempt = {.m = m, .file = file, .error = error};
	struct change change = {.kind = CHANGE_FROM_FILE,
				.keys = &file->keys,
				.on_done = on_done,
				.context = &attempt};
	const struct reload reload = {scope, &m->running.model, &m->running.baseline,
				      &attempt.baseline};

	if (!names_from_config(&attempt.names, &file->config) ||
	    baseline_init(&attempt.baseline, &file->config) < 0 ||
	    make_request(m, &file->config, &change.request) < 0 ||
	    reload_plan(&change.request, &reload) < 0) {
		request_fini(&change.request);
		error_set(error, "out of memory");
		return -ENOMEM;
	}
	running_spare_hooks_peers(&m->running, &change.request);
	change.request.has_fwmark = true;
	change.request.fwmark = mark;
	changes_submit(&m->changes, &change);
	if (!main_loop_wait(&m->loop, &attempt.is_done, ENGINE_LIMIT_S))
		supervisor_restart(&m->supervisor, "it does not finish a request");
	return attempt.result;
}

int apply_file(struct monitor *m, struct config_file *file, enum reload_scope scope, uint32_t mark,
	       struct error *error)
{
	int result = -EPIPE;

	error_set(error, "the engine is not running");
	for (int tries = 0;
	     result == -EPIPE && tries < TRIES_MAX && (!tries || !m->loop.stop_wanted); tries++)
		if (changes_sync(&m->changes, (double)ENGINE_LIMIT_S / TRIES_MAX))
			result = try_to_apply(m, file, scope, mark, error);
	return result;
}

/* Spelt as at the start, since files that keys go to are told apart by their paths. */
static const char *path_of(const struct monitor *m)
{
	return m->file.config.path;
}

static int blame_file(int failure)
{
	return failure && failure != -ENOMEM && failure != -EMFILE && failure != -ENFILE ? -EINVAL
											 : failure;
}

static void plan_removals_despite_fault(struct monitor *m, struct request *request)
{
	CLEANUP(buffer_fini) struct buffer text = {0};
	struct error unread;

	if (m->mode != CONFIG_KEYS_ONLY &&
	    file_read(&text, NULL, path_of(m), CONFIG_FILE_MAX, &unread) == 0 &&
	    reload_plan_removals_by_text(request, &m->running.baseline,
					 (struct span){buffer_text(&text), text.len}) == 0)
		for (size_t i = 0; i < request->peer_count; i++)
			log_warning(
				"peer %s is removed: the file has a fault, but no longer names it",
				key_to_base64(request->peers[i].public_key.bytes).text);
}

/* With keys only, a peer may be known by its key file, which parsing does not open. */
int apply_removals(struct monitor *m, struct config *out, struct error *error)
{
	struct change change = {.kind = CHANGE_DECIDED};
	int failure = config_read(out, path_of(m), m->mode, error);

	for (size_t i = 0; !failure && i < out->peer_count; i++)
		if (!out->peers[i].has_public_key)
			return 0;
	if (failure)
		plan_removals_despite_fault(m, &change.request);
	else if (reload_plan_removals(&change.request, &m->running.baseline, out) < 0)
		failure = value_fail(error, path_of(m), 0, -ENOMEM, "");
	if (change.request.peer_count) {
		changes_submit(&m->changes, &change);
		state_file_write(&m->state);
	}
	request_fini(&change.request);
	return blame_file(failure);
}

static bool has_new_limits(const struct config_peer *now, const struct config_peer *before)
{
	const struct config_prefixes *a = &now->destinations, *b = &before->destinations;

	return (now->is_disabled && !before->is_disabled) ||
	       (now->expires && now->expires != before->expires) ||
	       (now->is_restricted && (!before->is_restricted ||
				       !ip_prefixes_equal(a->items, a->count, b->items, b->count)));
}

void apply_cut_off(struct monitor *m)
{
	CLEANUP(config_fini) struct config now = {0};
	CLEANUP(config_index_fini) struct config_index before = {0};
	struct change change = {.kind = CHANGE_DECIDED};
	struct error unread;

	if (m->mode != CONFIG_TUNNEL || config_read(&now, path_of(m), m->mode, &unread) ||
	    config_index_init(&before, &m->file.config))
		return;
	for (struct config_peer *peer = now.peers; peer < now.peers + now.peer_count; peer++) {
		const struct config_peer *running = config_index_find(&before, &peer->public_key);

		if (!running || !has_new_limits(peer, running))
			continue;
		log_warning("peer %s is cut off until a reload can give it its new limits",
			    key_to_base64(peer->public_key.bytes).text);
		peer->public_key = (struct dh_public){0};
	}
	if (reload_plan_removals(&change.request, &m->running.baseline, &now) == 0 &&
	    change.request.peer_count)
		changes_submit(&m->changes, &change);
	request_fini(&change.request);
}

int apply_load(struct monitor *m, struct config_file *out, struct error *error)
{
	return blame_file(
		config_file_load(out, path_of(m), m->mode, &m->file.config, &m->keys, error));
}
