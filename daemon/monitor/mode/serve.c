#include "daemon/monitor/mode/serve.h"

#include "config/file/flaws.h"
#include "daemon/monitor/mode/apply_file.h"
#include "daemon/monitor/mode/from_engine.h"
#include "daemon/monitor/mode/reconcile.h"
#include "daemon/monitor/mode/saving.h"
#include "daemon/monitor/process/notify.h"

#include <sys/mman.h>

#define EDITOR_PAUSE_S 0.02

static void on_hangup(struct main_loop *loop)
{
	engine_want_reload(CONTAINER_OF(loop, struct monitor, loop));
}

bool serve_prepare(struct monitor *m, struct error *error)
{
	m->loop.on_hangup = on_hangup;
	return main_loop_start(&m->loop, error);
}

/* Under SaveConfig the file gets what `wg` has changed, so that is not undone, even if the merge
 * has to wait: an editor that asks for a reload still has the file. */
static int reload(struct monitor *m, follow_fn *follow, bool is_asked, struct error *error)
{
	CLEANUP(config_file_fini) struct config_file other = {0};
	int failure = apply_removals(m, &other.config, error);
	const int unsaved = !failure && other.config.save_config ? saving_merge(m, error) : 0;

	if (unsaved && unsaved != -EWOULDBLOCK)
		log_warning("cannot save the configuration: %s", error->text);
	config_fini(&other.config);
	if (!failure)
		failure = apply_load(m, &other, error);
	if (failure)
		return failure;
	config_warn(&other.config);
	return follow(m, &other,
		      other.config.save_config || !is_asked ? RELOAD_EDITS : RELOAD_WHOLE_FILE,
		      error);
}

static void serve_reload(struct monitor *m, follow_fn *follow)
{
	struct error why = {"this interface was started without a file"}, warning = {""};
	const bool is_asked = m->chores.is_reload_asked;

	m->chores.reload = m->chores.is_reload_asked = false;
	m->chores.being_served = m->chores.reloads;
	m->chores.reloads = (struct tickets){0};
	notify_reloading();

	int result = follow ? reload(m, follow, is_asked, &why) : -ENOTSUP;

	if (result && follow)
		apply_cut_off(m);
	key_store_keep(&m->keys, &m->file.keys);
	state_file_write(&m->state);
	m->news.hooks_changed = hooks_have_changed(&m->hooks, &m->file.config);
	if (result)
		log_error("not reloaded: %s", why.text);
	else
		log_info("reloaded");
	if (!result && (m->news.hooks_changed || m->engine_threads != m->file.config.threads)) {
		error_set(&warning, "%s has changed, which takes effect at the next restart",
			  m->news.hooks_changed ? "PreUp or PostUp" : "Threads");
		log_warning("%s", warning.text);
	}
	if (!result && config_blocks_peer(&m->file.config, &why))
		result = -ENOKEY;
	engine_answer(m, ENGINE_RELOAD, &m->chores.being_served, result, &why, &warning);
}

/* The editor that has the file may be waiting for a reload, so this does not wait for the editor.
 */
static void serve_save(struct monitor *m)
{
	struct error why;

	m->chores.save = false;
	m->chores.being_served = m->chores.saves;

	const int result = m->config_path ? saving_merge(m, &why) : 0;

	if (result == -EWOULDBLOCK) {
		m->chores.save = true;
		main_loop_wait(&m->loop, &m->chores.reload, EDITOR_PAUSE_S);
		return;
	}
	if (!m->chores.save)
		m->chores.saves = (struct tickets){0};
	engine_answer(m, ENGINE_SAVE, &m->chores.being_served, result, &why, NULL);
}

/* The verdict goes first, since the reload ends the session that carries it. */
static void serve_offer(struct monitor *m)
{
	const struct verdict_news news =
		offers_redeem(&m->offers, &m->file.config, &m->running.model, &m->clock);

	if (news.verdict == JOIN_WAIT)
		main_loop_wait(&m->loop, &m->chores.reload, EDITOR_PAUSE_S);
	else
		channel_send(&m->supervisor.channel, MONITOR_VERDICT, &news, sizeof(news));
	m->chores.reload |= news.verdict == JOIN_DONE;
}

/* Gives back what reading the file took. Then keeps the
 * long-term keys out of swap, as far as the limit allows. The file's array of peers holds preshared
 * keys, and outgrows the heap at some hundreds of peers. */
static void settle_memory(struct monitor *m, struct sandbox *locks)
{
	const struct config *file = &m->file.config;

	sandbox_lock_memory(locks);
	mlock2(m, sizeof(*m), MLOCK_ONFAULT);
	mlock2(file->peers, file->peer_count * sizeof(*file->peers), MLOCK_ONFAULT);
}

static void do_small_chore(struct monitor *m)
{
	if (m->chores.replan) {
		reconcile_again(m);
	} else if (m->dns.needs_repair) {
		dns_repair(&m->dns);
	} else if (m->chores.save) {
		serve_save(m);
	} else if (m->offers.count) {
		serve_offer(m);
	} else {
		m->chores.is_idle = true;
		ev_run(m->loop.ev, EVRUN_ONCE);
		m->chores.is_idle = false;
	}
}

void serve(struct monitor *m, follow_fn *follow)
{
	const struct error stopping = {"the daemon is stopping"};
	struct sandbox locks = {0};

	while (!m->loop.stop_wanted) {
		settle_memory(m, &locks);
		notify("READY=1");
		while (!m->loop.stop_wanted && !m->chores.reload) {
			do_small_chore(m);
			sandbox_lock_heap(&locks);
		}
		if (!m->loop.stop_wanted)
			serve_reload(m, follow);
	}
	notify("STOPPING=1");
	engine_answer(m, ENGINE_RELOAD, &m->chores.reloads, -EBUSY, &stopping, NULL);
	engine_answer(m, ENGINE_SAVE, &m->chores.saves, -EBUSY, &stopping, NULL);
}
