/* The keys and counters that one handshake yields, and the rules for using them on a packet. */
#pragma once

#include "crypto/vector/batch.h"
#include "daemon/wireguard/handshake/noise.h"
#include "daemon/wireguard/session/constants.h"
#include "daemon/wireguard/session/index.h"
#include "daemon/wireguard/session/replay.h"

struct wg_session {
	struct wg_index index;
	uint32_t remote_index;
	bool initiator;
	enum wg_kind kind;
	bool has_psk;	  /* The preshared key that made it was not zero. */
	bool is_with_wgd; /* Its initiation was marked, or it has carried a hello. */
	bool barred;	  /* From sending: it was made under an identity that is no longer ours. */
	uint64_t born_ns;
	uint64_t expires_ns; /* REJECT_AFTER_TIME after birth, at the latest. */
	uint64_t psk_id;
	uint64_t send_counter;
	struct noise_keys keys;
	struct wg_replay replay;
};

/* Checked at each use, so that a late timer cannot extend a key's life. Both accept NULL. */
static inline bool wg_session_is_live(const struct wg_session *session, const struct instant *now)
{
	return session && now->ns < session->expires_ns;
}

static inline bool wg_session_can_send(const struct wg_session *session, const struct instant *now)
{
	return wg_session_is_live(session, now) && !session->barred &&
	       session->send_counter < REJECT_AFTER_MESSAGES;
}

/* The only source of nonces. Returns false if the session cannot send. */
MUST_USE static inline bool wg_session_take_counter(struct wg_session *session, uint64_t *out,
						    const struct instant *now)
{
	if (!wg_session_can_send(session, now))
		return false;
	*out = session->send_counter++;
	return true;
}

/* Judges a job that has been opened: the tag first, and only then the window. */
MUST_USE static inline enum wg_verdict wg_session_accept(struct wg_session *session,
							 const struct aead_job *job)
{
	if (!job->authentic)
		return WG_DROP_BAD_TAG;
	return wg_replay_accept(&session->replay, job->counter) ? WG_OK : WG_DROP_REPLAY;
}
