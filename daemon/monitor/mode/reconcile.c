#include "daemon/monitor/mode/reconcile.h"

#include "base/file.h"
#include "daemon/monitor/mode/apply_file.h"
#include "daemon/monitor/network/mtu.h"

#include <string.h>
#include <unistd.h>

#define SYNC_LIMIT_S 5

/* What the tunnel is to become, and what it was. */
struct transition {
	const struct config *config;
	struct intent intent;
	struct marks marks;
	uint32_t mark;
	uint32_t old_mtu, new_mtu; /* 0 unless it has been changed. */
	int lock; /* From choosing a table until it is claimed, so that no other tunnel takes it. */
};

static void release_tables(struct transition *t)
{
	if (t->lock >= 0)
		close(t->lock);
	t->lock = -1;
}

static void transition_fini(struct transition *t)
{
	intent_fini(&t->intent);
	release_tables(t);
}

static int make_intent(struct monitor *m, struct transition *t)
{
	CLEANUP(prefix_map_fini) struct prefix_map extra = {0};

	if (!t->config)
		return intent_block_rest(&t->intent);
	ITEM_FOREACH (item, &m->pre_up_prefixes)
		if (model_find_prefix(&m->running.model, &item->prefix))
			prefix_map_add(&extra, &item->prefix, 0);
	if (extra.entries.failed ||
	    intent_init(&t->intent, t->config, &m->resolver.names, &extra) < 0)
		return -ENOMEM;
	/* Between removing one server and adding the next, the file asks for no traffic at all. */
	if (m->blocks_all && t->config->kill_switch && !t->config->peer_count && !extra.entries.len)
		return intent_block_rest(&t->intent);
	return 0;
}

/* With @keeps_edits, a mark that `wg` has put in the place of the file's stays, unless rules need
 * one. */
static bool prepare(struct monitor *m, struct transition *t, bool keeps_edits, struct error *error)
{
	const uint32_t running = m->running.model.fwmark;

	t->marks.from_file = t->config ? t->config->fwmark : 0;
	if (make_intent(m, t) < 0) {
		error_set(error, "out of memory");
		return false;
	}
	if (intent_needs_mark(&t->intent))
		t->lock = file_lock(STATE_DIRECTORY "/tables", error);
	if (!marks_choose(&m->marks, &t->marks, &t->intent, running, &m->interface, error))
		return false;
	if (keeps_edits && m->was_up && t->marks.from_file == m->marks.from_file &&
	    !m->marks.automatic && !intent_needs_mark(&t->intent))
		t->intent.mark = running;
	t->mark = t->intent.mark;
	return true;
}

/* The mark goes on before the rules that look for it, or our own datagrams would fall into the
 * tunnel. */
static bool propose(struct monitor *m, struct transition *t, struct error *error)
{
	if (t->mark)
		sockets_premark(&m->sockets, t->mark);
	if (t->marks.automatic)
		m->marks.automatic = t->marks.automatic;

	const bool is_proposed = keeper_propose(&m->keeper, &t->intent, error);

	release_tables(t);
	return is_proposed;
}

bool reconcile_early(struct monitor *m, const struct config *config, struct error *error)
{
	CLEANUP(transition_fini) struct transition t = {.config = config, .lock = -1};

	if (!prepare(m, &t, true, error))
		return false;
	m->resolver.mark = t.mark;
	return !t.intent.kill_switch || propose(m, &t, error);
}

/* A link that is in another namespace is for whoever moved it to set up. */
static bool set_link(struct monitor *m, struct transition *t, bool is_start, struct error *error)
{
	struct netlink *nl = &m->interface.netlink;
	const struct link_state link = interface_look(&m->interface);
	int failure = 0;

	if (link.ifindex && (!m->was_up || t->config->mtu != m->file_mtu)) {
		const uint32_t mtu =
			mtu_choose(&m->interface, t->config, &m->resolver.names, t->mark, error);

		if (!mtu)
			return false;
		t->old_mtu = link.mtu;
		t->new_mtu = mtu;
		failure = link_set_mtu(nl, link.ifindex, mtu);
	}
	if (!failure && link.ifindex && is_start)
		failure = link_set_up(nl, link.ifindex, true);
	if (failure)
		error_set(error, "cannot set the link's MTU and bring it up: %s",
			  strerror(-failure));
	return !failure;
}

static void set_mark(struct monitor *m, uint32_t mark)
{
	if (mark == m->sockets.mark)
		return;
	changes_sync(&m->changes, SYNC_LIMIT_S);
	changes_submit(&m->changes,
		       &(struct change){.kind = CHANGE_FROM_FILE,
					.request = {.has_fwmark = true, .fwmark = mark}});
	main_loop_wait(&m->loop, &m->changes.idle, SYNC_LIMIT_S);
}

/* A mark goes only after the rules that look for it. */
static void settle(struct monitor *m, const struct transition *t)
{
	keeper_settle(&m->keeper, true);
	set_mark(m, t->mark);
	m->marks = t->marks;
	m->blocks_all = intent_blocks_all(&m->keeper.intent);
	m->resolver.mark = t->mark;
}

static void undo(struct monitor *m, const struct transition *t)
{
	struct error error;

	if (t->old_mtu && link_set_mtu(&m->interface.netlink, m->interface.ifindex, t->old_mtu) < 0)
		log_warning("cannot restore the MTU");
	keeper_settle(&m->keeper, false);
	if (!dns_set(&m->dns, &m->file.config, &error))
		log_warning("%s", error.text);
	sockets_premark(&m->sockets, m->sockets.mark);
}

int reconcile(struct monitor *m, struct config_file *file, enum reload_scope scope,
	      struct error *error)
{
	CLEANUP(transition_fini) struct transition t = {.config = &file->config, .lock = -1};
	const bool is_start = file == &m->file;
	int failure = -EIO;

	m->chores.replan = false;
	if (prepare(m, &t, scope == RELOAD_EDITS, error) && set_link(m, &t, is_start, error) &&
	    propose(m, &t, error) && dns_set(&m->dns, t.config, error))
		failure = apply_file(m, file, scope, t.mark ? t.mark : m->sockets.mark, error);
	release_tables(&t);
	if (failure && !is_start)
		undo(m, &t);
	if (failure)
		return failure;
	settle(m, &t);
	m->file_mtu = m->file.config.mtu;
	if (t.new_mtu)
		m->auto_mtu = m->file_mtu ? 0 : t.new_mtu;
	monitor_check_mtu(m);
	m->chores.replan |=
		!is_start && m->pre_up_prefixes.items.len; /* Their peers may have gone. */
	return 0;
}

void reconcile_again(struct monitor *m)
{
	CLEANUP(transition_fini) struct transition t = {.config = &m->file.config, .lock = -1};
	struct error error;

	m->chores.replan = false;
	if (!m->keeper.has_intent)
		return;
	if (prepare(m, &t, true, &error) && propose(m, &t, &error)) {
		settle(m, &t);
		return;
	}
	release_tables(&t);
	log_warning("the routes cannot follow a new endpoint or mark: %s", error.text);
	undo(m, &t);
	if (m->keeper.intent.mark)
		set_mark(m, m->keeper.intent.mark);
}
