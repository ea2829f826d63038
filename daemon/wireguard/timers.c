#include "daemon/wireguard/timers.h"

#include "daemon/wireguard/handshake.h"
#include "daemon/wireguard/lifetime.h"
#include "daemon/wireguard/send.h"

static bool is_armed(const struct wg_peer *peer, enum wg_timer timer)
{
	return peer->timers.due_ns[timer] != TIME_NEVER;
}

static void cancel(struct wg_peer *peer, enum wg_timer timer)
{
	peer->timers.due_ns[timer] = TIME_NEVER;
}

static uint64_t draw_jitter_ns(const struct wg_peer *peer)
{
	return rng_below(peer->device->rng, JITTER_MAX_NS + 1);
}

void wg_timers_stop(struct wg_peer *peer)
{
	timer_set(&peer->device->timers, &peer->timers.alarm, TIME_NEVER);
	peer->timers = (struct wg_timers){0};
	for (enum wg_timer timer = 0; timer < WG_TIMER_COUNT; timer++)
		cancel(peer, timer);
}

void wg_timers_arm(struct wg_peer *peer, enum wg_timer timer, uint64_t due_ns)
{
	peer->timers.due_ns[timer] = due_ns;
	if (due_ns < timer_due_ns(&peer->timers.alarm))
		timer_set(&peer->device->timers, &peer->timers.alarm, due_ns);
}

void wg_timers_persist(struct wg_peer *peer, const struct instant *now)
{
	if (peer->keepalive_s)
		wg_timers_arm(peer, WG_TIMER_PERSIST, now->ns + peer->keepalive_s * NS_PER_S);
}

static void anything_sent(struct wg_peer *peer, const struct instant *now)
{
	cancel(peer, WG_TIMER_KEEPALIVE);
	wg_timers_persist(peer, now);
}

static void arm_retry(struct wg_peer *peer, const struct instant *now)
{
	wg_timers_arm(peer, WG_TIMER_RETRY, now->ns + REKEY_TIMEOUT_NS + draw_jitter_ns(peer));
}

void wg_timers_initiation_sent(struct wg_peer *peer, const struct instant *now)
{
	anything_sent(peer, now);
	cancel(peer, WG_TIMER_INITIATE);
	arm_retry(peer, now);
}

void wg_timers_response_sent(struct wg_peer *peer, const struct instant *now)
{
	anything_sent(peer, now);
	/* A retry within REKEY_TIMEOUT of this response would send nothing, and be the last. */
	if (is_armed(peer, WG_TIMER_RETRY))
		arm_retry(peer, now);
}

void wg_timers_handshake_complete(struct wg_peer *peer, const struct instant *now)
{
	cancel(peer, WG_TIMER_RETRY);
	peer->timers.retries = 0;
	peer->timers.last_minute = false;
	peer->timers.dead_jitter_ns = draw_jitter_ns(peer);
	peer->last_handshake = now->wall;
	wg_tell(peer, WG_EVENT_ESTABLISHED, now);
}

void wg_timers_transport_sent(struct wg_peer *peer, bool data, const struct instant *now)
{
	const struct wg_session *current = peer->slots.at[WG_SLOT_CURRENT];

	anything_sent(peer, now);
	if (data && !is_armed(peer, WG_TIMER_DEAD))
		wg_timers_arm(peer, WG_TIMER_DEAD,
			      now->ns + KEEPALIVE_TIMEOUT_NS + REKEY_TIMEOUT_NS +
				      peer->timers.dead_jitter_ns);
	if (current->send_counter > REKEY_AFTER_MESSAGES ||
	    (current->initiator && age_ns(current->born_ns, now) >= REKEY_AFTER_TIME_NS))
		wg_handshake_request(peer, now);
}

void wg_timers_anything_received(struct wg_peer *peer, const struct instant *now)
{
	cancel(peer, WG_TIMER_DEAD);
	wg_timers_persist(peer, now);
}

void wg_timers_transport_received(struct wg_peer *peer, const struct instant *now)
{
	const struct wg_session *current = peer->slots.at[WG_SLOT_CURRENT];

	if (!peer->timers.last_minute && wg_session_can_send(current, now) && current->initiator &&
	    age_ns(current->born_ns, now) >= LAST_MINUTE_NS) {
		peer->timers.last_minute = true;
		wg_handshake_request(peer, now);
	}
	wg_timers_anything_received(peer, now);
}

void wg_timers_data_received(struct wg_peer *peer, const struct instant *now)
{
	if (is_armed(peer, WG_TIMER_KEEPALIVE))
		peer->timers.keepalive_again = true;
	else
		wg_timers_arm(peer, WG_TIMER_KEEPALIVE, now->ns + KEEPALIVE_TIMEOUT_NS);
}

static void on_retry(struct wg_peer *peer, const struct instant *now)
{
	bool calling = peer->timers.only_calling;
	bool again =
		++peer->timers.retries < (calling ? INITIATIONS_PER_CALL : INITIATIONS_PER_ATTEMPT);

	if (again) {
		path_forget_source(&peer->path);
		wg_handshake_initiate(peer, now);
	} else {
		cancel(peer, WG_TIMER_KEEPALIVE);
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
	peer->timers.dead_jitter_ns = draw_jitter_ns(peer);
	path_forget_source(&peer->path);
	wg_handshake_request(peer, now);
	wg_tell(peer, WG_EVENT_SILENT, now);
}

static void on_persist(struct wg_peer *peer, const struct instant *now)
{
	if (peer->keepalive_s)
		wg_send_keepalive(peer, now);
}

void wg_timers_fire(struct wg_peer *peer, const struct instant *now)
{
	static void (*const handlers[WG_TIMER_COUNT])(struct wg_peer *, const struct instant *) = {
		[WG_TIMER_WIPE] = wg_lifetime_expire,
		[WG_TIMER_INITIATE] = wg_handshake_initiate,
		[WG_TIMER_RETRY] = on_retry,
		[WG_TIMER_KEEPALIVE] = on_keepalive,
		[WG_TIMER_DEAD] = on_dead,
		[WG_TIMER_PERSIST] = on_persist,
	};
	uint64_t next_ns = TIME_NEVER;

	for (enum wg_timer timer = 0; timer < WG_TIMER_COUNT; timer++) {
		if (peer->timers.due_ns[timer] <= now->ns) {
			cancel(peer, timer);
			handlers[timer](peer, now);
		}
	}
	for (enum wg_timer timer = 0; timer < WG_TIMER_COUNT; timer++)
		next_ns = MIN(next_ns, peer->timers.due_ns[timer]);
	timer_set(&peer->device->timers, &peer->timers.alarm, next_ns);
}
