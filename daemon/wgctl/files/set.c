/* wgctl set: changes the settings of an interface. */
#include "base/log.h"
#include "daemon/wgctl/cli/commands.h"
#include "daemon/wgctl/files/interface_dir.h"
#include "daemon/wgctl/files/own_card.h"

#include <stdlib.h>
#include <unistd.h>

static const struct plain_option options[] = {
	{"gateway", "Gateway"},
	{"kill-switch", "KillSwitch"},
	{"excluded-ips", "ExcludedIPs"},
	{"dns", "DNS"},
	{"mtu", "MTU"},
	{"port", "ListenPort"},
	{"tcp-port", "TcpListenPort"},
	{"hybrid", "Hybrid"},
	{"threads", "Threads"},
};

/* An endpoint that has the old port is this host's own, and not a router's that forwards to it. */
static void move_endpoint(struct interface_dir *dir)
{
	const struct config *config = &dir->edit.config;
	struct config_endpoint endpoint = {0};
	const char *port = call_value(dir->call, "port");
	struct error unused;

	if (port && config->public_endpoint &&
	    !value_endpoint(&endpoint, config->public_endpoint, &unused) &&
	    endpoint.port == config->listen_port && !value_port(&endpoint.port, port, &unused) &&
	    endpoint.port != config->listen_port && endpoint.port) {
		endpoint = value_at_port(endpoint, endpoint.port);
		config_edit_set_endpoint(&dir->edit, CONFIG_INTERFACE, "# PublicEndpoint",
					 &endpoint);
		log_warning("each peer that calls this host needs the new port: wgctl peer set "
			    "--endpoint");
	}
	free(endpoint.host);
}

static int set(struct interface_dir *dir)
{
	int result = dir_open(dir);

	if (!result)
		result = dir_set_plain(dir, CONFIG_INTERFACE, options, ARRAY_LEN(options));
	if (result)
		return result;
	move_endpoint(dir);
	if ((call_has(dir->call, "tcp-port") ||
	     (call_has(dir->call, "port") && dir->edit.config.public_endpoint)) &&
	    access(dir_path(dir, ".card").text, F_OK) == 0)
		result = own_card_issue(dir);
	else
		result = dir_commit(dir, false);
	if (!result && dir->has_changed && call_has(dir->call, "tcp-port") &&
	    dir->edit.config.tcp_port)
		log_warning("each peer that calls this host by TCP needs to know: wgctl peer set "
			    "--tcp-endpoint");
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
		    TCP_PORT_OPTION,
		    {"hybrid", "WORD", "auto, true or false", false},
		    {"threads", "COUNT", "auto, or the number of lanes", false},
		    ALWAYS_IF_NEEDED,
		    JSON_OPTION,
		    DIR_OPTION},
	.run = run_set,
};
