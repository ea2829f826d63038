/* A naive Rosenpass: one end of one exchange, written with offsets into whole datagrams. It caches
 * nothing and calls nothing in rosenpass/. Whatever it is given must be right, or the law fails. */
#pragma once

#include "tests/laws/rosenpass/party.h"

struct model {
	enum rp_profile profile;
	const struct key_pair *ours, *theirs;
	struct sym_key psk;

	struct sym_key ck;
	struct kyber_secret eski;
	uint8_t sidi[4], sidr[4];
	uint8_t biscuit[116];
};

/* As initiator. */
struct rp_frame model_init_hello(struct model *m);
struct rp_frame model_init_conf(struct model *m, const struct rp_frame *resp_hello);
void model_take_empty_data(const struct model *m, const struct rp_frame *empty_data);
/* @hello again, with the cookie that @reply allows. */
struct rp_frame model_obey_cookie(const struct model *m, const struct rp_frame *hello,
				  const struct rp_frame *reply);

/* As responder. */
struct rp_frame model_resp_hello(struct model *m, const struct rp_frame *init_hello);
struct rp_frame model_empty_data(struct model *m, const struct rp_frame *init_conf,
				 uint64_t counter);
/* Also writes what @hello must become. */
struct rp_frame model_cookie_reply(const struct model *m, const struct rp_frame *hello,
				   struct rp_frame *stamped);

/* The output key, for the labels up to NULL. */
struct sym_key model_output_key(const struct model *m, const char *const labels[]);
