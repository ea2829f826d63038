#include "daemon/node/schedule.h"

/* Early exchanges start this far apart, and the gap doubles until a handshake completes. It stays
 * short while somebody waits, so that a long outage is not followed by a long recovery. */
#define HEAL_GAP_MIN_NS (5 * NS_PER_S)
#define HEAL_GAP_WAITING_NS (10 * NS_PER_S)
#define HEAL_GAP_MAX_NS (120 * NS_PER_S)

/* Between single InitHellos: to an absent peer, and to one whose initiations invite them. */
#define ABSENT_GAP_NS (60 * NS_PER_S)
#define INVITED_GAP_NS NS_PER_S

/* A call is so many single InitHellos, and then the peer counts as one that has left. */
#define CALL_HELLOS 3
#define CALL_GAP_NS (5 * NS_PER_S)

/* An unanswered exchange asks this often for another address: after one resend at least. */
#define UNREACHABLE_GAP_NS (10 * NS_PER_S)

/* Timed exchanges take turns, so that a hub's peers, which all start together, do not all rotate
 * together. A round of turns ends well before the other ends step in, 10 s after us. */
#define TURN_NS (5 * NS_PER_MS)
#define ROUND_NS (8 * NS_PER_S)

void schedule_init(struct schedule *schedule)
{
	*schedule = (struct schedule){
		.begun_ns = TIME_NEVER,
		.calling_ns = TIME_NEVER,
		.turn_ns = TIME_NEVER,
		.patience_ns = TIME_NEVER,
	};
}

void schedule_call(struct schedule *schedule)
{
	schedule->calls_left = CALL_HELLOS;
}

void schedule_on_wireguard(struct schedule *schedule, enum wg_event event)
{
	switch (event) {
	case WG_EVENT_ESTABLISHED:
		schedule->heal = false;
		schedule->heal_gap_ns = 0;
		break;
	case WG_EVENT_KEY_WANTED:
	case WG_EVENT_UNANSWERED:
	case WG_EVENT_REFUSED:
	case WG_EVENT_UNCONFIRMED:
		schedule->heal = true;
		break;
	case WG_EVENT_KEYLESS:
		schedule->invited = true;
		break;
	default:
		break;
	}
}

void schedule_on_rosenpass(struct exchange *exchange, enum rp_event_kind kind,
			   const struct instant *now)
{
	struct schedule *s = &exchange->schedule;

	if (kind == RP_EVENT_KEY) {
		s->heal = s->invited = s->unanswered = s->absent = false;
		s->calling_ns = s->patience_ns = TIME_NEVER;
		s->calls_left = 0;
		/* The new key gets its chance, whoever began: a sidecar takes a moment to set it.
		 */
		s->begun_ns = now->ns;
	}
	if (kind == RP_EVENT_CONFIRMED && exchange->peer->node->setup.keys_only)
		s->heal_gap_ns = 0;
	/* Patience runs only while we wait for RespHello. */
	if (kind == RP_EVENT_ABANDONED && s->patience_ns != TIME_NEVER) {
		s->absent = true;
		s->patience_ns = TIME_NEVER;
	}
}

struct path schedule_path(const struct exchange *exchange, const struct instant *now)
{
	const struct node *node = exchange->peer->node;
	bool second_port = node->has_rosenpass_port || node->setup.keys_only;
	struct wg_peer_report wireguard;

	if (endpoint_is_set(&exchange->endpoint))
		return (struct path){.remote = exchange->endpoint,
				     .port = second_port ? PORT_ROSENPASS : PORT_MAIN};
	if (second_port && endpoint_is_set(&exchange->handover.caller.remote))
		return exchange->handover.caller;
	if (exchange->settings.has_endpoint || node->setup.keys_only)
		return (struct path){0};
	wg_peer_report(exchange->peer->wireguard, &wireguard, now);
	return wireguard.path;
}

static uint64_t after_last(const struct schedule *s, uint64_t gap_ns)
{
	return s->begun_ns == TIME_NEVER ? 0 : s->begun_ns + gap_ns;
}

uint64_t schedule_timed_ns(const struct exchange *exchange, const struct instant *now)
{
	const struct schedule *s = &exchange->schedule;
	const struct peer *peer = exchange->peer;
	const struct path path = schedule_path(exchange, now);
	struct wg_peer_report session;

	wg_peer_report(peer->wireguard, &session, now);
	bool configured = exchange->settings.has_endpoint || peer->has_endpoint || peer->ways.tcp;
	bool present = session.sending || exchange_key_in_use(exchange, now);

	/* A server forgets the clients that have left. */
	if (!peer->node->up || !endpoint_is_set(&path.remote) || !(configured || present))
		return TIME_NEVER;
	return s->absent ? after_last(s, ABSENT_GAP_NS)
			 : rp_peer_report(exchange->rosenpass)->rekey_due_ns;
}

void schedule_begin(struct exchange *exchange, enum rp_effort effort, const struct instant *now)
{
	struct schedule *s = &exchange->schedule;
	const struct path path = schedule_path(exchange, now);

	s->effort = effort;
	s->begun_ns = now->ns;
	s->turn_ns = TIME_NEVER;
	s->invited = false;
	s->calling_ns = MIN(s->calling_ns, now->ns);
	s->patience_ns = MIN(s->patience_ns, now->ns + EXCHANGE_PATIENCE_NS);
	rp_peer_set_path(exchange->rosenpass, &path);
	rp_peer_begin(exchange->rosenpass, effort, now);
	peer_wake(exchange->peer, now); /* Its ways count from here. */
}

static enum rp_phase phase(const struct exchange *exchange)
{
	return rp_peer_report(exchange->rosenpass)->phase;
}

static bool persisting(const struct exchange *exchange)
{
	return phase(exchange) == RP_CONFIRMING ||
	       (phase(exchange) == RP_GREETING && exchange->schedule.effort == RP_PERSIST);
}

/* Each of the next four acts if its moment has come, and returns its next deadline. */

/* The peer is there now, so it gets an InitHello now, even if a resend would follow later. */
static uint64_t accept_invitation(struct exchange *exchange, const struct instant *now)
{
	const struct schedule *s = &exchange->schedule;
	uint64_t due_ns = s->invited ? after_last(s, INVITED_GAP_NS) : TIME_NEVER;

	if (due_ns > now->ns)
		return due_ns;
	schedule_begin(exchange, persisting(exchange) ? RP_PERSIST : RP_ONCE, now);
	return TIME_NEVER;
}

static uint64_t heal(struct exchange *exchange, const struct instant *now)
{
	struct schedule *s = &exchange->schedule;
	const struct keyring *keys = &exchange->handover.keys;
	const struct held_key *newest = keyring_newest(keys, now);
	bool stranded = newest && !newest->confirmed && !s->absent; /* Our InitConfs were lost. */
	struct wg_peer_report wireguard;

	if (persisting(exchange))
		s->heal = false;
	if (persisting(exchange) || !(s->heal || stranded))
		return TIME_NEVER;

	wg_peer_report(exchange->peer->wireguard, &wireguard, now);
	bool waiting = wireguard.staged || !keyring_newest_confirmed(keys, now);
	uint64_t gap_ns = MIN(s->heal_gap_ns, waiting ? HEAL_GAP_WAITING_NS : HEAL_GAP_MAX_NS);
	uint64_t due_ns = after_last(s, newest ? MAX(gap_ns, HEAL_GAP_MIN_NS) : gap_ns);

	if (due_ns > now->ns)
		return due_ns;
	s->heal = false;
	s->heal_gap_ns = MIN(MAX(2 * s->heal_gap_ns, HEAL_GAP_MIN_NS), HEAL_GAP_MAX_NS);
	schedule_begin(exchange, RP_PERSIST, now);
	return TIME_NEVER;
}

static uint64_t rotate(struct exchange *exchange, const struct instant *now)
{
	struct schedule *s = &exchange->schedule;
	struct node *node = exchange->peer->node;
	uint64_t timed_ns = schedule_timed_ns(exchange, now);
	uint64_t due_ns = phase(exchange) == RP_IDLE ? timed_ns : TIME_NEVER;

	/* A call takes its turn as a timed exchange does, and is needless beside one. */
	if (timed_ns != TIME_NEVER || persisting(exchange))
		s->calls_left = 0;
	if (s->calls_left)
		due_ns = after_last(s, CALL_GAP_NS);
	if (due_ns > now->ns) {
		s->turn_ns = TIME_NEVER;
		return due_ns;
	}
	if (s->turn_ns == TIME_NEVER) {
		s->turn_ns = MAX(now->ns, node->next_turn_ns);
		node->next_turn_ns = s->turn_ns + MIN(TURN_NS, ROUND_NS / node->settings.count);
	}
	if (s->turn_ns > now->ns)
		return s->turn_ns;
	schedule_begin(exchange, s->absent || s->calls_left ? RP_ONCE : RP_PERSIST, now);
	if (s->calls_left) {
		/* That a client has left is no failure. */
		s->calling_ns = s->patience_ns = TIME_NEVER;
		s->calls_left--;
	}
	return s->calls_left ? after_last(s, CALL_GAP_NS) : TIME_NEVER;
}

static uint64_t lose_patience(struct exchange *exchange, const struct instant *now)
{
	struct schedule *s = &exchange->schedule;
	struct wg_peer_report wireguard;

	if (s->patience_ns > now->ns)
		return s->patience_ns;
	s->unanswered = true;
	s->patience_ns = now->ns + UNREACHABLE_GAP_NS;
	/* If WireGuard hears the peer at this very endpoint, another address would not help. */
	wg_peer_report(exchange->peer->wireguard, &wireguard, now);
	bool silent = age_ns(wireguard.heard_ns, now) > UNREACHABLE_GAP_NS;

	if (exchange->settings.has_endpoint || silent)
		exchange->peer->unreachable = true;
	/* WireGuard does this when it retries, but without a key it never gets that far. */
	if (silent)
		peer_forget_source(exchange->peer);
	return s->patience_ns;
}

uint64_t schedule_update(struct exchange *exchange, const struct instant *now)
{
	struct schedule *s = &exchange->schedule;
	const struct path path = schedule_path(exchange, now);

	rp_peer_set_path(exchange->rosenpass, &path);
	if (!exchange->peer->node->up) {
		rp_peer_cancel(exchange->rosenpass);
		schedule_init(s);
		return TIME_NEVER;
	}
	if (!endpoint_is_set(&path.remote)) {
		rp_peer_cancel(exchange->rosenpass);
		s->heal = s->invited = false;
		s->turn_ns = s->patience_ns = TIME_NEVER;
		return TIME_NEVER;
	}

	uint64_t invitation_ns = accept_invitation(exchange, now);
	uint64_t heal_ns = heal(exchange, now);
	uint64_t rotation_ns = rotate(exchange, now);
	uint64_t patience_ns = lose_patience(exchange, now);

	return MIN(MIN(invitation_ns, heal_ns), MIN(rotation_ns, patience_ns));
}
