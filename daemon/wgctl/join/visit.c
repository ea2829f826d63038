#include "daemon/wgctl/join/visit.h"

#include <errno.h>

/* Silence makes us call afresh, since the inviter may have restarted or a handshake been lost. The
 * first gaps are shorter. */
#define CALL_GAP_MAX_S 3

static void ignore_event(void *context, const struct node_event *event)
{
	(void)context, (void)event;
}

static void keep_key(const struct mceliece_public *key)
{
	(void)key;
}

static int begin(struct visit *visit, const struct visit_endpoints *endpoints, struct wire *wire,
		 struct rng *rng, const struct instant *now)
{
	visit->endpoints = *endpoints;
	visit->answers = visit->calls = 0;
	visit->rx_bytes = 0;
	visit->call_ns = now->ns;
	visit->node =
		node_new(&(struct node_setup){.wire = wire,
					      .rng = rng,
					      .on_event = ignore_event,
					      .guest = visit->is_guest ? &visit->guest : NULL});
	if (visit->node)
		node_set_link(visit->node, true, now);
	return visit->node ? 0 : -ENOMEM;
}

int visit_as_guest(struct visit *visit, const struct token *token,
		   const struct visit_endpoints *endpoints, struct wire *wire, struct rng *rng,
		   const struct instant *now)
{
	CLEANUP(request_fini)
	struct request request = {
		.has_private_key = true, .replace_settings = true, .hybrid = HYBRID_TRUE};
	struct request_peer *block = request_add_peer(&request, &token->inviter->public_key);
	WIPED(token_keys) keys;

	visit->is_guest = true;
	visit->inviter = token->inviter->public_key;
	guest_init(&visit->guest, token_has_rosenpass(token));
	if (begin(visit, endpoints, wire, rng, now) || !block)
		return -ENOMEM;
	token_derive(&keys, token);
	request.private_key = keys.secret;
	block->has_preshared_key = true;
	block->preshared_key = keys.preshared;
	return node_apply(visit->node, &request, now);
}

int visit_as_peer(struct visit *visit, const struct visit_identity *identity,
		  const struct visit_endpoints *endpoints, struct wire *wire, struct rng *rng,
		  const struct instant *now)
{
	CLEANUP(request_fini) struct request request = {0};
	struct config alone = *identity->config;

	alone.peers = (struct config_peer *)identity->inviter;
	alone.peer_count = 1;
	visit->is_guest = false;
	visit->inviter = identity->inviter->public_key;
	guest_init(&visit->guest, false);

	int result = begin(visit, endpoints, wire, rng, now);

	if (!result)
		result = config_to_request(&request, &alone);
	dh_secret_wipe(&alone.private_key);
	if (!result && identity->ours)
		result = node_offer_key(visit->node, &alone.rosenpass_key.id, identity->ours,
					keep_key);
	if (!result && identity->theirs)
		result = node_offer_key(visit->node, &identity->inviter->rosenpass_key.id,
					identity->theirs, keep_key);
	if (result)
		return result;
	request.peers->keepalive_s = 0;
	/* The visit chooses the ways itself. */
	request.peers->endpoint = request.peers->tcp_endpoint = (struct endpoint){0};
	return node_apply(visit->node, &request, now);
}

void visit_fini(struct visit *visit)
{
	node_free(visit->node);
	visit->node = NULL;
}

static struct peer_status status_of(const struct visit *visit, const struct instant *now)
{
	struct peer_status status;

	return node_find_peer(visit->node, &visit->inviter, &status, now) ? status
									  : (struct peer_status){0};
}

/* The stream's turn is the third, before the inviter tires of it. */
static struct path way_of(const struct visit_endpoints *endpoints, size_t call)
{
	if (endpoints->tcp_port && call % 3 == 2)
		return visit_stream_path(endpoints);
	return (struct path){
		.remote = endpoints->items[(call - (endpoints->tcp_port ? call / 3 : 0)) %
					   endpoints->count]};
}

static void call(struct visit *visit, struct wg_peer *inviter, const struct instant *now)
{
	const struct path way = way_of(&visit->endpoints, visit->calls);

	if (visit->calls || !visit->answers)
		wg_peer_set_path(inviter, &way);
	if (node_rekey(visit->node, &visit->inviter, now) == -ENOTSUP)
		wg_peer_initiate_now(inviter, now);
	visit->calls++;
	visit->call_ns = now->ns + MIN(visit->calls, CALL_GAP_MAX_S) * NS_PER_S;
}

uint64_t visit_tick(struct visit *visit, struct rng *rng, const struct instant *now)
{
	struct wg_peer *inviter = wg_device_find(node_device(visit->node), &visit->inviter);
	const enum guest_stage stage = visit->guest.stage;
	struct channel_frame frame;

	if (!inviter)
		return TIME_NEVER;
	if (visit->call_ns <= now->ns)
		call(visit, inviter, now);
	node_tick(visit->node, now);
	for (struct rp_job *job; (job = node_take_job(visit->node, now));) {
		rp_job_run(job, rng);
		node_finish_job(visit->node, job, now);
	}

	const struct wg_peer_report report = status_of(visit, now).wireguard;
	const bool asks = visit->is_guest && report.has_channel;

	/* An inviter that is asked nothing says nothing. */
	if (report.rx_bytes != visit->rx_bytes ||
	    (asks && (stage == GUEST_RESTING || stage == GUEST_JUDGED))) {
		visit->answers += report.rx_bytes != visit->rx_bytes;
		visit->rx_bytes = report.rx_bytes;
		visit->calls = 0;
		visit->call_ns = now->ns + CALL_GAP_MAX_S * NS_PER_S;
	}
	while (asks && guest_next(&visit->guest, &frame, now))
		wg_peer_send_frame(inviter, &frame, now);

	const uint64_t guest_ns = asks ? guest_deadline_ns(&visit->guest) : TIME_NEVER;

	return MIN(MIN(guest_ns, visit->call_ns), node_deadline_ns(visit->node));
}

struct visit_news visit_news(const struct visit *visit, const struct instant *now)
{
	const struct peer_status status = status_of(visit, now);
	const struct guest *guest = &visit->guest;

	return (struct visit_news){
		.stage = guest->stage,
		.verdict = guest->verdict,
		.percent = (uint32_t)(100 * guest->window.done_count / JOIN_BLOCKS),
		.answers = visit->answers,
		.is_admitted = !visit->is_guest && status.wireguard.sending &&
			       status.reason == REASON_NONE,
	};
}
