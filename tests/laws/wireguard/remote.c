/* The far ends of the rig's peers, and snapshots of their near ends. */
#include "tests/laws/wireguard/rig.h"

#define PACKET_MAX 65536

static const struct ip_addr local_v4 = {AF_INET, {10, 9, 9, 9}};

struct wg_peer_report remote_report(const struct remote *remote)
{
	struct wg_peer_report report;

	wg_peer_report(remote->peer, &report, &remote->rig->now);
	return report;
}

static void begin_handshake(struct remote *remote)
{
	remote->handshake = (struct model_handshake){
		.hybrid = rig_kind == WG_HYBRID,
		.ephemeral = rig_draw_party(remote->rig),
		.index = (uint32_t)rng_below(remote->rig->source, UINT64_C(1) << 32),
	};
	if (rig_kind == WG_HYBRID) {
		rng_fill(remote->rig->source, remote->handshake.kem_seed, 64);
		rng_fill(remote->rig->source, remote->handshake.kem_m, 32);
	}
}

void remote_write_initiation(struct remote *remote, uint8_t *out)
{
	begin_handshake(remote);
	memcpy(remote->handshake.remote_static, remote->rig->party.public, 32);
	model_timestamp(remote->handshake.timestamp, &remote->rig->now.wall);
	model_write_initiation(&remote->handshake, out, &remote->party);
}

bool remote_read_response(struct remote *remote, const struct record *response)
{
	if (response->len != RESPONSE_LEN ||
	    !model_read_response(&remote->handshake, response->data, &remote->party,
				 remote->psk.bytes))
		return false;
	remote->session = model_derive(&remote->handshake, true);
	return true;
}

void remote_write_response(struct remote *remote, uint8_t *out, const struct record *initiation)
{
	begin_handshake(remote);
	assert(initiation->len == INITIATION_LEN);

	bool good = model_read_initiation(&remote->handshake, initiation->data, &remote->party);

	assert(good);
	model_write_response(&remote->handshake, out, remote->psk.bytes);
	remote->session = model_derive(&remote->handshake, false);
}

enum wg_verdict remote_initiates(struct remote *remote)
{
	struct rig *rig = remote->rig;
	size_t response_at = rig->sent.count;
	uint8_t message[MODEL_MESSAGE_MAX];

	remote_write_initiation(remote, message);

	enum wg_verdict verdict = rig_receive(rig, &remote->path, message, INITIATION_LEN);
	bool answered = rig->sent.count > response_at &&
			remote_read_response(remote, &rig->sent.at[response_at]);

	assert(answered == (verdict == WG_OK));
	return verdict;
}

enum wg_verdict remote_responds(struct remote *remote, const struct record *initiation)
{
	uint8_t message[MODEL_MESSAGE_MAX];

	remote_write_response(remote, message, initiation);
	return rig_receive(remote->rig, &remote->path, message, RESPONSE_LEN);
}

enum wg_verdict remote_sends(struct remote *remote, struct model_session *session, size_t len)
{
	static uint8_t packet[PACKET_MAX], message[PACKET_MAX + 32];

	if (len)
		model_packet(packet, len, &remote->v4, &local_v4);
	model_seal(session, message, packet, len);
	return rig_receive(remote->rig, &remote->path, message, len + 32);
}

enum wg_verdict remote_is_sent(struct remote *remote, size_t len)
{
	static uint8_t packet[PACKET_MAX];

	model_packet(packet, len, &local_v4, &remote->v4);
	return rig_send(remote->rig, packet, len);
}

bool remote_opens(const struct model_session *session, const struct record *record)
{
	static uint8_t plain[PACKET_MAX];

	return model_open(session, plain, record->data, record->len);
}

void remote_connect(struct remote *remote, bool device_initiates)
{
	struct rig *rig = remote->rig;
	enum wg_verdict verdict;

	rig_advance(rig, MILLIS(30));
	if (device_initiates) {
		wg_peer_initiate_now(remote->peer, &rig->now);
		verdict = remote_responds(remote, rig_last_sent(rig));
	} else {
		verdict = remote_initiates(remote);
		if (verdict == WG_OK)
			verdict = remote_sends(remote, &remote->session, 0);
	}
	assert(verdict == WG_OK);
	rig_clear(rig);
}

/* By memcpy(), so that the padding is copied too and snapshots compare as bytes. */
void rig_snapshot(const struct rig *rig, struct snapshot *out)
{
	memset(out, 0, sizeof(*out));
	for (size_t i = 0; i < RIG_REMOTES; i++) {
		struct wg_peer *peer = memcpy(&out->peers[i], rig->remotes[i].peer, sizeof(*peer));

		peer->old_timestamp_ns = 0;
		peer->has_static_shared = false;
		peer->static_shared = (struct dh_shared){0};
		peer->by_endpoint.next = peer->pending[WG_CLASSICAL].index.entry.next =
			peer->pending[WG_HYBRID].index.entry.next = NULL;
		peer->half = NULL;
		peer->timers.alarm = (struct timer){.due_ns = timer_due_ns(&peer->timers.alarm)};
		for (size_t slot = 0; slot < WG_SLOT_COUNT; slot++) {
			struct wg_session *session = &out->sessions[i][slot];

			if (peer->slots.at[slot])
				memcpy(session, peer->slots.at[slot], sizeof(*session));
			session->index.entry.next = NULL;
		}
	}
	out->identity = rig->device->identity;
	out->index_count = rig->device->indices.count;
	out->sent_count = rig->sent.count;
	out->delivered_count = rig->delivered.count;
}

static bool same_bytes(const void *a, const void *b, size_t len)
{
	return memcmp(a, b, len) == 0;
}

bool rig_is_unchanged(const struct rig *rig, const struct snapshot *before)
{
	struct snapshot after;

	rig_snapshot(rig, &after);
	return same_bytes(&after, before, sizeof(after));
}

bool remote_is_unchanged(const struct remote *remote, const struct snapshot *before)
{
	ptrdiff_t i = remote - remote->rig->remotes;
	struct snapshot after;

	rig_snapshot(remote->rig, &after);
	return same_bytes(&after.peers[i], &before->peers[i], sizeof(after.peers[i])) &&
	       same_bytes(after.sessions[i], before->sessions[i], sizeof(after.sessions[i]));
}
