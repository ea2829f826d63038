/* wgctl status: what each peer has, and why not. */

#include "daemon/wgctl/cli/commands.h"
#include "daemon/wgctl/cli/fields.h"
#include "daemon/wgctl/client/daemons.h"
#include "daemon/wgctl/status/table.h"
#include "daemon/wgctl/status/watch.h"

static void print_as_text(const struct daemons *daemons, bool is_wide)
{
	const char *separator = "";

	for (size_t i = 0; i < daemons->count; i++) {
		if (!daemons->items[i].status)
			continue;
		fputs(separator, stdout);
		table_print(daemons->items[i].status, interface_peers(daemons->items[i].status),
			    &(struct table_style){.is_wide = is_wide, .lines_max = SIZE_MAX});
		separator = "\n";
	}
}

static enum exit_status run_status(const struct call *call)
{
	CLEANUP(daemons_fini) struct daemons daemons = {0};
	enum exit_status status = daemons_ask(&daemons, call);

	if (status == EXIT_USAGE)
		return status;
	if (call_has(call, "watch") && status == EXIT_OK && daemons.count)
		return watch(&daemons, call);
	if (call_has(call, "json")) {
		daemons_print_json(&daemons, false);
		return status;
	}
	if (status == EXIT_OK && !daemons.count)
		puts("no wgd is running");
	print_as_text(&daemons, call_has(call, "wide"));
	return status;
}

const struct command status_command = {
	.name = "status",
	.operands = "[NAME]",
	.operands_max = 1,
	.summary = "show the peers, their protection and what blocks them",
	.details = "PROTECTION is that of the session that sends now, and SEEN is how long ago the "
		   "peer was\n"
		   "last heard. With --wide, KEY AGE is the age of the Rosenpass key in use, and "
		   "NEXT the\n"
		   "time to its rotation.\n",
	.examples = "  wgctl status\n"
		    "  wgctl status wg0 --watch\n"
		    "  wgctl status --json | jq -r '.[].peers[].protection'\n",
	.options = {JSON_OPTION,
		    {"watch", NULL, "redraw every second, with rates, and the busiest first",
		     false},
		    {"wide", NULL, "also show the state of Rosenpass", false},
		    SOCKET_OPTION},
	.run = run_status,
};
