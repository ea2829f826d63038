/* wgctl set: changes the settings of an interface. */
#include "daemon/wgctl/cli/commands.h"
#include "daemon/wgctl/files/interface_dir.h"

static const struct plain_option options[] = {
	{"gateway", "Gateway"},
	{"kill-switch", "KillSwitch"},
	{"excluded-ips", "ExcludedIPs"},
	{"dns", "DNS"},
	{"mtu", "MTU"},
	{"port", "ListenPort"},
	{"hybrid", "Hybrid"},
	{"threads", "Threads"},
};

static int set(struct interface_dir *dir)
{
	int result = dir_open(dir);

	if (!result)
		result = dir_set_plain(dir, CONFIG_INTERFACE, options, ARRAY_LEN(options));
	if (!result)
		result = dir_commit(dir, false);
	if (!result)
		dir_say(dir, dir->has_changed ? "Changed %s\n" : "%s was so already\n", dir->name);
	return result;
}

static enum exit_status run_set(const struct call *call)
{
	return call_has_changes(call) ? dir_run(call, set)
				      : call_refuse(call, "say what to change");
}

const struct command set_command = {
	.name = "set",
	.operands = "NAME",
	.operands_min = 1,
	.operands_max = 1,
	.summary = "change the settings of an interface",
	.details = "The value " NONE
		   " takes a setting out of the file. A running daemon is reloaded.\n",
	.examples = "  wgctl set wg0 --gateway nat\n"
		    "  wgctl set wg0 --kill-switch true --excluded-ips 192.168.1.0/24\n",
	.options = {GATEWAY_OPTION,
		    {"kill-switch", "WORD",
		     "true blocks the tunnel's traffic even while it is stopped", false},
		    {"excluded-ips", "LIST", "prefixes that keep their ordinary routes", false},
		    {"dns", "LIST", "DNS servers and search domains", false},
		    {"mtu", "BYTES", "the interface's MTU", false},
		    {"port", "PORT", "the UDP port to listen on", false},
		    {"hybrid", "WORD", "auto, true or false", false},
		    {"threads", "COUNT", "auto, or the number of lanes", false},
		    JSON_OPTION,
		    DIR_OPTION},
	.run = run_set,
};
