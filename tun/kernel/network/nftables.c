#include "tun/kernel/network/nftables.h"

#include "base/bytes.h"

#include <errno.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <sys/socket.h>

/* Far more than a rule needs. A set's elements are spread over messages of half this length. */
#define MESSAGE_MAX 8192
#define SET_ID 1
#define PRIORITY_SOURCE_NAT 100
/* nft(8) prints a set's elements by these numbers. */
#define TYPE_IPV4_ADDRESS 7
#define TYPE_IPV6_ADDRESS 8

/* Messages are written here when memory has run out, so that no caller need check. */
static _Alignas(struct nlmsghdr) char nowhere[MESSAGE_MAX];

static struct nlmsghdr *put_header(void *room, uint16_t type, uint16_t flags, uint8_t family)
{
	struct nlmsghdr *message = mnl_nlmsg_put_header(room);
	struct nfgenmsg *header = mnl_nlmsg_put_extra_header(message, sizeof(*header));

	message->nlmsg_type = type;
	message->nlmsg_flags = NLM_F_REQUEST | flags;
	*header = (struct nfgenmsg){family, NFNETLINK_V0, htons(NFNL_SUBSYS_NFTABLES)};
	return message;
}

/* Every kind of message names its table in its first attribute. */
static struct nlmsghdr *begin(struct nft_batch *batch, uint16_t type, uint16_t flags)
{
	char *room = buffer_reserve(&batch->messages, MESSAGE_MAX);

	batch->open = put_header(memset(room ? room : nowhere, 0, MESSAGE_MAX),
				 NFNL_SUBSYS_NFTABLES << 8 | type, flags, batch->family);
	mnl_attr_put_strz(batch->open, NFTA_TABLE_NAME, batch->table);
	return batch->open;
}

static void end(struct nft_batch *batch)
{
	if (batch->list)
		mnl_attr_nest_end(batch->open, batch->list);
	if (batch->open && !batch->messages.failed)
		buffer_commit(&batch->messages, batch->open->nlmsg_len);
	batch->open = NULL;
	batch->list = NULL;
}

static void put_number(struct nft_batch *batch, uint16_t type, uint32_t value)
{
	mnl_attr_put_u32(batch->open, type, htonl(value));
}

static void put_data(struct nft_batch *batch, uint16_t type, const void *value, size_t len)
{
	struct nlattr *data = mnl_attr_nest_start(batch->open, type);

	mnl_attr_put(batch->open, NFTA_DATA_VALUE, len, value);
	mnl_attr_nest_end(batch->open, data);
}

static void add_table(struct nft_batch *batch, bool owned)
{
	begin(batch, NFT_MSG_NEWTABLE, NLM_F_CREATE);
	if (owned)
		put_number(batch, NFTA_TABLE_FLAGS, NFT_TABLE_F_OWNER);
	end(batch);
}

/* Adding first makes deleting succeed whether the table is there or not. */
void nft_delete_table(struct nft_batch *batch)
{
	add_table(batch, false);
	begin(batch, NFT_MSG_DELTABLE, 0);
	end(batch);
}

void nft_table(struct nft_batch *batch, bool owned)
{
	nft_delete_table(batch);
	add_table(batch, owned);
}

static void add_chain(struct nft_batch *batch, const char *name, const char *type, uint32_t hook,
		      int32_t priority)
{
	end(batch);

	struct nlmsghdr *message = begin(batch, NFT_MSG_NEWCHAIN, NLM_F_CREATE);
	struct nlattr *place = mnl_attr_nest_start(message, NFTA_CHAIN_HOOK);

	put_number(batch, NFTA_HOOK_HOOKNUM, hook);
	put_number(batch, NFTA_HOOK_PRIORITY, (uint32_t)priority);
	mnl_attr_nest_end(message, place);
	mnl_attr_put_strz(message, NFTA_CHAIN_NAME, name);
	mnl_attr_put_strz(message, NFTA_CHAIN_TYPE, type);
	end(batch);
	batch->chain = name;
}

void nft_chain(struct nft_batch *batch, const char *name, uint32_t hook, int32_t priority)
{
	add_chain(batch, name, "filter", hook, priority);
}

void nft_nat_chain(struct nft_batch *batch, const char *name)
{
	add_chain(batch, name, "nat", NF_INET_POST_ROUTING, PRIORITY_SOURCE_NAT);
}

static uint32_t address_len(const struct nft_batch *batch)
{
	return batch->family == NFPROTO_IPV4 ? 4 : 16;
}

void nft_set(struct nft_batch *batch, const char *name)
{
	mnl_attr_put_strz(begin(batch, NFT_MSG_NEWSET, NLM_F_CREATE), NFTA_SET_NAME, name);
	put_number(batch, NFTA_SET_FLAGS, NFT_SET_INTERVAL);
	put_number(batch, NFTA_SET_KEY_TYPE,
		   batch->family == NFPROTO_IPV4 ? TYPE_IPV4_ADDRESS : TYPE_IPV6_ADDRESS);
	put_number(batch, NFTA_SET_KEY_LEN, address_len(batch));
	put_number(batch, NFTA_SET_ID, SET_ID);
	end(batch);
}

void nft_set_edge(struct nft_batch *batch, const char *name, const struct ip_addr *edge,
		  bool is_end)
{
	if (!batch->open || (!is_end && batch->open->nlmsg_len > MESSAGE_MAX / 2)) {
		end(batch);
		mnl_attr_put_strz(begin(batch, NFT_MSG_NEWSETELEM, NLM_F_CREATE),
				  NFTA_SET_ELEM_LIST_SET, name);
		batch->list = mnl_attr_nest_start(batch->open, NFTA_SET_ELEM_LIST_ELEMENTS);
	}

	struct nlattr *element = mnl_attr_nest_start(batch->open, NFTA_LIST_ELEM);

	put_data(batch, NFTA_SET_ELEM_KEY, edge->bytes, address_len(batch));
	if (is_end)
		put_number(batch, NFTA_SET_ELEM_FLAGS, NFT_SET_ELEM_INTERVAL_END);
	mnl_attr_nest_end(batch->open, element);
}

void nft_rule(struct nft_batch *batch)
{
	mnl_attr_put_strz(begin(batch, NFT_MSG_NEWRULE, NLM_F_CREATE | NLM_F_APPEND),
			  NFTA_RULE_CHAIN, batch->chain);
	batch->list = mnl_attr_nest_start(batch->open, NFTA_RULE_EXPRESSIONS);
}

struct expression {
	struct nlattr *whole, *data;
};

/* Each expression here loads the first register or uses it. @register_type names it. */
static struct expression begin_expression(struct nft_batch *batch, const char *name,
					  uint16_t register_type, uint32_t register_number)
{
	struct expression e = {.whole = mnl_attr_nest_start(batch->open, NFTA_LIST_ELEM)};

	mnl_attr_put_strz(batch->open, NFTA_EXPR_NAME, name);
	e.data = mnl_attr_nest_start(batch->open, NFTA_EXPR_DATA);
	put_number(batch, register_type, register_number);
	return e;
}

static void end_expression(struct nft_batch *batch, struct expression e)
{
	mnl_attr_nest_end(batch->open, e.data);
	mnl_attr_nest_end(batch->open, e.whole);
}

/* @register_type is NFTA_META_DREG to load, and NFTA_META_SREG to store. */
static void meta(struct nft_batch *batch, uint16_t register_type, uint32_t key)
{
	const struct expression e = begin_expression(batch, "meta", register_type, NFT_REG_1);

	put_number(batch, NFTA_META_KEY, key);
	end_expression(batch, e);
}

static void connection(struct nft_batch *batch, uint16_t register_type, uint32_t key)
{
	const struct expression e = begin_expression(batch, "ct", register_type, NFT_REG_1);

	put_number(batch, NFTA_CT_KEY, key);
	end_expression(batch, e);
}

static void load_payload(struct nft_batch *batch, uint32_t base, uint32_t offset, size_t len)
{
	const struct expression e =
		begin_expression(batch, "payload", NFTA_PAYLOAD_DREG, NFT_REG_1);

	put_number(batch, NFTA_PAYLOAD_BASE, base);
	put_number(batch, NFTA_PAYLOAD_OFFSET, offset);
	put_number(batch, NFTA_PAYLOAD_LEN, (uint32_t)len);
	end_expression(batch, e);
}

static void compare(struct nft_batch *batch, uint32_t operation, const void *value, size_t len)
{
	const struct expression e = begin_expression(batch, "cmp", NFTA_CMP_SREG, NFT_REG_1);

	put_number(batch, NFTA_CMP_OP, operation);
	put_data(batch, NFTA_CMP_DATA, value, len);
	end_expression(batch, e);
}

void nft_if_meta(struct nft_batch *batch, uint32_t key, bool equal, const void *value, size_t len)
{
	meta(batch, NFTA_META_DREG, key);
	compare(batch, equal ? NFT_CMP_EQ : NFT_CMP_NEQ, value, len);
}

void nft_if_protocol(struct nft_batch *batch, uint8_t protocol)
{
	nft_if_meta(batch, NFT_META_L4PROTO, true, &protocol, sizeof(protocol));
}

void nft_if_field(struct nft_batch *batch, uint32_t offset, size_t len, uint16_t low, uint16_t high)
{
	uint8_t bytes[2];

	load_payload(batch, NFT_PAYLOAD_TRANSPORT_HEADER, offset, len);
	store_be16(bytes, low);
	compare(batch, low == high ? NFT_CMP_EQ : NFT_CMP_GTE, bytes + sizeof(bytes) - len, len);
	store_be16(bytes, high);
	if (low != high)
		compare(batch, NFT_CMP_LTE, bytes + sizeof(bytes) - len, len);
}

static void load_destination(struct nft_batch *batch)
{
	load_payload(batch, NFT_PAYLOAD_NETWORK_HEADER, batch->family == NFPROTO_IPV4 ? 16 : 24,
		     address_len(batch));
}

void nft_if_destination(struct nft_batch *batch, const struct ip_addr *address)
{
	load_destination(batch);
	compare(batch, NFT_CMP_EQ, address->bytes, address_len(batch));
}

void nft_if_destination_in(struct nft_batch *batch, const char *set)
{
	load_destination(batch);

	const struct expression e = begin_expression(batch, "lookup", NFTA_LOOKUP_SREG, NFT_REG_1);

	mnl_attr_put_strz(batch->open, NFTA_LOOKUP_SET, set);
	end_expression(batch, e);
}

static void keep_bits(struct nft_batch *batch, const void *mask, size_t len)
{
	const struct expression e =
		begin_expression(batch, "bitwise", NFTA_BITWISE_SREG, NFT_REG_1);

	put_number(batch, NFTA_BITWISE_DREG, NFT_REG_1);
	put_number(batch, NFTA_BITWISE_LEN, (uint32_t)len);
	put_data(batch, NFTA_BITWISE_MASK, mask, len);
	put_data(batch, NFTA_BITWISE_XOR, (const uint8_t[NFT_REG_SIZE]){0}, len);
	end_expression(batch, e);
}

static void compare_network(struct nft_batch *batch, const struct ip_prefix *network)
{
	struct ip_prefix ones = *network;

	memset(ones.addr.bytes, 0xff, address_len(batch));
	keep_bits(batch, ip_prefix_network(&ones).addr.bytes, address_len(batch));
	compare(batch, NFT_CMP_EQ, network->addr.bytes, address_len(batch));
}

void nft_if_source_within(struct nft_batch *batch, const struct ip_prefix *network)
{
	load_payload(batch, NFT_PAYLOAD_NETWORK_HEADER, batch->family == NFPROTO_IPV4 ? 12 : 8,
		     address_len(batch));
	compare_network(batch, network);
}

void nft_if_destination_within(struct nft_batch *batch, const struct ip_prefix *network)
{
	load_destination(batch);
	compare_network(batch, network);
}

void nft_if_frame_is_for(struct nft_batch *batch, const uint8_t address[ETH_ALEN])
{
	nft_if_meta(batch, NFT_META_IIFTYPE, true, &(uint16_t){ARPHRD_ETHER}, sizeof(uint16_t));
	load_payload(batch, NFT_PAYLOAD_LL_HEADER, 0, ETH_ALEN);
	compare(batch, NFT_CMP_EQ, address, ETH_ALEN);
}

void nft_if_connection(struct nft_batch *batch, uint32_t key, uint32_t bits)
{
	connection(batch, NFTA_CT_DREG, key);
	keep_bits(batch, &bits, sizeof(bits));
	compare(batch, NFT_CMP_NEQ, &(uint32_t){0}, sizeof(bits));
}

void nft_if_connection_mark(struct nft_batch *batch, uint32_t mark)
{
	connection(batch, NFTA_CT_DREG, NFT_CT_MARK);
	compare(batch, NFT_CMP_EQ, &mark, sizeof(mark));
}

void nft_if_source_is_remote(struct nft_batch *batch)
{
	const struct expression e = begin_expression(batch, "fib", NFTA_FIB_DREG, NFT_REG_1);
	const uint32_t local = RTN_LOCAL;

	put_number(batch, NFTA_FIB_RESULT, NFT_FIB_RESULT_ADDRTYPE);
	put_number(batch, NFTA_FIB_FLAGS, NFTA_FIB_F_SADDR);
	end_expression(batch, e);
	compare(batch, NFT_CMP_NEQ, &local, sizeof(local));
}

void nft_then(struct nft_batch *batch, uint32_t verdict)
{
	const struct expression e =
		begin_expression(batch, "immediate", NFTA_IMMEDIATE_DREG, NFT_REG_VERDICT);
	struct nlattr *data = mnl_attr_nest_start(batch->open, NFTA_IMMEDIATE_DATA);
	struct nlattr *code = mnl_attr_nest_start(batch->open, NFTA_DATA_VERDICT);

	put_number(batch, NFTA_VERDICT_CODE, verdict);
	mnl_attr_nest_end(batch->open, code);
	mnl_attr_nest_end(batch->open, data);
	end_expression(batch, e);
	end(batch);
}

void nft_then_reset(struct nft_batch *batch)
{
	end_expression(batch,
		       begin_expression(batch, "reject", NFTA_REJECT_TYPE, NFT_REJECT_TCP_RST));
	end(batch);
}

void nft_then_masquerade(struct nft_batch *batch)
{
	end_expression(batch, begin_expression(batch, "masq", NFTA_MASQ_FLAGS, 0));
	end(batch);
}

void nft_then_set_meta(struct nft_batch *batch, uint32_t key, uint32_t value)
{
	const struct expression e =
		begin_expression(batch, "immediate", NFTA_IMMEDIATE_DREG, NFT_REG_1);

	put_data(batch, NFTA_IMMEDIATE_DATA, &value, sizeof(value));
	end_expression(batch, e);
	meta(batch, NFTA_META_SREG, key);
	end(batch);
}

void nft_then_save_mark(struct nft_batch *batch)
{
	meta(batch, NFTA_META_DREG, NFT_META_MARK);
	connection(batch, NFTA_CT_SREG, NFT_CT_MARK);
	end(batch);
}

void nft_then_restore_mark(struct nft_batch *batch)
{
	connection(batch, NFTA_CT_DREG, NFT_CT_MARK);
	meta(batch, NFTA_META_SREG, NFT_META_MARK);
	end(batch);
}

void nft_accept_text(struct nft_batch *batch, uint32_t key, const char *text)
{
	nft_rule(batch);
	nft_if_meta(batch, key, true, text, strlen(text) + 1);
	nft_then(batch, NF_ACCEPT);
}

void nft_accept_number(struct nft_batch *batch, uint32_t key, uint32_t number)
{
	nft_rule(batch);
	nft_if_meta(batch, key, true, &number, sizeof(number));
	nft_then(batch, NF_ACCEPT);
}

/* The kernel works through a batch while it is being sent, and answers only what fails. */
static int first_failure(int fd)
{
	_Alignas(struct nlmsghdr) char reply[NLMSG_LENGTH(sizeof(struct nlmsgerr))];
	int failure = 0;

	for (ssize_t len;
	     (len = recv(fd, reply, sizeof(reply), MSG_DONTWAIT)) >= 0 || errno == ENOBUFS;)
		if (!failure && len == sizeof(reply))
			memcpy(&failure, reply + NLMSG_HDRLEN, sizeof(failure));
	return failure;
}

int nft_commit(struct netlink *nl, const struct nft_batch *batch)
{
	_Alignas(struct nlmsghdr) char edges[2][NLMSG_SPACE(sizeof(struct nfgenmsg))];
	struct iovec parts[] = {
		{put_header(edges[0], NFNL_MSG_BATCH_BEGIN, 0, AF_UNSPEC), sizeof(edges[0])},
		{batch->messages.data, batch->messages.len},
		{put_header(edges[1], NFNL_MSG_BATCH_END, 0, AF_UNSPEC), sizeof(edges[1])},
	};
	const int fd = mnl_socket_get_fd(nl->socket), room = (int)batch->messages.len + MESSAGE_MAX;

	if (batch->messages.failed)
		return -ENOMEM;
	setsockopt(fd, SOL_SOCKET, SO_SNDBUFFORCE, &room, sizeof(room));
	if (sendmsg(fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = ARRAY_LEN(parts)}, 0) < 0)
		return -errno;
	return first_failure(fd);
}

const char *nft_table_of(const struct nlmsghdr *notice)
{
	const struct nlattr *name =
		netlink_attribute(notice, sizeof(struct nfgenmsg), NFTA_TABLE_NAME);

	return name && NFNL_MSG_TYPE(notice->nlmsg_type) != NFT_MSG_NEWGEN ? mnl_attr_get_str(name)
									   : NULL;
}
