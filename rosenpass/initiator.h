/* Our own exchanges: InitHello until RespHello comes, then InitConf until EmptyData does.
 * Messages have passed the gate and, if they have one, the mac. */
#pragma once

#include "rosenpass/state.h"

void rp_initiator_prepare_job(struct rp_peer *peer, struct rp_job *job);
void rp_initiator_on_timer(struct rp_peer *peer, const struct instant *now);
enum rp_verdict rp_on_resp_hello(struct rp_server *server, const struct rp_message *message,
				 enum rp_hash hash, const struct path *from,
				 const struct instant *now);
enum rp_verdict rp_on_empty_data(struct rp_server *server, const struct rp_message *message,
				 enum rp_hash hash, const struct instant *now);
enum rp_verdict rp_on_cookie_reply(struct rp_server *server, const struct rp_message *message,
				   const struct instant *now);
