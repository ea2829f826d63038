#include "daemon/wgctl/doctor/firewall/ruleset.h"

#include "base/bytes.h"

#include <errno.h>
#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>
#include <stdio.h>

struct place {
	char text[sizeof(((struct chain *)0)->table) * 2 + 8];
};

uint32_t nested_number(const struct nlattr *nest, uint16_t type)
{
	const struct nlattr *attribute = netlink_nested(nest, type);

	return attribute ? load_be32(mnl_attr_get_payload(attribute)) : 0;
}

const char *nested_text(const struct nlattr *nest, uint16_t type)
{
	const struct nlattr *attribute = netlink_nested(nest, type);

	return attribute ? mnl_attr_get_str(attribute) : "";
}

static const struct nlattr *attribute_of(const struct nlmsghdr *message, uint16_t type)
{
	return netlink_attribute(message, sizeof(struct nfgenmsg), type);
}

static const char *text_of(const struct nlmsghdr *message, uint16_t type)
{
	return attribute_of(message, type) ? mnl_attr_get_str(attribute_of(message, type)) : "";
}

static uint32_t number_of(const struct nlmsghdr *message, uint16_t type, uint32_t absent)
{
	return be32toh(netlink_u32(message, sizeof(struct nfgenmsg), type, htobe32(absent)));
}

static uint8_t family_of(const struct nlmsghdr *message)
{
	return ((const struct nfgenmsg *)mnl_nlmsg_get_payload(message))->nfgen_family;
}

static struct place place_of(uint8_t family, const char *table, const char *chain)
{
	struct place place;

	snprintf(place.text, sizeof(place.text), "%u\n%s\n%s", family, table, chain);
	return place;
}

static struct chain *find(const struct ruleset *ruleset, uint8_t family, const char *table,
			  const char *name)
{
	const json_t *index = json_object_get(ruleset->places, place_of(family, table, name).text);

	return json_is_integer(index)
		       ? (struct chain *)(void *)ruleset->chains.data + json_integer_value(index)
		       : NULL;
}

struct chain *ruleset_find(const struct ruleset *ruleset, const struct chain *sibling,
			   const char *name)
{
	return find(ruleset, sibling->family, sibling->table, name);
}

static void take_table(const struct nlmsghdr *message, void *context)
{
	struct ruleset *ruleset = context;

	if (number_of(message, NFTA_TABLE_FLAGS, 0) & NFT_TABLE_F_DORMANT)
		json_object_set_new_nocheck(
			ruleset->places,
			place_of(family_of(message), text_of(message, NFTA_TABLE_NAME), "").text,
			json_false());
}

static void take_chain(const struct nlmsghdr *message, void *context)
{
	struct ruleset *ruleset = context;
	const struct nlattr *hook = attribute_of(message, NFTA_CHAIN_HOOK);
	struct chain chain = {
		.family = family_of(message),
		.is_base = hook != NULL,

		.drops = number_of(message, NFTA_CHAIN_POLICY, NF_ACCEPT) == NF_DROP,
		.hook = nested_number(hook, NFTA_HOOK_HOOKNUM),
	};

	snprintf(chain.table, sizeof(chain.table), "%s", text_of(message, NFTA_CHAIN_TABLE));
	snprintf(chain.name, sizeof(chain.name), "%s", text_of(message, NFTA_CHAIN_NAME));
	if (json_object_get(ruleset->places, place_of(chain.family, chain.table, "").text))
		return;
	json_object_set_new_nocheck(
		ruleset->places, place_of(chain.family, chain.table, chain.name).text,
		json_integer((json_int_t)(ruleset->chains.len / sizeof(chain))));
	buffer_append(&ruleset->chains, &chain, sizeof(chain));
}

static void append_attribute(struct buffer *out, const struct nlattr *attribute)
{
	if (attribute)
		buffer_append(out, attribute, (size_t)MNL_ALIGN(mnl_attr_get_len(attribute)));
}

static void take_rule(const struct nlmsghdr *message, void *ruleset)
{
	struct chain *chain = find(ruleset, family_of(message), text_of(message, NFTA_RULE_TABLE),
				   text_of(message, NFTA_RULE_CHAIN));

	if (chain)
		append_attribute(&chain->rules, attribute_of(message, NFTA_RULE_EXPRESSIONS));
}

static void begin(struct ruleset *ruleset, uint16_t type, uint16_t flags, uint8_t family)
{
	struct nfgenmsg *header = netlink_begin(&ruleset->netlink, NFNL_SUBSYS_NFTABLES << 8 | type,
						flags, sizeof(*header));

	header->nfgen_family = family;
}

int ruleset_read(struct ruleset *ruleset)
{
	static const struct {
		uint16_t type;
		netlink_reply_fn *take;
	} dumps[] = {{NFT_MSG_GETTABLE, take_table},
		     {NFT_MSG_GETCHAIN, take_chain},
		     {NFT_MSG_GETRULE, take_rule}};
	int failure = netlink_open(&ruleset->netlink, NETLINK_NETFILTER, 0);

	ruleset->places = json_object();
	for (size_t i = 0; !failure && i < ARRAY_LEN(dumps); i++) {
		begin(ruleset, dumps[i].type, NLM_F_DUMP, NFPROTO_UNSPEC);
		failure = netlink_call(&ruleset->netlink, dumps[i].take, ruleset);
	}
	return failure;
}

void ruleset_fini(struct ruleset *ruleset)
{
	BUFFER_FOREACH (struct chain, chain, &ruleset->chains)
		buffer_fini(&chain->rules);
	buffer_fini(&ruleset->chains);
	json_decref(ruleset->places);
	netlink_close(&ruleset->netlink);
}

static void take_element(const struct nlmsghdr *message, void *data)
{
	const struct nlattr *element =
		netlink_nested(attribute_of(message, NFTA_SET_ELEM_LIST_ELEMENTS), NFTA_LIST_ELEM);

	append_attribute(data, netlink_nested(element, NFTA_SET_ELEM_DATA));
}

int ruleset_look_up(struct ruleset *ruleset, struct buffer *data, const struct chain *chain,
		    const char *set, const void *key, size_t len)
{
	begin(ruleset, NFT_MSG_GETSETELEM, 0, chain->family);

	struct nlmsghdr *request = netlink_request(&ruleset->netlink);

	mnl_attr_put_strz(request, NFTA_SET_ELEM_LIST_TABLE, chain->table);
	mnl_attr_put_strz(request, NFTA_SET_ELEM_LIST_SET, set);

	struct nlattr *list = mnl_attr_nest_start(request, NFTA_SET_ELEM_LIST_ELEMENTS);
	struct nlattr *element = mnl_attr_nest_start(request, NFTA_LIST_ELEM);
	struct nlattr *value = mnl_attr_nest_start(request, NFTA_SET_ELEM_KEY);

	mnl_attr_put(request, NFTA_DATA_VALUE, len, key);
	mnl_attr_nest_end(request, value);
	mnl_attr_nest_end(request, element);
	mnl_attr_nest_end(request, list);
	return netlink_call(&ruleset->netlink, take_element, data);
}
