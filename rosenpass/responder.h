/* Answering. An InitHello takes two tasks of the worker, with a look-up of the peer between them,
 * and leaves nothing with that peer but evidence. Only InitConf authenticates the initiator.
 * Messages have passed the gate and, if they have one, the mac. */
#pragma once

#include "rosenpass/state.h"

/* Leaves the job without a task if no InitHello is due. */
void rp_responder_prepare_job(struct rp_server *server, struct rp_job *job,
			      const struct instant *now);
enum rp_verdict rp_on_init_hello(struct rp_server *server, const struct rp_message *message,
				 enum rp_hash hash, const struct path *from,
				 const struct instant *now);
enum rp_verdict rp_on_init_conf(struct rp_server *server, const struct rp_message *message,
				enum rp_hash hash, const struct path *from,
				const struct instant *now);
