#include "daemon/wireguard/state/timers.h"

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

void wg_timers_draw_dead_jitter(struct wg_peer *peer)
{
	peer->timers.dead_jitter_ns = draw_jitter_ns(peer);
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

void wg_timers_aside_sent(struct wg_peer *peer, const struct instant *now)
{
	anything_sent(peer, now);
	/* A retry within REKEY_TIMEOUT of this message would send nothing, and be the last. */
	if (is_armed(peer, WG_TIMER_RETRY))
		arm_retry(peer, now);
}

void wg_timers_handshake_complete(struct wg_peer *peer, const struct instant *now)
{
	cancel(peer, WG_TIMER_RETRY);
	peer->timers.retries = peer->timers.offers = 0;
	peer->timers.last_minute = false;
	peer->path.refuses_gso = false; /* The route may have changed. */
	wg_timers_draw_dead_jitter(peer);
	peer->last_handshake = now->wall;
	peer->device->heard_ns = now->ns;
	wg_tell(peer, WG_EVENT_ESTABLISHED, now);
}

bool wg_timers_transport_sent(struct wg_peer *peer, bool data, const struct instant *now)
{
	const struct wg_session *current = peer->slots.at[WG_SLOT_CURRENT];

	anything_sent(peer, now);
	if (data && !is_armed(peer, WG_TIMER_DEAD))
		wg_timers_arm(peer, WG_TIMER_DEAD,
			      now->ns + KEEPALIVE_TIMEOUT_NS + REKEY_TIMEOUT_NS +
				      peer->timers.dead_jitter_ns);
	return current->send_counter > REKEY_AFTER_MESSAGES ||
	       (current->initiator && age_ns(current->born_ns, now) >= REKEY_AFTER_TIME_NS);
}

void wg_timers_anything_received(struct wg_peer *peer, const struct instant *now)
{
	cancel(peer, WG_TIMER_DEAD);
	wg_timers_persist(peer, now);
}

bool wg_timers_transport_received(struct wg_peer *peer, const struct instant *now)
{
	const struct wg_session *current = peer->slots.at[WG_SLOT_CURRENT];
	bool due = !peer->timers.last_minute && wg_session_can_send(current, now) &&
		   current->initiator && age_ns(current->born_ns, now) >= LAST_MINUTE_NS;

	peer->timers.last_minute |= due;
	peer->device->heard_ns = now->ns;
	wg_timers_anything_received(peer, now);
	return due;
}

void wg_timers_data_received(struct wg_peer *peer, const struct instant *now)
{
	if (is_armed(peer, WG_TIMER_KEEPALIVE))
		peer->timers.keepalive_again = true;
	else
		wg_timers_arm(peer, WG_TIMER_KEEPALIVE, now->ns + KEEPALIVE_TIMEOUT_NS);
}

void wg_timers_plan_search(struct wg_peer *peer, const struct instant *now)
{
	const struct wg_prober *prober = &peer->prober;
	const bool is_urgent = prober->large_count == BUSY_LARGE_PACKETS || !prober->search.known;
	const uint64_t due_ns = prober->ended_ns + (is_urgent ? 1 : 10) * NS_PER_S;

	if (prober->large_count && !prober->search.size)
		wg_timers_arm(peer, WG_TIMER_PROBE, MAX(due_ns, now->ns));
}
