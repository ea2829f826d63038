#include "daemon/wireguard/action/alarm.h"

#include "daemon/wireguard/action/initiator.h"
#include "daemon/wireguard/action/probe.h"
#include "daemon/wireguard/action/send.h"
#include "daemon/wireguard/state/lifetime.h"
#include "daemon/wireguard/state/pacing.h"
#include "daemon/wireguard/state/timers.h"

static void on_retry(struct wg_peer *peer, const struct instant *now)
{
	bool calling = peer->timers.only_calling;
	bool again =
		++peer->timers.retries < (calling ? INITIATIONS_PER_CALL : INITIATIONS_PER_ATTEMPT);

	if (again) {
		path_forget_source(&peer->path);
		wg_initiator_begin(peer, now);
	} else {
		wg_timers_arm(peer, WG_TIMER_KEEPALIVE, TIME_NEVER);
		wg_send_discard(peer, WG_DROP_GAVE_UP);
	}
	if (!calling || !again)
		wg_tell(peer, calling ? WG_EVENT_CALL_ENDED : WG_EVENT_UNANSWERED, now);
}

static void on_keepalive(struct wg_peer *peer, const struct instant *now)
{
	wg_send_keepalive(peer, now);
	if (peer->timers.keepalive_again)
		wg_timers_arm(peer, WG_TIMER_KEEPALIVE, now->ns + KEEPALIVE_TIMEOUT_NS);
	peer->timers.keepalive_again = false;
}

static void on_dead(struct wg_peer *peer, const struct instant *now)
{
	wg_timers_draw_dead_jitter(peer);
	path_forget_source(&peer->path);
	/* Our responses to a peer that keeps calling would otherwise leave no moment for it. */
	if (peer->slots.at[WG_SLOT_NEXT] && peer->timers.due_ns[WG_TIMER_RETRY] == TIME_NEVER)
		wg_peer_initiate_now(peer, now);
	else
		wg_initiator_request(peer, now);
	wg_tell(peer, WG_EVENT_SILENT, now);
}

static void on_persist(struct wg_peer *peer, const struct instant *now)
{
	if (!peer->keepalive_s)
		return;
	wg_send_keepalive(peer, now);
	wg_probe_presence(peer, now);
}

void wg_alarm_ring(struct wg_peer *peer, const struct instant *now)
{
	static void (*const handlers[WG_TIMER_COUNT])(struct wg_peer *, const struct instant *) = {
		[WG_TIMER_WIPE] = wg_lifetime_expire,
		[WG_TIMER_INITIATE] = wg_initiator_begin,
		[WG_TIMER_LONE_TWIN] = wg_initiator_send_parts,
		[WG_TIMER_RETRY] = on_retry,
		[WG_TIMER_KEEPALIVE] = on_keepalive,
		[WG_TIMER_DEAD] = on_dead,
		[WG_TIMER_PERSIST] = on_persist,
		[WG_TIMER_PACING] = wg_pacing_check,
		[WG_TIMER_PROBE] = wg_probe_ring,
	};
	uint64_t next_ns = TIME_NEVER;

	for (enum wg_timer timer = 0; timer < WG_TIMER_COUNT; timer++) {
		if (peer->timers.due_ns[timer] <= now->ns) {
			wg_timers_arm(peer, timer, TIME_NEVER);
			handlers[timer](peer, now);
		}
	}
	for (enum wg_timer timer = 0; timer < WG_TIMER_COUNT; timer++)
		next_ns = MIN(next_ns, peer->timers.due_ns[timer]);
	timer_set(&peer->device->timers, &peer->timers.alarm, next_ns);
}
