/*
 * What the firewall would do to a kind of packet, worked out from its rules and without any packet.
 *
 * A condition that depends on what is not known, or that is not understood, is followed both ways.
 * So a chain is blamed only if no packet of the kind could pass it.
 */
#pragma once

#include "daemon/wgctl/doctor/firewall/packet.h"
#include "daemon/wgctl/doctor/firewall/ruleset.h"

/* A base chain that drops every such packet, or NULL. */
const struct chain *trial_find_barrier(struct ruleset *ruleset, const struct trial_packet *packet);

/* Whether any such packet might have its source translated. */
bool trial_may_translate(struct ruleset *ruleset, const struct trial_packet *packet);
