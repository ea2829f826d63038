/* What both roles do with a peer. rosenpass.h declares the rest of peer.c. */
#pragma once

#include "rosenpass/state.h"

/* Undoes rp_peer_attach(), for a peer with no exchange of ours under way. */
void rp_peer_leave(struct rp_peer *peer);
/* Makes a peer whose key is hashed known by its ids. */
void rp_peer_name(struct rp_peer *peer);
struct rp_peer *rp_peer_find(const struct rp_server *server, enum rp_hash hash,
			     const struct sym_key *id);
/* Moves the peer to the end of @queue, unless it is there already. NULL is no queue. */
void rp_peer_enqueue(struct rp_peer *peer, struct rp_peer_queue *queue);
void rp_peer_frame(const struct rp_peer *peer, struct rp_frame *out, enum rp_type type,
		   const void *payload);
void rp_peer_tell(const struct rp_peer *peer, enum rp_event_kind kind, const struct instant *now);

enum rp_role {
	RP_INITIATOR,
	RP_RESPONDER,
	RP_CROSSED, /* Responder, while our own InitConf was under way. */
};

/* ICI7 and ICR7: gives the owner the key of the finished @chain. */
void rp_peer_go_live(struct rp_peer *peer, const struct rp_chain *chain, enum rp_role role,
		     const struct path *from, const struct instant *now);
