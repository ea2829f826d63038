#include "daemon/wireguard/admission.h"

#include "daemon/wireguard/endpoints.h"

static void note_load(struct wg_device *device, const struct instant *now)
{
	if (device->backlog->count + device->express->count >= LOAD_THRESHOLD)
		device->loaded_ns = now->ns;
}

static enum wg_verdict enqueue(struct wg_backlog *backlog, const struct datagram *datagram,
			       const struct instant *now)
{
	return wg_backlog_push(backlog, datagram, now) ? WG_OK : WG_DROP_BACKLOG_FULL;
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

static enum wg_verdict offer_under_load(struct wg_device *device, const struct datagram *datagram,
					const struct instant *now)
{
	const struct endpoint *from = &datagram->from->remote;
	struct wg_peer *known = wg_endpoints_find(device, from);

	if (!wg_cookie_check_mac2(&device->cookies, datagram->packet.data, datagram->packet.len,
				  from, device->rng, now))
		return ask_for_cookie(device, datagram, known, now);
	if (known ? !rate_take(&known->bucket, RATELIMIT_COST_NS, RATELIMIT_BURST, now)
		  : !wg_ratelimit_allow(&device->ratelimit, &from->addr, now))
		return WG_DROP_RATE_LIMITED;
	return enqueue(known ? device->express : device->backlog, datagram, now);
}

enum wg_verdict wg_admission_offer(struct wg_device *device, const struct datagram *datagram,
				   const struct instant *now)
{
	if (!device->has_identity)
		return WG_DROP_NO_IDENTITY;
	if (!wg_cookie_check_mac1(&device->cookies, datagram->packet.data, datagram->packet.len))
		return WG_DROP_BAD_MAC1;
	note_load(device, now);
	if (age_ns(device->loaded_ns, now) < LOAD_LINGER_NS)
		return offer_under_load(device, datagram, now);
	return enqueue(device->backlog, datagram, now);
}

const struct wg_waiting *wg_admission_next(struct wg_device *device, const struct instant *now)
{
	note_load(device, now);
	return wg_backlog_pop(device->express->count ? device->express : device->backlog);
}

void wg_admission_discard(struct wg_device *device, enum wg_verdict reason)
{
	while (wg_backlog_pop(device->express) || wg_backlog_pop(device->backlog))
		wg_count(device, reason);
}
