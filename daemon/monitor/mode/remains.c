#include "daemon/monitor/mode/remains.h"

#include "base/bytes.h"
#include "crypto/blake2s.h"
#include "daemon/monitor/mode/serve.h"
#include "daemon/monitor/process/retry.h"
#include "daemon/monitor/state/lock.h"

#include <limits.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>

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

static void recover(struct monitor *m)
{
	CLEANUP(intent_fini) struct intent intent = {0};

	if (intent_init(&intent, &m->file.config, &m->resolver.names, &(struct prefix_map){0}) < 0)
		return;
	intent.kill_switch = intent.diverts[0] = intent.diverts[1] = false;
	made_recover(&m->keeper.made, &intent);
}

static uint32_t id_of(const char *path)
{
	char real[PATH_MAX];
	uint8_t hash[4];

	path = realpath(path, real) ? real : path;
	blake2s(hash, sizeof(hash), NULL, 0, path, strlen(path));
	return load_le32(hash);
}

/* A daemon with another /run may still be running it, and then it cannot be opened. */
static enum remains find_unrecorded(struct monitor *m, const struct link_state *link,
				    struct error *error)
{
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
	recover(m);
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
		if (m->file_id != id_of(m->config_path)) { /* Another tunnel of this name. */
			running_forget(&m->running);
			request_fini(&m->running.recall);
			m->was_up = m->blocks_all = 0;
		}
		return REMAINS_ELSEWHERE;
	}
	/* A state that could not be written may be behind. */
	m->interface.ifindex =
		link.is_labelled || link.ifindex == m->interface.ifindex ? link.ifindex : 0;
	if (m->state.was_stale) {
		recover(m);
		m->dns.is_set |= m->file.config.dns_servers.count != 0;
	}
	return REMAINS_RECORDED;
}

enum remains remains_find(struct monitor *m, struct error *error)
{
	const enum remains remains = find(m, error);

	m->interface.namespace = lock_namespace();
	m->file_id = id_of(m->config_path);
	m->state.is_kept = remains != REMAINS_UNUSABLE;
	return remains;
}
