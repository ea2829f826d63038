/* The tunnel's nftables tables, named "wgd-NAME". They have three jobs (docs/routing.md).
 *
 * Beside the rules of a diverted prefix, as under wg-quick: keep the tunnel's addresses out of
 * reach from other links, and give replies the mark of what they answer, so that they pass the
 * reverse-path filter. For IPv4 that also takes net.ipv4.conf.all.src_valid_mark, which stays set.
 *
 * For a name server in the tunnel: let no query out by a link that is no tunnel. A split tunnel
 * does this only while it is dead or down, since that is when systemd-resolved falls back.
 *
 * For KillSwitch: drop what is blocked, even if the routes have been flushed or a socket is bound
 * to another link. */
#pragma once

#include "daemon/monitor/network/plan/intent.h"
#include "tun/kernel/network/netlink.h"
#include "tun/kernel/network/tables.h"

struct firewall {
	struct state_file *state;
	uint32_t is_set;
	struct tables tables;
};

struct firewall_wish {
	const struct intent *intent;
	const struct prefix_map *others;
	const char *link_name;
	uint32_t serial; /* Differs from other tunnels'. */
	bool is_working; /* The start is over, and the link is there and up. */
};

void firewall_init(struct firewall *firewall, struct state_file *state);
/* The tables stay. */
void firewall_fini(struct firewall *firewall);

/* Writes the tables that differ from what was last written. Returns 0 or -errno. */
MUST_USE int firewall_follow(struct firewall *firewall, const struct firewall_wish *wish,
			     struct error *error);
/* Has the reverse-path filter go by the marks that the tables restore. */
MUST_USE int firewall_let_marks_validate(struct error *error);
