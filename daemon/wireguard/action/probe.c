#include "daemon/wireguard/action/probe.h"

#include "daemon/wireguard/action/initiator.h"
#include "daemon/wireguard/action/send.h"
#include "daemon/wireguard/state/endpoints.h"
#include "daemon/wireguard/state/timers.h"

#define ID_LEN 4
/* That of a probe whose answer only has to come. Rounds use a pair of ids each, from 2 on. */
#define ID_NONE 0

#define PATIENCE_NS NS_PER_S /* It doubles with each silent round. */
#define ANSWER_GAP_NS (5 * NS_PER_MS)
#define ANSWER_BURST 256
#define SILENT_ROUNDS_MAX 3
#define REORDERING_NS (50 * NS_PER_MS)

static bool send_probe(struct wg_peer *peer, enum frame_type type, uint32_t id,
		       const struct wg_sending *how, const struct instant *now)
{
	struct channel_frame frame;

	frame_begin(&frame, type);
	frame.len = ID_LEN;
	store_le32(frame.body, id);
	return peer->prober.is_on &&
	       wg_send_frame(peer, wg_channel_of(peer, now), &frame, how, now);
}

static void end_search(struct wg_peer *peer, const struct instant *now)
{
	peer->prober.search.size = 0;
	peer->prober.ended_ns = now->ns;
	wg_timers_arm(peer, WG_TIMER_PROBE, TIME_NEVER);
	wg_timers_plan_search(peer, now);
}

static void play_round(struct wg_peer *peer, const struct instant *now)
{
	struct wg_prober *prober = &peer->prober;

	prober->id += 2;
	prober->has_small_ack = false;
	if (prober->silent_rounds < SILENT_ROUNDS_MAX &&
	    send_probe(peer, FRAME_PROBE, prober->id,
		       &(struct wg_sending){.len = prober->search.size}, now) &&
	    send_probe(peer, FRAME_PROBE, prober->id + 1, &(struct wg_sending){0}, now))
		wg_timers_arm(peer, WG_TIMER_PROBE,
			      now->ns + (PATIENCE_NS << prober->silent_rounds++));
	else
		end_search(peer, now);
}

static void learn(struct wg_peer *peer, bool has_passed, const struct instant *now)
{
	struct wg_prober *prober = &peer->prober;
	const uint32_t size = prober->search.size, known = prober->search.known;

	wg_search_learn(&prober->search, has_passed, now);
	prober->silent_rounds = 0;
	if (prober->search.size != size)
		prober->first_id = prober->id + 2;
	if (prober->search.size)
		play_round(peer, now);
	else
		end_search(peer, now);
	if (prober->search.known != known)
		wg_tell(peer, WG_EVENT_PATH_MEASURED, now);
}

void wg_probe_ring(struct wg_peer *peer, const struct instant *now)
{
	struct wg_prober *prober = &peer->prober;

	if (prober->search.size && prober->has_small_ack) {
		learn(peer, false, now);
		return;
	}
	if (!prober->search.size && prober->large_count) {
		wg_search_begin(&prober->search, now);
		prober->first_id = prober->id + 2;
		prober->silent_rounds = prober->large_count = 0;
	}
	if (prober->search.size)
		play_round(peer, now);
}

enum wg_verdict wg_probe_take_ack(struct wg_peer *peer, const struct channel_frame *ack,
				  const struct instant *now)
{
	struct wg_prober *prober = &peer->prober;

	if (ack->len != ID_LEN)
		return WG_DROP_BAD_FRAME;

	const uint32_t id = load_le32(ack->body);

	if (!prober->search.size)
		return WG_OK;
	if (id % 2 == 0 && prober->first_id <= id && id <= prober->id) {
		learn(peer, true, now);
	} else if (id == prober->id + 1) {
		prober->has_small_ack = true;
		wg_timers_arm(peer, WG_TIMER_PROBE, now->ns + REORDERING_NS);
	}
	return WG_OK;
}

bool wg_probe_answer(struct wg_peer *peer, struct channel_frame *ack,
		     const struct channel_frame *probe, const struct instant *now)
{
	if (probe->len != ID_LEN ||
	    !rate_take(&peer->prober.answers, ANSWER_GAP_NS, ANSWER_BURST, now))
		return false;
	frame_begin(ack, FRAME_ACK);
	frame_append(ack, probe->body, ID_LEN);
	return true;
}

void wg_probe_presence(struct wg_peer *peer, const struct instant *now)
{
	if (send_probe(peer, FRAME_PROBE, ID_NONE, &(struct wg_sending){0}, now))
		wg_timers_arm(
			peer, WG_TIMER_DEAD,
			MIN(peer->timers.due_ns[WG_TIMER_DEAD], now->ns + KEEPALIVE_TIMEOUT_NS));
}

void wg_peer_set_probing(struct wg_peer *peer, bool is_on)
{
	if (peer->prober.is_on != is_on)
		wg_endpoints_forget_limit(peer);
	peer->prober.is_on = is_on;
}

/* A stock peer turns to wherever an initiation came from, so a keepalive turns it back. */
void wg_peer_knock(struct wg_peer *peer, const struct path *path, const struct instant *now)
{
	if (!wg_session_can_send(peer->slots.at[WG_SLOT_CURRENT], now) ||
	    send_probe(peer, FRAME_KNOCK, ID_NONE, &(struct wg_sending){.path = path}, now))
		return;
	wg_initiator_try_aside(peer, path, now);
	wg_timers_arm(peer, WG_TIMER_KEEPALIVE, now->ns + REORDERING_NS);
}
