/* wgctl status: what each peer has, and why not. */

#include "base/log.h"
#include "daemon/wgctl/commands.h"
#include "daemon/wgctl/daemons.h"
#include "daemon/wgctl/fields.h"
#include "daemon/wgctl/roster.h"

static bool print_as_json(const struct daemons *daemons)
{
	json_auto_t *list = json_array();

	for (size_t i = 0; i < daemons->count; i++) {
		json_t *status = daemons->items[i].status;

		if (status && json_array_append(list, status) != 0)
			return print_json(NULL, false);
	}
	return print_json(list, false);
}

static void print_as_text(const struct daemons *daemons)
{
	const char *separator = "";

	for (size_t i = 0; i < daemons->count; i++) {
		if (!daemons->items[i].status)
			continue;
		fputs(separator, stdout);
		roster_print(daemons->items[i].status, SIZE_MAX, roster_print_totals, NULL);
		separator = "\n";
	}
}

static enum exit_status run_status(const struct call *call)
{
	CLEANUP(daemons_fini) struct daemons daemons = {0};
	enum exit_status status = daemons_ask(&daemons, call);

	if (status == EXIT_USAGE)
		return status;
	if (call_has(call, "json"))
		return print_as_json(&daemons) ? status : EXIT_FAILED;
	if (status == EXIT_OK && !daemons.count)
		puts("no wgd is running");
	print_as_text(&daemons);
	return status;
}

const struct command status_command = {
	.name = "status",
	.operands = "[NAME]",
	.operands_max = 1,
	.summary = "show the peers, their protection and what blocks them",
	.details = "PROTECTION is that of the session that sends now. KEY AGE is the age of the\n"
		   "Rosenpass key in use, and NEXT the time to its rotation.\n",
	.examples = "  wgctl status\n"
		    "  wgctl status wg0 --json\n",
	.options = {JSON_OPTION, SOCKET_OPTION},
	.run = run_status,
};
