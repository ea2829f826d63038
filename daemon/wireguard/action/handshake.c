#include "daemon/wireguard/action/handshake.h"

#include <stdlib.h>

static void send_one(struct wg_peer *peer, void *bytes, size_t len)
{
	peer->tx_bytes += wire_send_one(peer->device->wire, &peer->path,
					(struct packet){bytes, len, WG_HANDSHAKE_TOS});
}

void wg_handshake_send(struct wg_peer *peer, const struct wg_fields *message, bool in_parts,
		       const struct instant *now)
{
	const size_t len = wg_fields_len(message);
	uint8_t bytes[WG_HYBRID_INITIATION_LEN];
	struct wg_part parts[2];

	wg_fields_write(bytes, message);
	wg_cookie_add_macs(&peer->cookies, bytes, len, &peer->key, now);
	peer->handshake_sent_ns = now->ns;
	if (!in_parts) {
		send_one(peer, bytes, len);
		return;
	}
	wg_parts_split(parts, bytes);
	for (size_t i = 0; i < ARRAY_LEN(parts); i++) {
		wg_cookie_sign_part(&parts[i], &peer->key);
		send_one(peer, &parts[i], sizeof(parts[i]));
	}
}

struct wg_session *wg_handshake_new_session(const struct noise_keys *keys,
					    const struct wg_fields *message)
{
	struct wg_session *session = calloc(1, sizeof(*session));

	if (!session)
		return NULL;
	session->keys = *keys;
	session->kind = message->kind;
	session->initiator = message->type[0] == WG_MSG_RESPONSE;
	session->remote_index = load_le32(session->initiator ? message->response.sender
							     : message->initiation.sender);
	return session;
}

enum wg_verdict wg_handshake_take_cookie(struct wg_device *device,
					 const struct wg_cookie_reply *reply,
					 const struct instant *now)
{
	/* A session will do: the index of a response has passed to one already. */
	const struct wg_index *index = wg_index_find(&device->indices, load_le32(reply->receiver));

	if (!index)
		return WG_DROP_UNKNOWN_INDEX;
	return wg_cookie_take_reply(&index->peer->cookies, reply, &index->peer->key, now);
}
