/* From the network to the interface (WireGuard paper, section 5.4.6): gate, open the batch, replay
 * window, source check, deliver.
 *
 * Sessions begin and end only in a tick or a change of configuration, so the pointers that a batch
 * gathers stay good until it is done. */
#include "daemon/wireguard/action/admission.h"
#include "daemon/wireguard/action/handshake.h"
#include "daemon/wireguard/action/initiator.h"
#include "daemon/wireguard/action/probe.h"
#include "daemon/wireguard/action/send.h"
#include "daemon/wireguard/packet/ecn.h"
#include "daemon/wireguard/packet/inner.h"
#include "daemon/wireguard/state/endpoints.h"
#include "daemon/wireguard/state/timers.h"

/* What neighbours in a batch mostly share, and so need not have done again. */
struct run {
	struct wg_inbox *box;
	const struct wg_session *session;
	const struct path *from;
	struct wg_last_lookup lookup;
};

static struct wg_session *find_session(const struct wg_device *device, const struct wg_inbox *box,
				       uint32_t receiver)
{
	struct wg_session *last = box->count ? box->arrivals[box->count - 1].session : NULL;

	if (last && wg_index_value(&last->index) == receiver)
		return last;

	struct wg_index *index = wg_index_find(&device->indices, receiver);

	return index && index->is_session ? CONTAINER_OF(index, struct wg_session, index) : NULL;
}

static enum wg_verdict inbox_add(struct wg_inbox *box, const struct wg_device *device,
				 const struct datagram *datagram, const struct instant *now)
{
	const struct wg_transport *header = (const void *)datagram->packet.data;
	struct wg_session *session = find_session(device, box, load_le32(header->receiver));

	if (!session)
		return WG_DROP_UNKNOWN_INDEX;
	if (!wg_session_is_live(session, now))
		return WG_DROP_EXPIRED;
	box->arrivals[box->count] = (struct wg_arrival){session, datagram};
	box->jobs[box->count++] = (struct aead_job){
		.key = &session->keys.receive,
		.counter = load_le64(header->counter),
		.data = &datagram->packet.data[sizeof(*header)],
		.len = datagram->packet.len - WG_TRANSPORT_OVERHEAD,
	};
	return WG_OK;
}

static enum wg_verdict dispatch(struct wg_device *device, struct wg_inbox *box,
				const struct datagram *datagram, const struct instant *now)
{
	enum wg_type type;

	if (!device->up)
		return WG_DROP_LINK_DOWN;

	enum wg_verdict verdict = wg_gate(&type, datagram->packet.data, datagram->packet.len);

	if (verdict != WG_OK)
		return verdict;
	if (type == WG_MSG_TRANSPORT)
		return inbox_add(box, device, datagram, now);
	if (type == WG_MSG_COOKIE_REPLY)
		return wg_handshake_take_cookie(device, (const void *)datagram->packet.data, now);
	if (type == WG_MSG_PART)
		return wg_admission_offer_part(device, datagram, now);
	return wg_admission_offer(device, datagram, now);
}

/* What an authentic, fresh message shows, whatever it carries. */
static void note_peer_alive(const struct wg_arrival *arrival, const struct instant *now)
{
	struct wg_peer *peer = arrival->session->index.peer;

	wg_endpoints_heard(peer, arrival->datagram->from, now);
	if (wg_slots_confirm(&peer->slots, arrival->session)) {
		wg_timers_handshake_complete(peer, now);
		wg_peer_flush(peer, now);
	}
	if (wg_timers_transport_received(peer, now))
		wg_initiator_request(peer, now);
}

static enum wg_verdict check_inner(struct wg_peer *peer, struct wg_last_lookup *lookup,
				   struct packet *out, struct packet plain,
				   const struct instant *now)
{
	const uint8_t *ip = plain.data;
	size_t len = inner_len(ip, plain.len);

	if (peer->is_closed)
		return WG_DROP_CLOSED;
	if (len == 0)
		return WG_DROP_BAD_INNER;
	if (wg_allowed_ips_find(&peer->device->allowed_ips, lookup, inner_family(ip),
				inner_source(ip)) != &peer->prefixes) {
		peer->foreign_source = ip_addr_from(inner_family(ip), inner_source(ip));
		peer->foreign_source_ns = now->ns;
		return WG_DROP_FOREIGN_SOURCE;
	}
	if (!wg_destinations_allow_from_peer(&peer->destinations, ip, len))
		return WG_DROP_NOT_ALLOWED;
	*out = (struct packet){.data = plain.data, .len = len};
	return WG_OK;
}

static enum wg_verdict take_piece(struct wg_inbox *box, struct packet *plain,
				  const struct wg_session *session,
				  const struct channel_frame *piece)
{
	struct wg_peer *peer = session->index.peer;
	struct wg_copy *whole;

	if (peer->is_closed)
		return WG_DROP_CLOSED;

	const enum wg_verdict verdict =
		wg_pieces_join(&peer->device->pieces, &peer->partials, &whole, piece,
			       session->born_ns ^ (uint64_t)wg_index_value(&session->index) << 32);

	if (whole) {
		STAILQ_INSERT_TAIL(&box->joined, whole, link);
		*plain = whole->packet;
	}
	return verdict;
}

/* Leaves @plain empty, unless the frame was the last piece of a packet. */
static enum wg_verdict take_frame(struct wg_inbox *box, struct packet *plain,
				  const struct wg_arrival *arrival, const struct instant *now)
{
	struct wg_session *session = arrival->session;
	struct wg_peer *peer = session->index.peer;
	struct channel_frame frame, reply;

	frame_begin(&reply, FRAME_NONE);
	if (!frame_read(&frame, plain->data, plain->len))
		return WG_DROP_BAD_FRAME;
	plain->len = 0;
	session->is_with_wgd |= frame.type == FRAME_HELLO;
	if (!session->is_with_wgd)
		return WG_DROP_BAD_FRAME;
	if (frame.type == FRAME_PIECE)
		return take_piece(box, plain, session, &frame);
	if (frame.type == FRAME_ACK)
		return wg_probe_take_ack(peer, &frame, now);
	if (frame.type == FRAME_PROBE || frame.type == FRAME_KNOCK) {
		if (!wg_probe_answer(peer, &reply, &frame, now))
			return WG_DROP_BAD_FRAME;
	} else if (!peer->device->policy->on_frame(peer->owner, &reply, &frame, now)) {
		return WG_DROP_BAD_FRAME;
	}
	if (reply.type != FRAME_NONE)
		wg_send_frame(peer, session, &reply,
			      &(struct wg_sending){.path = arrival->datagram->from}, now);
	return WG_OK;
}

/* A knock only tries a path, so the peer does not move to it. */
static bool is_knock(const struct packet *plain)
{
	return plain->len > 1 && frame_begins(plain->data, plain->len) &&
	       plain->data[1] == FRAME_KNOCK;
}

/* Sets @out only if there is a packet to deliver. */
static enum wg_verdict take_opened(struct run *run, struct packet *out,
				   const struct wg_arrival *arrival, const struct aead_job *job,
				   const struct instant *now)
{
	const struct datagram *datagram = arrival->datagram;
	struct wg_peer *peer = arrival->session->index.peer;
	struct packet plain = {.data = job->data, .len = job->len};
	enum wg_verdict verdict = wg_session_accept(arrival->session, job);

	if (verdict != WG_OK)
		return verdict;
	if ((run->session != arrival->session || run->from != datagram->from) &&
	    !is_knock(&plain)) {
		note_peer_alive(arrival, now);
		run->session = arrival->session;
		run->from = datagram->from;
	}
	if (frame_begins(plain.data, plain.len))
		verdict = take_frame(run->box, &plain, arrival, now);
	if (verdict == WG_OK && plain.len) { /* Or else a keepalive. */
		wg_timers_data_received(peer, now);
		verdict = check_inner(peer, &run->lookup, out, plain, now);
		if (verdict == WG_OK)
			wg_ecn_decapsulate(out->data, datagram->packet.tos);
	}
	peer->rx_bytes += verdict == WG_OK ? datagram->packet.len : 0;
	return verdict;
}

void wg_device_admit(struct wg_device *device, struct wg_inbox *box,
		     const struct datagram *datagrams, size_t count, const struct instant *now)
{
	assert(count <= BATCH_MAX);
	box->count = 0;
	for (size_t i = 0; i < count; i++)
		wg_count(device, dispatch(device, box, &datagrams[i], now));
}

void wg_device_accept(struct wg_device *device, struct wg_inbox *box, const struct instant *now)
{
	struct run run = {.box = box};

	box->packet_count = 0;
	STAILQ_INIT(&box->joined);
	for (size_t i = 0; i < box->count; i++) {
		struct packet *packet = &box->packets[box->packet_count];

		packet->len = 0;
		wg_count(device, take_opened(&run, packet, &box->arrivals[i], &box->jobs[i], now));
		box->packet_count += packet->len != 0;
	}
}

void wg_device_receive(struct wg_device *device, struct datagram *datagrams, size_t count,
		       const struct instant *now)
{
	struct wg_inbox box;

	wg_device_admit(device, &box, datagrams, count, now);
	aead_open_batch(box.jobs, box.count);
	wg_device_accept(device, &box, now);
	if (box.packet_count)
		device->wire->deliver(device->wire, box.packets, box.packet_count);
	wg_copies_free(&box.joined);
}
