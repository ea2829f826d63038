#include "daemon/wgctl/doctor/firewall/trial.h"

#include "base/bytes.h"
#include "daemon/wgctl/doctor/firewall/xtables.h"

#include <errno.h>
#include <linux/netfilter.h>
#include <linux/netfilter/nf_conntrack_common.h>
#include <linux/netfilter/nf_tables.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Stands for any that a client might draw. */
#define CALLERS_PORT 49321

struct trial {
	struct ruleset *ruleset;
	const struct trial_packet *packet;
	uint8_t *fates; /* Of each chain, or 0 until it has been followed. */
};

/* One rule under way. Of its registers, we follow only the one that was last loaded. */
struct rule_run {
	struct trial *trial;
	const struct chain *chain;
	uint8_t value[NFT_REG_SIZE];
	size_t len;	 /* 0 if the value is not known. */
	uint32_t holder; /* Its register. */
	enum truth applies;
	unsigned fates;
};

static unsigned follow_chain(struct trial *trial, const struct chain *chain);

static void load(struct rule_run *run, uint32_t holder, const void *value, size_t len)
{
	run->holder = holder;
	run->len = len;
	if (len)
		memcpy(run->value, value, len);
}

static void load_link(struct rule_run *run, uint32_t holder, uint32_t key,
		      const struct link_state *link)
{
	static const struct link_state none;

	link = link ? link : &none;
	if (key == NFT_META_IIFNAME || key == NFT_META_OIFNAME)
		load(run, holder, link->name, sizeof(link->name));
	else
		load(run, holder,
		     key == NFT_META_IIF || key == NFT_META_OIF ? &link->ifindex : &link->group,
		     sizeof(uint32_t));
}

static void load_meta(struct rule_run *run, const struct nlattr *data)
{
	const struct trial_packet *packet = run->trial->packet;
	const uint32_t key = nested_number(data, NFTA_META_KEY),
		       holder = nested_number(data, NFTA_META_DREG);

	if (key == NFT_META_IIFNAME || key == NFT_META_IIF || key == NFT_META_IIFGROUP)
		load_link(run, holder, key, packet->in);
	else if (key == NFT_META_OIFNAME || key == NFT_META_OIF || key == NFT_META_OIFGROUP)
		load_link(run, holder, key, packet->out);
	else if (key == NFT_META_NFPROTO)
		load(run, holder,
		     &(uint8_t){packet->family == AF_INET ? NFPROTO_IPV4 : NFPROTO_IPV6}, 1);
	else
		load(run, holder, &packet->protocol, key == NFT_META_L4PROTO);
}

static void load_payload(struct rule_run *run, const struct nlattr *data)
{
	const struct trial_packet *packet = run->trial->packet;
	const uint32_t holder = nested_number(data, NFTA_PAYLOAD_DREG),
		       base = nested_number(data, NFTA_PAYLOAD_BASE);
	const uint32_t offset = nested_number(data, NFTA_PAYLOAD_OFFSET),
		       len = nested_number(data, NFTA_PAYLOAD_LEN);
	const uint16_t ports[] = {htobe16(CALLERS_PORT), htobe16(packet->port)};
	const bool is_ipv4 = packet->family == AF_INET, is_ip = base == NFT_PAYLOAD_NETWORK_HEADER;

	if (is_ip && offset == (is_ipv4 ? 9 : 6) && len == 1)
		load(run, holder, &packet->protocol, len);
	else if (is_ip && offset == (is_ipv4 ? 12 : 8) && packet->source.family &&
		 len <= ip_addr_len(&packet->source))
		load(run, holder, packet->source.bytes, len);
	else if (base == NFT_PAYLOAD_TRANSPORT_HEADER && offset % 2 == 0 &&
		 offset + len <= sizeof(ports) && packet->port)
		load(run, holder, &ports[offset / 2], len);
	else
		load(run, holder, NULL, 0);
}

static void load_connection(struct rule_run *run, const struct nlattr *data)
{
	const bool is_answer = run->trial->packet->is_answer;
	const uint32_t key = nested_number(data, NFTA_CT_KEY);
	const uint32_t state =
		is_answer ? NF_CT_STATE_BIT(IP_CT_ESTABLISHED) : NF_CT_STATE_BIT(IP_CT_NEW);
	const bool is_known = key == NFT_CT_STATE || (key == NFT_CT_STATUS && !is_answer);

	load(run, nested_number(data, NFTA_CT_DREG), key == NFT_CT_STATE ? &state : &(uint32_t){0},
	     is_known ? sizeof(state) : 0);
}

/* The constant @type, if the register of @holder_type has a known value that is as long. */
static const uint8_t *operand(const struct rule_run *run, size_t *len, const struct nlattr *data,
			      uint16_t holder_type, uint16_t type)
{
	const struct nlattr *value = netlink_nested(netlink_nested(data, type), NFTA_DATA_VALUE);

	*len = value ? mnl_attr_get_payload_len(value) : 0;
	return value && *len <= run->len && nested_number(data, holder_type) == run->holder
		       ? mnl_attr_get_payload(value)
		       : NULL;
}

static void mask(struct rule_run *run, const struct nlattr *data)
{
	size_t len, flip_len;
	const uint8_t *kept = operand(run, &len, data, NFTA_BITWISE_SREG, NFTA_BITWISE_MASK);
	const uint8_t *flipped = operand(run, &flip_len, data, NFTA_BITWISE_SREG, NFTA_BITWISE_XOR);

	run->holder = nested_number(data, NFTA_BITWISE_DREG);
	run->len = kept && flipped && len == flip_len ? len : 0;
	for (size_t i = 0; i < run->len; i++)
		run->value[i] = (run->value[i] & kept[i]) ^ flipped[i];
}

static void require(struct rule_run *run, enum truth truth)
{
	run->applies = MIN(run->applies, truth);
}

static void compare(struct rule_run *run, const struct nlattr *data)
{
	size_t len;
	const uint8_t *other = operand(run, &len, data, NFTA_CMP_SREG, NFTA_CMP_DATA);
	const int order = other ? memcmp(run->value, other, len) : 0;
	const bool holds[] = {[NFT_CMP_EQ] = order == 0,
			      [NFT_CMP_NEQ] = order != 0,
			      [NFT_CMP_LT] =
				      order<0, [NFT_CMP_LTE] = order <= 0, [NFT_CMP_GT] = order> 0,
			      [NFT_CMP_GTE] = order >= 0};
	const uint32_t operation = nested_number(data, NFTA_CMP_OP);

	require(run,
		other && operation < ARRAY_LEN(holds) ? truth_of(holds[operation]) : TRUTH_PERHAPS);
}

static void compare_range(struct rule_run *run, const struct nlattr *data)
{
	size_t low_len, high_len;
	const uint8_t *low = operand(run, &low_len, data, NFTA_RANGE_SREG, NFTA_RANGE_FROM_DATA);
	const uint8_t *high = operand(run, &high_len, data, NFTA_RANGE_SREG, NFTA_RANGE_TO_DATA);

	require(run, !low || !high
			     ? TRUTH_PERHAPS
			     : truth_of((memcmp(run->value, low, low_len) >= 0 &&
					 memcmp(run->value, high, high_len) <= 0) ==
					(nested_number(data, NFTA_RANGE_OP) == NFT_RANGE_EQ)));
}

/* NOLINTBEGIN(misc-no-recursion): the kernel allows no loop of chains, and 16 jumps at most. */
static unsigned follow_verdict(struct rule_run *run, const struct nlattr *data)
{
	const struct nlattr *verdict = netlink_nested(data, NFTA_DATA_VERDICT);
	const int32_t code = (int32_t)nested_number(verdict, NFTA_VERDICT_CODE);
	const struct chain *target = ruleset_find(run->trial->ruleset, run->chain,
						  nested_text(verdict, NFTA_VERDICT_CHAIN));

	if (!verdict || code == NFT_CONTINUE || code == NFT_BREAK)
		return FATE_GOES_ON;
	if (code == NF_ACCEPT || code == NF_DROP || code == NFT_RETURN)
		return code == NF_ACCEPT ? FATE_ACCEPTED
		       : code == NF_DROP ? FATE_DROPPED
					 : FATE_RETURNS;
	if (!target)
		return FATE_ANY;

	const unsigned fates = follow_chain(run->trial, target);

	return code == NFT_JUMP && fates & FATE_RETURNS ? (fates ^ FATE_RETURNS) | FATE_GOES_ON
							: fates;
}

/* The kernel does the looking. It refuses a key of the wrong length, such as part of a longer one.
 */
static void look_up(struct rule_run *run, const struct nlattr *data)
{
	CLEANUP(buffer_fini) struct buffer found = {0};
	const bool decides = netlink_nested(data, NFTA_LOOKUP_DREG) &&
			     nested_number(data, NFTA_LOOKUP_DREG) == NFT_REG_VERDICT;
	const int result =
		run->len && nested_number(data, NFTA_LOOKUP_SREG) == run->holder
			? ruleset_look_up(run->trial->ruleset, &found, run->chain,
					  nested_text(data, NFTA_LOOKUP_SET), run->value, run->len)
			: -EINVAL;
	const bool is_known = !result || result == -ENOENT;

	require(run, is_known ? truth_of(!result == !(nested_number(data, NFTA_LOOKUP_FLAGS) &
						      NFT_LOOKUP_F_INV))
			      : TRUTH_PERHAPS);
	run->len = 0;
	if (decides)
		run->fates = found.len ? follow_verdict(run, (const void *)found.data) : FATE_ANY;
}

static void follow_expression(struct rule_run *run, const char *name, const struct nlattr *data)
{
	static const struct {
		const char *name;
		void (*follow)(struct rule_run *run, const struct nlattr *data);
		unsigned fates;
	} known[] = {
		{"meta", load_meta, 0},
		{"payload", load_payload, 0},
		{"ct", load_connection, 0},
		{"bitwise", mask, 0},
		{"cmp", compare, 0},
		{"range", compare_range, 0},
		{"lookup", look_up, 0},
		{"counter", NULL, FATE_GOES_ON},
		{"log", NULL, FATE_GOES_ON},
		{"reject", NULL, FATE_DROPPED},
		{"masq", NULL, FATE_TRANSLATED},
		{"nat", NULL, FATE_TRANSLATED},
		{"queue", NULL, FATE_ANY},
	};

	for (size_t i = 0; i < ARRAY_LEN(known); i++) {
		if (strcmp(name, known[i].name) != 0)
			continue;
		if (known[i].follow)
			known[i].follow(run, data);
		else
			run->fates = known[i].fates;
		return;
	}
	run->len = 0;
	if (strcmp(name, "immediate") == 0)
		run->fates = follow_verdict(run, netlink_nested(data, NFTA_IMMEDIATE_DATA));
	else if (strcmp(name, "target") == 0)
		run->fates = xtables_target(data);
	else
		require(run, strcmp(name, "match") == 0 ? xtables_match(run->trial->packet, data)
							: TRUTH_PERHAPS);
}

static unsigned follow_rule(struct trial *trial, const struct chain *chain,
			    const struct nlattr *rule)
{
	struct rule_run run = {
		.trial = trial, .chain = chain, .applies = TRUTH_ALWAYS, .fates = FATE_GOES_ON};
	const char *end = (const char *)rule + mnl_attr_get_len(rule);

	for (const struct nlattr *e = mnl_attr_get_payload(rule);
	     mnl_attr_ok(e, (int)(end - (const char *)e)) && run.applies; e = mnl_attr_next(e))
		follow_expression(&run, nested_text(e, NFTA_EXPR_NAME),
				  netlink_nested(e, NFTA_EXPR_DATA));
	return (run.applies ? run.fates : 0) | (run.applies == TRUTH_ALWAYS ? 0 : FATE_GOES_ON);
}

static unsigned follow_chain(struct trial *trial, const struct chain *chain)
{
	uint8_t *known =
		&trial->fates[chain - (const struct chain *)(void *)trial->ruleset->chains.data];
	unsigned fates = FATE_GOES_ON;

	if (*known)
		return *known;
	for (size_t at = 0; at < chain->rules.len && fates & FATE_GOES_ON;) {
		const struct nlattr *rule = (const void *)(chain->rules.data + at);

		fates = (fates ^ FATE_GOES_ON) | follow_rule(trial, chain, rule);
		at += (size_t)MNL_ALIGN(mnl_attr_get_len(rule));
	}
	*known = (uint8_t)(fates & FATE_GOES_ON ? (fates ^ FATE_GOES_ON) | FATE_RETURNS : fates);
	return *known;
}
/* NOLINTEND(misc-no-recursion) */

/* The first base chain on the way of @packet whose fates, masked by @of, are @wanted. */
static const struct chain *find_base(struct ruleset *ruleset, const struct trial_packet *packet,
				     unsigned of, unsigned wanted)
{
	struct trial trial = {ruleset, packet,
			      calloc(ruleset->chains.len / sizeof(struct chain) + 1, 1)};
	const uint8_t family = packet->family == AF_INET ? NFPROTO_IPV4 : NFPROTO_IPV6;
	const struct chain *found = NULL;

	BUFFER_FOREACH (const struct chain, chain, &ruleset->chains) {
		if (found || !chain->is_base || chain->hook != packet->hook ||
		    (chain->family != family && chain->family != NFPROTO_INET))
			continue;

		unsigned fates = follow_chain(&trial, chain);

		if (fates & FATE_RETURNS)
			fates = (fates ^ FATE_RETURNS) |
				(chain->drops ? FATE_DROPPED : FATE_ACCEPTED);
		if ((fates & of) == wanted)
			found = chain;
	}
	free(trial.fates);
	return found;
}

const struct chain *trial_find_barrier(struct ruleset *ruleset, const struct trial_packet *packet)
{
	return find_base(ruleset, packet, FATE_ANY, FATE_DROPPED);
}

bool trial_may_translate(struct ruleset *ruleset, const struct trial_packet *packet)
{
	return find_base(ruleset, packet, FATE_TRANSLATED, FATE_TRANSLATED) != NULL;
}
