#include "daemon/monitor/process/hooks.h"

#include "daemon/monitor/mode/monitor.h"
#include "daemon/monitor/process/child.h"

#include <stdlib.h>
#include <string.h>

#define HOOK_VARIABLE "WGD_HOOK"

static const char *const hook_keys[CONFIG_HOOK_COUNT] = {
	[CONFIG_PRE_UP] = "PreUp",
	[CONFIG_POST_UP] = "PostUp",
	[CONFIG_PRE_DOWN] = "PreDown",
	[CONFIG_POST_DOWN] = "PostDown",
};

static void expand(struct buffer *out, const char *hook, const char *name)
{
	for (const char *mark; (mark = strstr(hook, "%i")); hook = mark + 2) {
		buffer_append(out, hook, (size_t)(mark - hook));
		buffer_append_text(out, name);
	}
	buffer_append_text(out, hook);
}

/* People put keys in hooks. So the text is not logged, and travels in the environment, which only
 * its owner can read. putenv() keeps no copy of it. */
static bool run_one(struct host *host, const char *hook, struct error *error)
{
	static const char *const argv[] = {
		"bash",	    "-e", "-o",
		"pipefail", "-c", "export -n " HOOK_VARIABLE "; eval \"$" HOOK_VARIABLE "\"",
		NULL};
	struct buffer variable = {0};
	bool ran = false;

	buffer_append_text(&variable, HOOK_VARIABLE "=");
	expand(&variable, hook, host->name);
	if (variable.failed || setenv("INTERFACE", host->name, 1) < 0 ||
	    putenv(variable.data) != 0) {
		error_set(error, "cannot be run: out of memory");
	} else {
		host->in_hook = host->has_run_hook = true;
		ran = child_run(host, argv, NULL, error) == 0;
		host->in_hook = false;
	}
	unsetenv(HOOK_VARIABLE);
	buffer_fini(&variable);
	return ran;
}

static void save_count(struct host *host)
{
	struct error error;

	if (!host_save(host, &error))
		log_warning("%s", error.text);
}

bool hooks_run(struct host *host, enum config_hook kind, struct error *error)
{
	const struct config_texts *hooks = &host->file.config.hooks[kind];
	uint32_t *begun = &host->state.hooks_begun[kind];

	while (*begun < hooks->count) {
		const uint32_t number = ++*begun;

		save_count(host);
		log_info("running %s %u of %zu", hook_keys[kind], number, hooks->count);
		if (!run_one(host, hooks->items[number - 1], error)) {
			error_set(error, "%s %u of %zu %s", hook_keys[kind], number, hooks->count,
				  error->text);
			--*begun; /* So that the next start does not come up without it. */
			save_count(host);
			return false;
		}
	}
	return true;
}
