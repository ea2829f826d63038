/* The device as a whole: its identity, its link, and the work that it does between packets. */
#include "daemon/wireguard/action/admission.h"
#include "daemon/wireguard/action/alarm.h"
#include "daemon/wireguard/action/initiator.h"
#include "daemon/wireguard/action/peer.h"
#include "daemon/wireguard/action/responder.h"
#include "daemon/wireguard/action/send.h"
#include "daemon/wireguard/state/endpoints.h"
#include "daemon/wireguard/state/timers.h"

#include <stdlib.h>

/* The slice of one tick. A handshake message costs up to five DHs and ML-KEM, and an alarm as much.
 */
#define HANDSHAKES_PER_TICK 4
#define HANDSHAKES_PER_SHARED_TICK 8
#define ALARMS_PER_TICK 8

struct wg_device *wg_device_new(struct wire *wire, struct rng *rng, const struct wg_policy *policy)
{
	struct wg_device *device = calloc(1, sizeof(*device));

	if (!device)
		return NULL;
	device->wire = wire;
	device->rng = rng;
	device->policy = policy;
	device->mtu = WG_DEFAULT_MTU;
	device->loaded_ns = device->heard_ns = TIME_NEVER;
	TAILQ_INIT(&device->pieces.partials);
	TAILQ_INIT(&device->ready);
	TAILQ_INIT(&device->gather.piles);
	rng_fill(rng, &device->hash_key, sizeof(device->hash_key));
	wg_ratelimit_init(&device->ratelimit, rng);
	device->backlog = calloc(1, sizeof(*device->backlog));
	device->express = calloc(1, sizeof(*device->express));
	device->halves = calloc(STRANGERS_HALVES, sizeof(*device->halves));
	if (!device->backlog || !device->express || !device->halves) {
		wg_device_free(device);
		return NULL;
	}
	return device;
}

void wg_device_free(struct wg_device *device)
{
	if (!device)
		return;
	assert(LIST_EMPTY(&device->peers));
	wg_ratelimit_fini(&device->ratelimit);
	wg_allowed_ips_fini(&device->allowed_ips);
	table_fini(&device->by_key);
	table_fini(&device->by_endpoint);
	table_fini(&device->indices);
	free(device->backlog);
	free(device->express);
	free(device->halves);
	secret_free(device, sizeof(*device));
}

void wg_device_set_identity(struct wg_device *device, const struct dh_secret *secret,
			    const struct instant *now)
{
	bool had_identity = device->has_identity;
	bool has_identity = !secret_is_zero(secret, sizeof(*secret));
	WIPED(noise_identity) identity = {0};
	struct wg_peer *peer;

	if (has_identity) {
		identity.secret = *secret;
		dh_clamp(&identity.secret);
		dh_derive_public(&identity.public, &identity.secret);
	}
	if (secret_equal(&identity, &device->identity, sizeof(identity)))
		return;

	device->has_identity = has_identity;
	device->identity = identity;
	wg_cookie_issuer_init(&device->cookies, &identity.public);
	wg_admission_discard(device, WG_DROP_NO_IDENTITY);
	LIST_FOREACH (peer, &device->peers, link) {
		wg_peer_forget_identity(peer);
		if (device->up && !had_identity)
			wg_peer_start(peer, now);
	}
}

const struct dh_secret *wg_device_secret(const struct wg_device *device)
{
	return device->has_identity ? &device->identity.secret : NULL;
}

const struct dh_public *wg_device_public(const struct wg_device *device)
{
	return device->has_identity ? &device->identity.public : NULL;
}

void wg_device_set_up(struct wg_device *device, bool up, const struct instant *now)
{
	struct wg_peer *peer;

	if (device->up == up)
		return;
	device->up = up;
	wg_admission_discard(device, WG_DROP_LINK_DOWN);
	LIST_FOREACH (peer, &device->peers, link) {
		if (up)
			wg_peer_start(peer, now);
		else
			wg_peer_stop(peer);
	}
}

void wg_device_set_mtu(struct wg_device *device, uint32_t mtu)
{
	const uint32_t before = device->mtu;
	struct wg_peer *peer;

	device->mtu = mtu ? mtu : UINT32_MAX;
	if (device->mtu != before)
		LIST_FOREACH (peer, &device->peers, link)
			wg_endpoints_forget_limit(peer);
}

struct stamps *wg_device_stamps(struct wg_device *device)
{
	return &device->stamps;
}

uint64_t wg_device_heard_ns(const struct wg_device *device)
{
	return device->heard_ns;
}

void wg_device_announce(struct wg_device *device, const struct instant *now)
{
	struct wg_peer *peer;

	LIST_FOREACH (peer, &device->peers, link)
		if (wg_session_can_send(peer->slots.at[WG_SLOT_CURRENT], now))
			wg_timers_arm(peer, WG_TIMER_KEEPALIVE, now->ns);
}

void wg_device_set_crew(struct wg_device *device, struct crew *crew)
{
	device->crew = crew;
}

/* Messages that are prepared together, and then committed in order. */
struct round {
	struct wg_device *device;
	const struct instant *now;
	struct wg_answer answers[HANDSHAKES_PER_SHARED_TICK];
};

static bool is_initiation(const struct wg_answer *answer)
{
	return answer->waiting.message.type[0] == WG_MSG_INITIATION;
}

static void prepare(void *context, size_t index)
{
	struct round *round = context;

	if (is_initiation(&round->answers[index]))
		wg_responder_prepare(round->device, &round->answers[index], round->now);
}

static void commit(struct wg_device *device, struct wg_answer *answer, const struct instant *now)
{
	struct wg_peer *answered = NULL;

	wg_count(device, is_initiation(answer) ? wg_responder_commit(answer, now)
					       : wg_initiator_take_response(device, &answered,
									    &answer->waiting, now));
	wg_answer_wipe(answer);
	if (answered) /* The responder may not send until we have. */
		wg_send_keepalive(answered, now);
}

/* Sharing pays only if there is a backlog. Under load it would give a flood every core. */
static void take_handshakes(struct wg_device *device, const struct instant *now)
{
	const bool shares =
		device->crew && device->backlog->count > 2 && !wg_admission_is_loaded(device, now);
	struct round round;
	size_t count = 0;

	round.device = device;
	round.now = now;
	while (count < (shares ? HANDSHAKES_PER_SHARED_TICK : HANDSHAKES_PER_TICK) &&
	       wg_admission_next(device, &round.answers[count].waiting, now))
		count++;
	if (shares)
		device->crew->run(device->crew, prepare, &round, count);
	for (size_t i = 0; i < count; i++) {
		if (!shares)
			prepare(&round, i);
		commit(device, &round.answers[i], now);
	}
}

void wg_device_tick(struct wg_device *device, const struct instant *now)
{
	take_handshakes(device, now);
	for (size_t i = 0; i < ALARMS_PER_TICK; i++) {
		struct timer *alarm = timer_take_due(&device->timers, now->ns);

		if (!alarm)
			break;
		wg_alarm_ring(CONTAINER_OF(alarm, struct wg_peer, timers.alarm), now);
	}
	wg_ratelimit_expire(&device->ratelimit, now->ns);
}

uint64_t wg_device_deadline_ns(const struct wg_device *device)
{
	uint64_t backlog_ns = wg_backlog_since_ns(device->backlog);
	uint64_t express_ns = wg_backlog_since_ns(device->express);
	uint64_t ratelimit_ns = wg_ratelimit_deadline_ns(&device->ratelimit);

	return MIN(MIN(backlog_ns, express_ns), MIN(ratelimit_ns, timer_next_ns(&device->timers)));
}

uint64_t wg_device_drops(const struct wg_device *device, enum wg_verdict reason)
{
	return device->drops[reason];
}

int wg_device_reserve_prefixes(struct wg_device *device, size_t count)
{
	return wg_allowed_ips_reserve(&device->allowed_ips, count);
}
