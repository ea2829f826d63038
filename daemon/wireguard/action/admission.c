#include "daemon/wireguard/action/admission.h"

#include "daemon/wireguard/state/endpoints.h"
#include <stdlib.h>

static void note_load(struct wg_device *device, const struct instant *now)
{
	if (device->backlog->count + device->express->count >= LOAD_THRESHOLD)
		device->loaded_ns = now->ns;
}

bool wg_admission_is_loaded(const struct wg_device *device, const struct instant *now)
{
	return age_ns(device->loaded_ns, now) < LOAD_LINGER_NS;
}

static enum wg_verdict ask_for_cookie(struct wg_device *device, const struct datagram *datagram,
				      bool known, const struct instant *now)
{
	struct path to = *datagram->from;
	struct wg_cookie_reply reply;

	if (!known &&
	    !rate_take(&device->cookie_bucket, COOKIE_REPLY_COST_NS, COOKIE_REPLY_BURST, now))
		return WG_DROP_RATE_LIMITED;
	wg_cookie_write_reply(&device->cookies, &reply, datagram->packet.data, datagram->packet.len,
			      &to.remote, device->rng, now);
	wire_send_one(device->wire, &to,
		      (struct packet){.data = (uint8_t *)&reply, .len = sizeof(reply)});
	return WG_DROP_COOKIE_NEEDED;
}

/* Sets @backlog to the queue that the message may join. */
static enum wg_verdict admit_under_load(struct wg_device *device, struct wg_backlog **backlog,
					const struct datagram *datagram, const struct instant *now)
{
	const struct endpoint *from = &datagram->from->remote;
	struct wg_peer *known = wg_endpoints_find(device, from);

	if (!wg_cookie_check_mac2(&device->cookies, datagram->packet.data, datagram->packet.len,
				  from, device->rng, now))
		return ask_for_cookie(device, datagram, known, now);
	if (known ? !rate_take(&known->bucket, RATELIMIT_COST_NS, RATELIMIT_BURST, now)
		  : !wg_ratelimit_allow(&device->ratelimit, &from->addr, now))
		return WG_DROP_RATE_LIMITED;
	*backlog = known ? device->express : device->backlog;
	return WG_OK;
}

static enum wg_verdict offer(struct wg_device *device, const struct datagram *datagram,
			     bool was_in_parts, const struct instant *now)
{
	struct wg_backlog *backlog = device->backlog;
	enum wg_verdict verdict = WG_OK;

	if (!device->has_identity)
		return WG_DROP_NO_IDENTITY;
	if (!wg_cookie_check_mac1(&device->cookies, datagram->packet.data, datagram->packet.len))
		return WG_DROP_BAD_MAC1;
	note_load(device, now);
	if (wg_admission_is_loaded(device, now))
		verdict = admit_under_load(device, &backlog, datagram, now);
	if (verdict == WG_OK && !wg_backlog_push(backlog, datagram, was_in_parts, now))
		return WG_DROP_BACKLOG_FULL;
	return verdict;
}

enum wg_verdict wg_admission_offer(struct wg_device *device, const struct datagram *datagram,
				   const struct instant *now)
{
	return offer(device, datagram, false, now);
}

static struct wg_half *half_for(struct wg_device *device, const struct endpoint *from)
{
	struct wg_peer *known = wg_endpoints_find(device, from);

	if (known && !known->half)
		known->half = calloc(1, sizeof(*known->half));
	return known && known->half ? known->half : wg_parts_place(device->halves, from);
}

enum wg_verdict wg_admission_offer_part(struct wg_device *device, const struct datagram *datagram,
					const struct instant *now)
{
	const struct wg_part *part = (const void *)datagram->packet.data;
	const struct endpoint *from = &datagram->from->remote;
	uint8_t whole[WG_HYBRID_INITIATION_LEN];
	enum wg_type type;

	if (!device->has_identity)
		return WG_DROP_NO_IDENTITY;
	if (!wg_cookie_check_part(&device->cookies, part))
		return WG_DROP_BAD_MAC1;
	if (!wg_parts_join(half_for(device, from), whole, part, from, now))
		return WG_OK;
	if (wg_gate(&type, whole, sizeof(whole)) != WG_OK || type != WG_MSG_INITIATION)
		return WG_DROP_BAD_TYPE;
	return offer(device,
		     &(struct datagram){{.data = whole, .len = sizeof(whole)}, datagram->from},
		     true, now);
}

bool wg_admission_next(struct wg_device *device, struct wg_waiting *out, const struct instant *now)
{
	note_load(device, now);
	return wg_backlog_pop(device->express, out) || wg_backlog_pop(device->backlog, out);
}

void wg_admission_discard(struct wg_device *device, enum wg_verdict reason)
{
	struct wg_waiting dropped;

	while (wg_backlog_pop(device->express, &dropped) ||
	       wg_backlog_pop(device->backlog, &dropped))
		wg_count(device, reason);
}
