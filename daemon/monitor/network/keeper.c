#include "daemon/monitor/network/keeper.h"

#include "base/log.h"
#include "base/time/now.h"
#include "daemon/monitor/network/pass.h"
#include "daemon/monitor/network/plan/plan.h"

#include <string.h>

/* A storm of changes that cannot cause a leak spends one part in this many of its time on passes.
 */
#define PASS_SHARE 5
#define LATER_NS (100 * NS_PER_MS)
#define RETRY_NS (2 * NS_PER_S)

static void plan_pass(struct keeper *keeper, uint64_t due_ns)
{
	const uint64_t now_ns = instant_now().ns;

	if (ev_is_active(&keeper->next_pass) && keeper->next_pass_ns <= due_ns)
		return;
	keeper->next_pass_ns = due_ns;
	main_loop_set_timer(keeper->state->loop, &keeper->next_pass,
			    (double)(MAX(due_ns, now_ns) - now_ns) / NS_PER_S);
}

static void on_change(struct notices *notices, enum urgency urgency)
{
	struct keeper *keeper = CONTAINER_OF(notices, struct keeper, notices);
	const uint64_t due_ns = instant_now().ns + (urgency == URGENCY_LATER ? LATER_NS : 0);

	if (urgency == URGENCY_NOW)
		keeper_repair(keeper);
	else
		plan_pass(keeper, MAX(due_ns, keeper->rest_until_ns));
}

static void on_pass_due(struct ev_loop *ev, ev_timer *watcher, int events)
{
	(void)ev, (void)events;
	keeper_repair(CONTAINER_OF(watcher, struct keeper, next_pass));
}

void keeper_init(struct keeper *keeper, struct state_file *state, struct interface *interface)
{
	*keeper = (struct keeper){
		.state = state,
		.notices = {.interface = interface,
			    .tables = {&keeper->made.firewall.tables, &keeper->made.gateway.tables},
			    .on_change = on_change},
	};
	ev_init(&keeper->next_pass, on_pass_due);
	made_init(&keeper->made, state, interface);
}

static void stop(struct keeper *keeper)
{
	if (keeper->state->loop->ev) {
		notices_stop(&keeper->notices, keeper->state->loop->ev);
		ev_timer_stop(keeper->state->loop->ev, &keeper->next_pass);
	}
	intent_fini(&keeper->intent);
	intent_fini(&keeper->proposal);
	keeper->has_intent = keeper->has_proposal = false;
}

void keeper_fini(struct keeper *keeper)
{
	stop(keeper);
	made_fini(&keeper->made);
}

static bool listen_for_changes(struct keeper *keeper, struct error *error)
{
	const bool needs_others =
		plan_needs_others(&keeper->intent) || plan_needs_others(&keeper->proposal);

	keeper->notices.wants_settings = keeper->intent.gateway || keeper->proposal.gateway;
	keeper->notices.wants_firewall = needs_others || keeper->notices.wants_settings;
	keeper->notices.wants_all_routes = needs_others || keeper->made.from_hooks.is_running;
	return notices_start(&keeper->notices, keeper->state->loop->ev, error);
}

static bool run_pass(struct keeper *keeper, bool refuses_clashes, struct error *error)
{
	const struct wishes wishes = {keeper->has_intent ? &keeper->intent : NULL,
				      keeper->has_proposal ? &keeper->proposal : NULL,
				      refuses_clashes};
	const uint64_t start_ns = instant_now().ns;

	ev_timer_stop(keeper->state->loop->ev, &keeper->next_pass);

	const bool is_done =
		listen_for_changes(keeper, error) && pass_run(&keeper->made, &wishes, error);

	keeper->rest_until_ns = start_ns + PASS_SHARE * (instant_now().ns - start_ns);
	if (notices_pass_over_own(&keeper->notices))
		plan_pass(keeper, start_ns);
	return is_done;
}

void keeper_repair(struct keeper *keeper)
{
	struct error error;

	if (run_pass(keeper, false, &error)) {
		keeper->last_failure.text[0] = '\0';
		return;
	}
	if (strcmp(error.text, keeper->last_failure.text) != 0)
		log_warning("%s; will keep trying", error.text);
	keeper->last_failure = error;
	plan_pass(keeper, MAX(instant_now().ns + RETRY_NS, keeper->rest_until_ns));
}

bool keeper_propose(struct keeper *keeper, struct intent *intent, struct error *error)
{
	intent_fini(&keeper->proposal);
	keeper->proposal = *intent;
	keeper->has_proposal = true;
	*intent = (struct intent){0};
	return run_pass(keeper, true, error);
}

void keeper_settle(struct keeper *keeper, bool keep)
{
	if (keep) {
		intent_fini(&keeper->intent);
		keeper->intent = keeper->proposal;
		keeper->has_intent = true;
	} else {
		intent_fini(&keeper->proposal);
	}
	keeper->proposal = (struct intent){0};
	keeper->has_proposal = false;
	keeper_repair(keeper);
}

void keeper_clear(struct keeper *keeper)
{
	struct error error;

	stop(keeper);
	from_hooks_release_rules(&keeper->made.from_hooks, &keeper->made.interface->netlink);
	from_hooks_fini(&keeper->made.from_hooks);
	if (!pass_run(&keeper->made, &(struct wishes){.settled = &keeper->intent}, &error))
		log_warning("%s", error.text);
}

void keeper_begin_hooks(struct keeper *keeper)
{
	CLEANUP(survey_fini) struct survey survey;
	struct error error;

	if (survey_take(&survey, keeper->made.interface, &error))
		from_hooks_begin(&keeper->made.from_hooks, &survey);
	keeper_repair(keeper);
}

void keeper_end_hooks(struct keeper *keeper)
{
	keeper_repair(keeper);
	keeper->made.from_hooks.is_running = false;
	keeper_repair(keeper);
}

void keeper_on_hooks_route(const struct route *route, void *context)
{
	struct keeper *keeper = context;

	if (from_hooks_trust(&keeper->made.from_hooks, route, keeper->made.interface->ifindex)) {
		state_file_write_soon(keeper->state);
		on_change(&keeper->notices, URGENCY_SOON);
	}
}
