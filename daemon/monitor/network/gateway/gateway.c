#include "daemon/monitor/network/gateway/gateway.h"

#include "base/file.h"
#include "config/request/socket.h"
#include "daemon/monitor/network/gateway/rules.h"
#include "tun/kernel/network/settings.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

static void write_indexes(struct buffer *out, const char *key, const void *list)
{
	BUFFER_FOREACH (const uint32_t, ifindex, (const struct buffer *)list)
		buffer_printf(out, "%s=%" PRIu32 "\n", key, *ifindex);
}

static bool read_index(void *owner, char *value)
{
	struct buffer *list = owner;
	uint32_t ifindex;

	if (!state_take_number(&ifindex, &value))
		return false;
	buffer_append(list, &ifindex, sizeof(ifindex));
	return !list->failed;
}

static void write_spared(struct buffer *out, const char *key, const void *list)
{
	BUFFER_FOREACH (const struct spared_link, link, (const struct buffer *)list)
		buffer_printf(out, "%s=%" PRIu32 " %" PRIu32 " %" PRIu32 " %" PRIu32 "\n", key,
			      link->ifindex, link->values[0], link->values[1], link->values[2]);
}

static bool read_spared(void *owner, char *value)
{
	struct buffer *list = owner;
	struct spared_link link;
	bool is_whole = state_take_number(&link.ifindex, &value);

	for (size_t i = 0; is_whole && i < SPARED_SETTINGS; i++)
		is_whole = state_take_number(&link.values[i], &value);
	if (is_whole)
		buffer_append(list, &link, sizeof(link));
	return is_whole && !list->failed;
}

void gateway_init(struct gateway *gateway, struct state_file *state)
{
	*gateway = (struct gateway){.state = state};
	tables_init(&gateway->tables, state->name, "/gateway");
	state_file_add_number(state, "gateway", &gateway->is_set);
	state_file_add(state, (struct state_field){"forwarding", &gateway->opened.ipv4,
						   write_indexes, read_index});
	state_file_add(state, (struct state_field){"spared", &gateway->opened.spared, write_spared,
						   read_spared});
	state_file_add_number(state, "forwarding6", &gateway->opened.ipv6);
}

void gateway_forget(struct gateway *gateway)
{
	buffer_fini(&gateway->opened.ipv4);
	buffer_fini(&gateway->opened.spared);
	gateway->opened.ipv6 = gateway->is_set = 0;
}

void gateway_fini(struct gateway *gateway)
{
	gateway_forget(gateway);
	tables_fini(&gateway->tables);
}

static bool write_tables(struct gateway *gateway, const struct buffer *links,
			 const struct gateway_wish *wish, struct error *error)
{
	const struct gateway_rules rules = {&gateway->opened, links, wish->link_name,
					    wish->masquerades};
	const bool is_opened[2] = {gateway->opened.ipv4.len, gateway->opened.ipv6};

	for (size_t is_ipv6 = 0; is_ipv6 <= 1; is_ipv6++) {
		struct nft_batch batch = {.family = is_ipv6 ? NFPROTO_IPV6 : NFPROTO_IPV4,
					  .table = gateway->tables.name};
		const bool is_needed = is_opened[is_ipv6] ||
				       (wish->forwards[is_ipv6] && (!is_ipv6 || kernel_has_ipv6()));

		if (is_needed)
			gateway_rules_write(&batch, &rules);
		else
			nft_delete_table(&batch);

		const int failure = tables_write(&gateway->tables, is_ipv6, &batch);

		if (failure && is_needed) {
			error_set(error, "Gateway needs the kernel's nftables%s: %s",
				  wish->masquerades ? " with NAT" : "", strerror(-failure));
			return false;
		}
	}
	return true;
}

static bool set_group(struct netlink *nl, const struct link_state *link, bool is_member,
		      struct error *error)
{
	if (!link->ifindex || (link->group == GATEWAY_GROUP) == is_member)
		return true;

	const int failure = link_set_group(nl, link->ifindex, is_member ? GATEWAY_GROUP : 0);

	if (failure)
		error_set(error, "cannot set the link's group: %s", strerror(-failure));
	return !failure;
}

/* Whatever is no longer wanted is turned off before its rules go. */
static bool follow(struct gateway *gateway, struct netlink *nl, const struct gateway_wish *wish,
		   struct error *error)
{
	CLEANUP(buffer_fini) struct buffer links = {0};
	const bool is_gateway = wish->forwards[0] || wish->forwards[1];
	const bool was_set = gateway->is_set;
	const int failure = link_list(nl, &links);

	if (failure) {
		error_set(error, "cannot list the links: %s", strerror(-failure));
		return false;
	}
	gateway->is_set = 1;
	if ((wish->is_settled && forwarding_claim(&gateway->opened, &links, wish->forwards)) ||
	    !was_set)
		state_file_write(gateway->state);

	const bool was_switching = gateway->opened.spared.len;

	if (!wish->is_settled)
		return forwarding_is_possible(wish->forwards, error) &&
		       write_tables(gateway, &links, wish, error);
	if ((is_gateway && !write_tables(gateway, &links, wish, error)) ||
	    !set_group(nl, wish->link, is_gateway, error) ||
	    !forwarding_follow(&gateway->opened, &links, wish->forwards, error) ||
	    !write_tables(gateway, &links, wish, error))
		return false;
	gateway->is_set = is_gateway;
	if (!is_gateway || was_switching)
		state_file_write(gateway->state);
	return true;
}

/* The lock keeps another gateway from taking what we set for a moment to be the host's choice. */
bool gateway_follow(struct gateway *gateway, struct netlink *nl, const struct gateway_wish *wish,
		    struct error *error)
{
	if (!gateway->is_set && !wish->forwards[0] && !wish->forwards[1])
		return true;

	const int lock = wish->is_settled ? file_lock(STATE_DIRECTORY "/forwarding", error) : -1;
	const bool is_done = follow(gateway, nl, wish, error);

	if (lock >= 0)
		close(lock);
	return is_done;
}
