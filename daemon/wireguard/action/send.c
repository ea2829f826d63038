#include "daemon/wireguard/action/send.h"

#include "daemon/wireguard/action/initiator.h"
#include "daemon/wireguard/packet/ecn.h"
#include "daemon/wireguard/packet/fair_queue.h"
#include "daemon/wireguard/packet/icmp.h"
#include "daemon/wireguard/packet/inner.h"
#include "daemon/wireguard/state/pacing.h"
#include "daemon/wireguard/state/timers.h"
#include <stdlib.h>

/* The Linux kernel's own limit on ICMP errors: 1000 a second, 50 at once. */
#define ICMP_COST_NS NS_PER_MS
#define ICMP_BURST 50

#define PACKET_LEN_MAX (WG_DATAGRAM_MAX - WG_TRANSPORT_OVERHEAD)

static_assert(PACKET_HEADROOM >= sizeof(struct wg_transport) &&
		      PACKET_TAILROOM >= INNER_PADDING_MULTIPLE - 1 + AEAD_TAG_LEN,
	      "a packet becomes a datagram where it lies");
static_assert(STAGED_PACKETS_MAX <= BATCH_MAX, "a flush is one batch");

/* An initialiser would clear many kilobytes for each batch. */
static void outbox_init(struct wg_outbox *box)
{
	box->count = box->burst_count = 0;
	box->met_narrow_path = false;
	STAILQ_INIT(&box->released);
}

/* The burst that the next datagram joins. A watched one is closed. */
static struct burst *burst_for(struct wg_outbox *box, struct wg_peer *peer)
{
	const size_t next = box->burst_count;

	if (next && box->targets[next - 1].peer == peer && !box->bursts[next - 1].is_watched)
		return &box->bursts[next - 1];
	box->burst_count++;
	box->targets[next] =
		(struct wg_target){peer, peer->path, peer->path.local.family != 0, false};
	box->bursts[next] = (struct burst){.path = &box->targets[next].path,
					   .packets = &box->datagrams[box->count]};
	return &box->bursts[next];
}

static void watch(struct wg_outbox *box, size_t burst)
{
	box->bursts[burst].is_watched = true;
	box->bursts[burst].ticket = wg_pacing_ticket(box->targets[burst].peer);
}

/* Makes a datagram of @packet where it lies. Returns false, with nothing changed, if @session
 * cannot send. */
MUST_USE static bool outbox_add_under(struct wg_outbox *box, struct wg_peer *peer,
				      struct wg_session *session, const struct packet *packet,
				      const struct instant *now)
{
	uint64_t counter;

	if (!wg_session_take_counter(session, &counter, now))
		return false;

	struct wg_transport *header = (void *)(packet->data - sizeof(*header));
	size_t len = packet->len + inner_padding(packet->len, peer->device->mtu);

	store_le32(header->type, WG_MSG_TRANSPORT);
	store_le32(header->receiver, session->remote_index);
	store_le64(header->counter, counter);
	/* A fixed length is one store. The tag overwrites what is too much. */
	memset(&packet->data[packet->len], 0, INNER_PADDING_MULTIPLE);

	box->jobs[box->count] = (struct aead_job){
		.key = &session->keys.send, .counter = counter, .data = packet->data, .len = len};
	box->datagrams[box->count] = (struct packet){
		.data = (uint8_t *)header,
		.len = len + WG_TRANSPORT_OVERHEAD,
		.tos = packet->len && !frame_begins(packet->data, packet->len)
			       ? wg_ecn_encapsulate(packet->data)
			       : 0,
	};
	burst_for(box, peer)->count++;
	box->count++;
	return true;
}

MUST_USE static bool outbox_add(struct wg_outbox *box, struct wg_peer *peer,
				const struct packet *packet, const struct instant *now)
{
	const bool is_piece = frame_begins(packet->data, packet->len);

	return outbox_add_under(
		box, peer, is_piece ? wg_channel_of(peer, now) : peer->slots.at[WG_SLOT_CURRENT],
		packet, now);
}

/* What the sender has learned of a path still holds if the peer has not moved. */
static void learn(const struct wg_target *target)
{
	struct path *path = &target->peer->path;

	if (!path_is_like(path, &target->path))
		return;
	path->refuses_gso |= target->path.refuses_gso;
	if (target->had_source && !target->path.local.family)
		path_forget_source(path);
}

/* Before the datagrams leave, since another lane may take the answer before this one is back. */
static void set_timers(struct wg_outbox *box, const struct instant *now)
{
	for (size_t i = 0; i < box->burst_count; i++) {
		/* A keepalive always goes alone. */
		const bool has_data = box->bursts[i].packets[0].len > WG_TRANSPORT_OVERHEAD;

		box->targets[i].wants_rekey =
			wg_timers_transport_sent(box->targets[i].peer, has_data, now);
	}
}

void wg_device_sent(struct wg_outbox *box, const struct instant *now)
{
	for (size_t i = 0; i < box->burst_count; i++) {
		const struct burst *burst = &box->bursts[i];
		struct wg_peer *peer = box->targets[i].peer;

		learn(&box->targets[i]);
		peer->tx_bytes += burst->sent_len;
		peer->is_unreachable = !burst->sent_len;
		if (box->targets[i].wants_rekey)
			wg_initiator_request(peer, now);
	}
	wg_copies_free(&box->released);
}

static void outbox_send(struct wg_outbox *box, struct wg_device *device, const struct instant *now)
{
	aead_seal_batch(box->jobs, box->count);
	if (box->count)
		device->wire->send(device->wire, box->bursts, box->burst_count);
	wg_device_sent(box, now);
}

void wg_peer_flush(struct wg_peer *peer, const struct instant *now)
{
	uint8_t room[PACKET_HEADROOM + PACKET_TAILROOM];
	const struct packet keepalive = {.data = &room[PACKET_HEADROOM]};
	const struct wg_copy *staged;
	struct wg_outbox box;
	size_t taken = 0;

	if (!endpoint_is_set(&peer->path.remote))
		return;
	outbox_init(&box);
	STAILQ_FOREACH (staged, &peer->staged.packets, link) {
		if (!outbox_add(&box, peer, &staged->packet, now))
			break;
		taken++;
	}
	if (taken || (peer->keepalive_staged && outbox_add(&box, peer, &keepalive, now)))
		peer->keepalive_staged = false;
	set_timers(&box, now);
	outbox_send(&box, peer->device, now);
	wg_staged_drop(&peer->staged, &peer->device->staged_len, taken);
	if (peer->staged.count || peer->keepalive_staged)
		wg_initiator_request(peer, now);
}

bool wg_send_frame(struct wg_peer *peer, struct wg_session *session,
		   const struct channel_frame *frame, const struct wg_sending *how,
		   const struct instant *now)
{
	const struct packet blank = {.len = MAX(how->len, FRAME_HEADER_LEN + (size_t)frame->len)};
	struct wg_copy *copy =
		session && session->is_with_wgd && endpoint_is_set(&peer->path.remote)
			? wg_copy_new(&blank)
			: NULL;
	struct wg_outbox box;

	if (!copy)
		return false;
	frame_write(memset(copy->packet.data, 0, blank.len), frame);
	outbox_init(&box);
	if (outbox_add_under(&box, peer, session, &copy->packet, now)) {
		if (how->path)
			box.targets->path = *how->path;
		aead_seal_batch(box.jobs, 1);
		peer->device->wire->send(peer->device->wire, box.bursts, 1);
		learn(box.targets);
		peer->tx_bytes += box.bursts->sent_len;
	}
	free(copy);
	return box.count != 0;
}

bool wg_peer_send_frame(struct wg_peer *peer, const struct channel_frame *frame,
			const struct instant *now)
{
	return wg_send_frame(peer, peer->slots.at[WG_SLOT_CURRENT], frame, &(struct wg_sending){0},
			     now);
}

void wg_send_keepalive(struct wg_peer *peer, const struct instant *now)
{
	peer->keepalive_staged = true;
	wg_peer_flush(peer, now);
}

void wg_send_discard(struct wg_peer *peer, enum wg_verdict reason)
{
	for (struct wg_copy *copy; (copy = wg_gather_pop(&peer->device->gather, &peer->pile));
	     free(copy))
		peer->device->drops[reason]++;
	peer->device->drops[reason] += peer->staged.count + wg_pacing_stop(peer);
	wg_staged_drop(&peer->staged, &peer->device->staged_len, peer->staged.count);
	peer->keepalive_staged = false;
}

static void report_unreachable(struct wg_device *device, const struct packet *packet,
			       const struct instant *now)
{
	uint8_t bytes[WG_ICMP_MAX];
	struct packet error = {.data = bytes,
			       .len = wg_icmp_unreachable(bytes, packet->data, packet->len)};

	if (error.len && rate_take(&device->icmp_bucket, ICMP_COST_NS, ICMP_BURST, now))
		device->wire->deliver(device->wire, &error, 1);
}

/* Whether @packet carries a transport message that we sealed for this very peer. Sealed again it
 * would come back again, longer each time, and multiply as fragments. */
static bool is_our_own(const struct wg_peer *peer, const struct packet *packet)
{
	const struct wg_session *session = peer->slots.at[WG_SLOT_CURRENT];
	size_t at = inner_udp_payload_at(packet->data, packet->len);

	if (at == 0 || at + sizeof(struct wg_transport) > packet->len || !session)
		return false;

	const struct wg_transport *header = (const void *)&packet->data[at];

	return load_le32(header->type) == WG_MSG_TRANSPORT &&
	       load_le32(header->receiver) == session->remote_index;
}

static enum wg_verdict route(const struct wg_device *device, struct wg_last_lookup *last,
			     struct wg_peer **out, const struct packet *packet)
{
	if (!device->up)
		return WG_DROP_LINK_DOWN;
	if (!inner_has_header(packet->data, packet->len))
		return WG_DROP_NOT_IP;
	if (packet->len > PACKET_LEN_MAX)
		return WG_DROP_TOO_BIG;

	struct wg_prefixes *owner =
		wg_allowed_ips_find(&device->allowed_ips, last, inner_family(packet->data),
				    inner_destination(packet->data));

	if (!owner)
		return WG_DROP_NO_ROUTE;
	*out = CONTAINER_OF(owner, struct wg_peer, prefixes);
	if ((*out)->is_closed)
		return WG_DROP_CLOSED;
	if (!wg_destinations_allow_to_peer(&(*out)->destinations, packet->data, packet->len))
		return WG_DROP_NOT_ALLOWED;
	if (is_our_own(*out, packet))
		return WG_DROP_ROUTING_LOOP;
	return endpoint_is_set(&(*out)->path.remote) ? WG_OK : WG_DROP_NO_ENDPOINT;
}

/* A session that becomes able to send is flushed at once, so nothing overtakes a staged packet.
 * @asked is the peer for which this batch has last requested a handshake. */
static enum wg_verdict add_or_stage(struct wg_outbox *box, struct wg_peer *peer,
				    const struct packet *packet, const struct wg_peer **asked,
				    const struct instant *now)
{
	struct wg_device *device = peer->device;

	if (outbox_add(box, peer, packet, now))
		return WG_OK;
	if (frame_begins(packet->data,
			 packet->len)) /* A piece is only for the channel that it was cut for. */
		return WG_DROP_EXPIRED;

	const enum wg_verdict verdict = wg_staged_push(&peer->staged, &device->staged_len,
						       &device->drops[WG_DROP_STAGE_FULL], packet);

	if (peer != *asked)
		wg_initiator_request(peer, now);
	*asked = peer;
	return verdict;
}

static enum wg_verdict dispatch(struct wg_outbox *box, struct wg_peer *peer,
				const struct packet *packet, const struct wg_peer **asked,
				const struct instant *now)
{
	return peer->pacer ? wg_pacing_push(peer, packet, now)
			   : add_or_stage(box, peer, packet, asked, now);
}

static uint32_t limit_of(const struct wg_peer *peer, const struct instant *now)
{
	const struct wg_search *search = &peer->prober.search;

	return search->limit < search->top && peer->prober.is_on && !path_is_stream(&peer->path) &&
			       wg_channel_of(peer, now)
		       ? search->limit
		       : UINT32_MAX;
}

uint32_t wg_device_limit_for(const struct wg_device *device, const uint8_t *ip, size_t len,
			     const struct instant *now)
{
	struct wg_prefixes *owner =
		inner_has_header(ip, len)
			? wg_allowed_ips_find(&device->allowed_ips, &(struct wg_last_lookup){0},
					      inner_family(ip), inner_destination(ip))
			: NULL;

	return owner ? limit_of(CONTAINER_OF(owner, struct wg_peer, prefixes), now) : UINT32_MAX;
}

/* Counts a large packet towards the next search. Returns whether it is too large. */
static bool must_cut(struct wg_outbox *box, struct wg_peer *peer, size_t len,
		     const struct instant *now)
{
	if (len < SEARCH_FLOOR || !peer->prober.is_on || path_is_stream(&peer->path))
		return false;
	if (peer->prober.large_count < BUSY_LARGE_PACKETS) {
		peer->prober.large_count++;
		wg_timers_plan_search(peer, now);
	}

	const uint32_t limit = limit_of(peer, now);

	box->met_narrow_path |= limit != UINT32_MAX;
	return len > limit;
}

/* Pieces are gathered, since the box may have no room for them all. So is what follows them. */
static enum wg_verdict cut(struct wg_peer *peer, const struct packet *packet)
{
	const size_t count = wg_pieces_count(packet->len, peer->prober.search.limit);
	uint8_t bytes[FRAME_HEADER_LEN + FRAME_BODY_MAX];
	enum wg_verdict verdict = WG_OK;
	struct channel_frame piece;

	const uint32_t id = (uint32_t)wg_fair_flow_of(packet, &peer->device->hash_key) << 24 |
			    (++peer->piece_id & 0xffffff);

	for (size_t i = 0; i < count && verdict == WG_OK; i++) {
		wg_piece_write(&piece, packet, id, i, count);
		verdict = wg_gather_push(
			&peer->device->gather, &peer->pile,
			&(struct packet){.data = bytes, .len = frame_write(bytes, &piece)});
	}
	return verdict;
}

static void send_gathered(struct wg_device *device, struct wg_outbox *box,
			  const struct instant *now)
{
	const struct wg_peer *asked = NULL;

	while (device->gather.len && box->count < BATCH_OF_INPUT) {
		struct wg_peer *peer =
			CONTAINER_OF(TAILQ_FIRST(&device->gather.piles), struct wg_peer, pile);
		struct wg_copy *copy = wg_gather_pop(&device->gather, &peer->pile);

		STAILQ_INSERT_TAIL(&box->released, copy, link);
		wg_count(device, dispatch(box, peer, &copy->packet, &asked, now));
	}
}

/* Takes one burst from a paced peer. */
static void release(struct wg_outbox *box, struct wg_peer *peer, const struct instant *now)
{
	const size_t len_max = wg_pacing_burst_len(peer), count_before = box->count;
	const struct wg_peer *asked = NULL;
	struct wg_copy *copy;

	for (size_t len = 0;
	     len < len_max && box->count < BATCH_MAX && (copy = wg_pacing_release(peer, now));
	     len += copy->packet.len) {
		STAILQ_INSERT_TAIL(&box->released, copy, link);
		wg_count(peer->device, add_or_stage(box, peer, &copy->packet, &asked, now));
	}
	if (box->count > count_before)
		watch(box, box->burst_count - 1);
}

/* A watched send that fails loses every report that is still to come. */
static void probe(struct wg_outbox *box, size_t burst)
{
	if (!box->targets[burst].peer->is_unreachable)
		watch(box, burst);
}

bool wg_device_has_ready(const struct wg_device *device)
{
	return device->gather.len || !TAILQ_EMPTY(&device->ready);
}

void wg_device_route(struct wg_device *device, struct wg_outbox *box, struct packet *packets,
		     size_t count, struct wg_pressure pressure, const struct instant *now)
{

	struct wg_last_lookup last = {0};
	const struct wg_peer *asked = NULL;

	assert(count <= BATCH_MAX);
	outbox_init(box);
	for (const struct packet *packet = packets; packet < &packets[count]; packet++) {
		struct wg_peer *peer = NULL;
		enum wg_verdict verdict = route(device, &last, &peer, packet);

		if (verdict == WG_OK &&
		    device->gather.len >
			    2 * GATHER_LEN_MAX) /* Pieces outnumber what a box takes. */
			verdict = WG_DROP_CONGESTED;
		else if (verdict == WG_OK && must_cut(box, peer, packet->len, now))
			verdict = cut(peer, packet);
		else if (verdict == WG_OK)
			verdict = device->gather.len || device->is_scattered
					  ? wg_gather_push(&device->gather, &peer->pile, packet)
					  : dispatch(box, peer, packet, &asked, now);
		if (verdict == WG_DROP_NO_ROUTE || verdict == WG_DROP_NO_ENDPOINT)
			report_unreachable(device, packet, now);
		wg_count(device, verdict);
	}
	if (!pressure.of_input || device->gather.len > GATHER_LEN_MAX)
		send_gathered(device, box, now);
	device->is_scattered = pressure.of_input && box->burst_count >= GATHER_BURSTS_MIN;
	if (pressure.of_socket && box->burst_count)
		probe(box, device->probe_count++ % box->burst_count);
	while (!TAILQ_EMPTY(&device->ready) && box->count < BATCH_MAX)
		release(box, wg_pacing_take_turn(device), now);
	set_timers(box, now);
}

void wg_device_send(struct wg_device *device, struct packet *packets, size_t count,
		    const struct instant *now)
{
	struct wg_outbox box;

	wg_device_route(device, &box, packets, count, (struct wg_pressure){0}, now);
	outbox_send(&box, device, now);
}
