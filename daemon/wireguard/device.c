/* The device as a whole: its identity, its link, and the work that it does between packets. */
#include "daemon/wireguard/admission.h"
#include "daemon/wireguard/alarm.h"
#include "daemon/wireguard/initiator.h"
#include "daemon/wireguard/peer.h"
#include "daemon/wireguard/responder.h"
#include "daemon/wireguard/send.h"

#include <stdlib.h>

/* The slice of one tick. A handshake message costs up to five DHs and ML-KEM, and an alarm as much.
 */
#define HANDSHAKES_PER_TICK 4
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
	device->loaded_ns = TIME_NEVER;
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
	device->mtu = mtu ? mtu : UINT32_MAX;
}

void wg_device_tick(struct wg_device *device, const struct instant *now)
{
	struct wg_waiting waiting;

	for (size_t i = 0; i < HANDSHAKES_PER_TICK && wg_admission_next(device, &waiting, now);
	     i++) {
		struct wg_peer *answered = NULL;

		if (waiting.message.type[0] == WG_MSG_INITIATION)
			wg_count(device, wg_responder_take(device, &waiting, now));
		else
			wg_count(device,
				 wg_initiator_take_response(device, &answered, &waiting, now));
		if (answered) /* The responder may not send until we have. */
			wg_send_keepalive(answered, now);
	}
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
