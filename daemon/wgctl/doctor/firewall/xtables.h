/* The matches and targets of iptables that its nftables front end hands to the kernel as they are.
 */
#pragma once

#include "daemon/wgctl/doctor/firewall/packet.h"

/* @data is the attribute NFTA_EXPR_DATA. */
enum truth xtables_match(const struct trial_packet *packet, const struct nlattr *data);
enum fate xtables_target(const struct nlattr *data);
