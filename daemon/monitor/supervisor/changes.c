#include "daemon/monitor/supervisor/changes.h"

#include "daemon/ipc/pack.h"

#include <stdlib.h>
#include <string.h>

/* In prefixes. Past this, clients are turned away until the engine has caught up. */
#define QUEUED_WEIGHT_MAX (1U << 22)
#define BLOCK_WEIGHT 8

void changes_init(struct changes *changes)
{
	STAILQ_INIT(&changes->queue);
	changes->idle = true;
}

static size_t weight_of(const struct request *request)
{
	size_t weight = BLOCK_WEIGHT * (2 + request->peer_count);

	for (size_t i = 0; i < request->peer_count; i++)
		weight += request->peers[i].prefix_count;
	return weight;
}

static void conclude(struct change *change, int error, const struct error *why)
{
	struct error plain;

	error_set(&plain, "%s", error == -EPIPE ? "the engine is not running" : strerror(-error));
	if (change->on_done)
		change->on_done(change, error, why ? why : &plain);
	request_fini(&change->request);
}

/* A decided change goes into the model once more, so that it ends up in the engine's order. If the
 * model cannot follow, a new engine undoes the change. */
static void finish_first(struct changes *changes, int error, const struct error *why)
{
	struct change *change = STAILQ_FIRST(&changes->queue);
	struct running *running = changes->running;
	const bool counts =
		change->kind == CHANGE_DECIDED || (!error && change->kind != CHANGE_RESTORES);
	const bool is_recorded = !counts || model_apply(&running->model, &change->request) == 0;
	const bool is_taken_back = running->pending && (error || !is_recorded);

	STAILQ_REMOVE_HEAD(&changes->queue, link);
	changes->queued_weight -= weight_of(&change->request);
	changes->is_open = false;
	sockets_settle(changes->sockets, !error && is_recorded);
	running->model.listen_port = changes->sockets->ports[PORT_MAIN].number;
	running->model.fwmark = changes->sockets->mark;
	running->pending = NULL;
	if (is_taken_back || (counts && running->state->has_warned))
		state_file_write(running->state);
	else if (counts)
		state_file_write_soon(running->state);
	conclude(change, is_recorded ? error : -ENOMEM, why);

	const bool engine_differs = !is_recorded || (change->kind == CHANGE_DECIDED && error);

	free(change);
	if (engine_differs && changes->supervisor->channel.open)
		supervisor_restart(changes->supervisor, "it could not follow a change");
}

/* Returns 0 or -errno. The protocol has one error for a port and for a mark. */
static int send_change(struct changes *changes, struct change *change, struct error *why)
{
	struct message *messages[3];
	size_t count = 0;
	int failure = 0;

	if (sockets_propose(changes->sockets, &change->request, why) < 0)
		return -EADDRINUSE;
	if (changes->sockets->proposed || change->kind == CHANGE_RESTORES)
		messages[count++] = sockets_grant(changes->sockets);
	if (change->keys && change->keys->len)
		messages[count++] = key_store_offer(changes->keys, change->keys);
	messages[count++] = request_pack(&change->request);
	for (size_t i = 0; i < count && !failure; i++) {
		failure = messages[i] ? 0 : errno == EMFILE ? -EMFILE : -ENOMEM;
		error_set(why, "%s", strerror(-failure));
	}
	if (!failure && change->kind == CHANGE_FROM_CLIENT)
		failure = running_record(changes->running, &change->request, why);
	for (size_t i = 0; i < count; i++) {
		if (failure)
			message_free(messages[i]);
		else
			channel_post(&changes->supervisor->channel, messages[i]);
	}
	return failure;
}

static void advance(struct changes *changes)
{
	struct error why;

	if (changes->is_advancing)
		return;
	changes->is_advancing = true;
	while (!STAILQ_EMPTY(&changes->queue) &&
	       !(changes->is_open && changes->supervisor->channel.open)) {
		const bool has_engine = changes->supervisor->channel.open;
		const int failure =
			has_engine ? send_change(changes, STAILQ_FIRST(&changes->queue), &why)
				   : -EPIPE;

		changes->is_open = !failure;
		if (failure)
			finish_first(changes, failure, has_engine ? &why : NULL);
	}
	changes->is_advancing = false;
	changes->idle = STAILQ_EMPTY(&changes->queue);
}

void changes_submit(struct changes *changes, struct change *change)
{
	const bool is_turned_away =
		change->kind == CHANGE_FROM_CLIENT && changes->queued_weight > QUEUED_WEIGHT_MAX;
	struct change *queued = is_turned_away ? NULL : malloc(sizeof(*queued));
	const bool is_decided = change->kind == CHANGE_DECIDED &&
				model_apply(&changes->running->model, &change->request) == 0;

	if (!queued) {
		conclude(change, is_turned_away ? -EAGAIN : -ENOMEM, NULL);
		if (is_decided && changes->supervisor->channel.open)
			supervisor_restart(changes->supervisor, "out of memory");
		return;
	}
	*queued = *change;
	secret_wipe(&change->request, sizeof(change->request));
	STAILQ_INSERT_TAIL(&changes->queue, queued, link);
	changes->queued_weight += weight_of(&queued->request);
	advance(changes);
}

bool changes_sync(struct changes *changes, double limit_s)
{
	struct supervisor *s = changes->supervisor;

	if (!s->wanted || !main_loop_wait(s->setup.loop, &s->serving, limit_s))
		return false;
	changes_submit(changes, &(struct change){.kind = CHANGE_FROM_FILE});
	return main_loop_wait(s->setup.loop, &changes->idle, limit_s) && s->serving;
}

bool changes_on_result(struct changes *changes, int error)
{
	if (!changes->is_open)
		return false;
	changes->is_advancing = true; /* So that what on_done() submits waits for it to return. */
	finish_first(changes, error, NULL);
	changes->is_advancing = false;
	advance(changes);
	return true;
}

void changes_on_loss(struct changes *changes)
{
	advance(changes);
}
