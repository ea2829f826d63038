#include "daemon/node/talk.h"

#include "daemon/node/describe.h"

#define HELLOS_MAX 3
#define HELLO_GAP_NS NS_PER_S

/* A frame can draw a longer answer. The burst is enough for a join that loses a third of them. */
#define FRAME_COST_NS (5 * NS_PER_MS)
#define FRAME_BURST 2048

/* A hello is one byte of flags and four of features. Later releases may add to it. */
#define HELLO_LEN 5
#define HELLO_IS_ANSWER 1
#define FEATURE_JOIN 1
#define FEATURE_PROBES 2

void talk_begin(struct peer *peer)
{
	peer->talk.hellos_left = HELLOS_MAX;
	peer->talk.hello_ns = 0;
}

static bool say_hello(struct peer *peer, uint8_t flags, const struct instant *now)
{
	struct channel_frame frame;

	frame_begin(&frame, FRAME_HELLO);
	frame_append(&frame, (const uint8_t[HELLO_LEN]){flags, FEATURE_JOIN | FEATURE_PROBES},
		     HELLO_LEN);
	return wg_peer_send_frame(peer->wireguard, &frame, now);
}

static bool answer_guest(struct peer *peer, struct channel_frame *reply,
			 const struct channel_frame *frame, const struct instant *now)
{
	const struct rp_identity *identity = rp_server_identity(peer->node->rosenpass);
	const struct desk_setting setting = {
		.own_key = identity ? identity->public->bytes : NULL,
		.upload_count = &peer->node->upload_count,
		.has_expired = now->wall.tv_sec >= peer->access->invited_until,
	};
	struct desk *desk = &peer->talk.desk;
	const bool was_empty = !desk->upload;
	const bool is_request = desk_answer(desk, reply, frame, &setting, now);

	if (desk->upload && (was_empty || desk->upload->stage == UPLOAD_OFFERED))
		peer_wake(peer, now);
	return is_request;
}

bool talk_on_frame(void *owner, struct channel_frame *reply, const struct channel_frame *frame,
		   const struct instant *now)
{
	struct peer *peer = owner;
	const struct node_setup *setup = &peer->node->setup;

	if (!setup->guest && !rate_take(&peer->talk.bucket, FRAME_COST_NS, FRAME_BURST, now))
		return false;
	if (frame->type == FRAME_HELLO && frame->len >= HELLO_LEN) {
		peer->talk.hellos_left = 0;
		wg_peer_set_probing(peer->wireguard, frame->body[1] & FEATURE_PROBES);
		peer->talk.owes_answer |= !(frame->body[0] & HELLO_IS_ANSWER);
		peer_wake(peer, now);
		return true;
	}
	if (peer->access->invited_until)
		return answer_guest(peer, reply, frame, now);
	return setup->guest && guest_take(setup->guest, frame, now);
}

/* Only a responder knows at first whom it is talking to. Any other hello is refused below. */
static uint64_t greet(struct peer *peer, const struct instant *now)
{
	struct talk *talk = &peer->talk;

	if (talk->owes_answer)
		say_hello(peer, HELLO_IS_ANSWER, now);
	talk->owes_answer = false;
	if (talk->hellos_left && talk->hello_ns <= now->ns) {
		talk->hellos_left = say_hello(peer, 0, now) ? talk->hellos_left - 1 : 0;
		talk->hello_ns = now->ns + HELLO_GAP_NS;
	}
	return talk->hellos_left ? talk->hello_ns : TIME_NEVER;
}

uint64_t talk_update(struct peer *peer, const struct instant *now)
{
	const struct node_setup *setup = &peer->node->setup;
	struct desk *desk = &peer->talk.desk;
	const struct join_offer *offer = desk_take_offer(desk);
	const uint64_t hello_ns = greet(peer, now);
	struct peer_status status;

	if (offer) {
		peer_status(peer, &status, now);
		setup->on_event(setup->context, &(struct node_event){.kind = NODE_EVENT_OFFER,
								     .peer = &status,
								     .offer = offer});
	}
	if (desk_deadline_ns(desk) <= now->ns)
		desk_clear(desk, &peer->node->upload_count);
	return MIN(hello_ns, desk_deadline_ns(desk));
}
