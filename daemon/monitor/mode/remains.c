#include "daemon/monitor/mode/remains.h"

#include "daemon/monitor/mode/serve.h"
#include "daemon/monitor/process/retry.h"
#include "daemon/monitor/state/lock.h"

#include <linux/capability.h>

bool remains_prepare(struct monitor *m, struct error *error)
{
	if (!sandbox_has_capability(CAP_NET_ADMIN)) {
		error_set(
			error,
			"no permission to change the network: run as root, or with CAP_NET_ADMIN");
		return false;
	}
	return interface_open_netlink(&m->interface, error) && serve_prepare(m, error);
}

/* A daemon with another /run may still be running it, and then it cannot be opened. */
static enum remains find_unrecorded(struct monitor *m, const struct link_state *link,
				    struct error *error)
{
	CLEANUP(intent_fini) struct intent intent = {0};
	int failure = 0, tries = 0;

	if (link->is_labelled) {
		do
			failure = interface_open(&m->interface, true, error);
		while (retry_if_busy(failure, &tries));
		m->interface.ifindex = link->ifindex;
	}
	if (failure) {
		error_set(error, "the interface is in use by a daemon that " STATE_DIRECTORY
				 " has no record of");
		return REMAINS_UNUSABLE;
	}
	if (intent_init(&intent, &m->file.config, &m->resolver.names, &(struct prefix_map){0}) ==
	    0) {
		intent.kill_switch = intent.diverts[0] = intent.diverts[1] = false;
		made_recover(&m->keeper.made, &intent);
	}
	if (!link->is_labelled && !made_anything(&m->keeper.made))
		return REMAINS_NONE;
	m->was_up = link->is_labelled;
	m->dns.is_set = m->file.config.dns_servers.count != 0;
	return REMAINS_UNRECORDED;
}

static enum remains find(struct monitor *m, struct error *error)
{
	struct link_state link = {0};
	const int failure = state_file_read(&m->state, error);

	if (link_by_name(&m->interface.netlink, &link, m->name) < 0)
		link = (struct link_state){0};
	if (failure)
		return failure == -ENOENT ? find_unrecorded(m, &link, error) : REMAINS_UNUSABLE;
	made_resume(&m->keeper.made);
	if (m->file.config.path &&
	    running_adopt(&m->running, &m->file.config, &m->file.digest) < 0) {
		error_set(error, "out of memory");
		return REMAINS_UNUSABLE;
	}
	if (m->interface.namespace && m->interface.namespace != lock_namespace()) {
		m->interface.ifindex = 0;
		made_forget(&m->keeper.made);
		return REMAINS_ELSEWHERE;
	}
	/* A state that could not be written may be behind. */
	m->interface.ifindex =
		link.is_labelled || link.ifindex == m->interface.ifindex ? link.ifindex : 0;
	return REMAINS_RECORDED;
}

enum remains remains_find(struct monitor *m, struct error *error)
{
	const enum remains remains = find(m, error);

	m->interface.namespace = lock_namespace();
	m->state.is_kept = remains != REMAINS_UNUSABLE;
	return remains;
}
