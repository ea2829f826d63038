#include "daemon/monitor/file/hooks.h"

#include "base/bytes.h"
#include "base/log.h"
#include "base/time/now.h"
#include "crypto/blake2s.h"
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
static bool run_one(struct hooks *hooks, const char *hook, struct error *error)
{
	static const char *const argv[] = {
		"bash", "-e",
		"-o",	"pipefail",
		"-c",	"kill -STOP $$; export -n " HOOK_VARIABLE "; eval \"$" HOOK_VARIABLE "\"",
		NULL};
	struct buffer variable = {0};
	bool ran = false;

	buffer_append_text(&variable, HOOK_VARIABLE "=");
	expand(&variable, hook, hooks->state->name);
	if (variable.failed || setenv("INTERFACE", hooks->state->name, 1) < 0 ||
	    putenv(variable.data) != 0) {
		error_set(error, "cannot be run: out of memory");
	} else {
		hooks->has_run = true;
		ran = child_run_hook(hooks->state->loop, argv, &hooks->witness, error) == 0;
	}
	unsetenv(HOOK_VARIABLE);
	buffer_fini(&variable);
	return ran;
}

void hooks_init(struct hooks *hooks, struct state_file *state, route_fn *on_route, void *context)
{
	*hooks = (struct hooks){.state = state,
				.witness = {.on_route = on_route, .context = context}};
	state_file_add_number(state, "pre_up_begun", &hooks->begun[CONFIG_PRE_UP]);
	state_file_add_number(state, "post_up_begun", &hooks->begun[CONFIG_POST_UP]);
	state_file_add_number(state, "pre_down_begun", &hooks->begun[CONFIG_PRE_DOWN]);
	state_file_add_number(state, "post_down_begun", &hooks->begun[CONFIG_POST_DOWN]);
	state_file_add_number(state, "up_hooks", &hooks->up_digest);
}

bool hooks_run(struct hooks *hooks, const struct config *config, enum config_hook kind,
	       struct error *error)
{
	const struct config_texts *list = &config->hooks[kind];
	uint32_t *begun = &hooks->begun[kind];
	bool ran = true;

	while (ran && *begun < list->count) {
		hooks->running_key = hook_keys[kind];
		hooks->running_number = ++*begun;
		hooks->began_ns = instant_now().ns;
		state_file_write(hooks->state);
		log_info("running %s %u of %zu", hook_keys[kind], *begun, list->count);
		ran = run_one(hooks, list->items[*begun - 1], error);
		hooks->running_key = NULL;
	}
	if (!ran) {
		error_set(error, "%s %u of %zu %s", hook_keys[kind], *begun, list->count,
			  error->text);
		--*begun; /* So that the next start does not come up without it. */
		state_file_write(hooks->state);
	}
	return ran;
}

void hooks_rewind(struct hooks *hooks)
{
	memset(hooks->begun, 0, sizeof(hooks->begun));
	hooks->up_digest = 0;
}

/* Never 0. */
static uint32_t digest_of(const struct config *config)
{
	struct blake2s state;
	uint8_t hash[4];

	blake2s_init(&state, sizeof(hash), NULL, 0);
	for (enum config_hook kind = CONFIG_PRE_UP; kind <= CONFIG_POST_UP; kind++) {
		for (size_t i = 0; i < config->hooks[kind].count; i++)
			blake2s_update(&state, config->hooks[kind].items[i],
				       strlen(config->hooks[kind].items[i]) + 1);
		blake2s_update(&state, "", 1);
	}
	blake2s_final(&state, hash);
	return load_le32(hash) | 1;
}

void hooks_note_up(struct hooks *hooks, const struct config *config)
{
	if (!hooks->up_digest)
		hooks->up_digest = digest_of(config);
}

bool hooks_have_changed(const struct hooks *hooks, const struct config *config)
{
	return hooks->up_digest && hooks->up_digest != digest_of(config);
}
