#include "daemon/monitor/mode/teardown.h"

#include "config/request/socket.h"
#include "daemon/monitor/mode/saving.h"

static bool run_hooks(struct monitor *m, enum config_hook kind)
{
	struct error error;

	if (!m->was_up || hooks_run(&m->hooks, &m->file.config, kind, &error))
		return true;
	log_error("%s", error.text);
	return false;
}

void teardown_keep_rules(struct monitor *m)
{
	struct made *made = &m->keeper.made;

	from_hooks_keep_rules(&made->from_hooks, &m->interface.netlink, &made->items, &m->state);
}

void teardown_forget_link(struct monitor *m)
{
	m->was_up = 0;
	m->marks.from_file = 0;
	hooks_rewind(&m->hooks);
	from_hooks_forget_routes(&m->keeper.made.from_hooks);
	item_list_fini(&m->pre_up_prefixes);
	if (!m->running.is_unsaved)
		running_forget(&m->running);
}

bool teardown(struct monitor *m, bool holds)
{
	if (holds)
		teardown_keep_rules(m);

	bool is_done = run_hooks(m, CONFIG_PRE_DOWN);

	is_done &= saving_finish(m);
	monitor_stop_engine(m);
	control_socket_remove_stale(CONTROL_DIRECTORY, m->name);
	interface_remove(&m->interface);
	if (!holds) {
		keeper_clear(&m->keeper);
		dns_clear(&m->dns);
	}
	is_done &= run_hooks(m, CONFIG_POST_DOWN);
	teardown_forget_link(m);
	if (holds)
		keeper_repair(&m->keeper);
	if (holds || m->running.is_unsaved) {
		state_file_write(&m->state);
		return is_done;
	}
	/* The status socket's file stands in for the state file, which its group cannot see. */
	state_file_remove(&m->state);
	control_socket_remove_stale(STATUS_DIRECTORY, m->name);
	return is_done;
}
