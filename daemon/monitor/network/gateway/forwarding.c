#include "daemon/monitor/network/gateway/forwarding.h"

#include "tun/kernel/network/link.h"
#include "tun/kernel/network/settings.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* With this value of accept_ra, a link keeps its advertised routes while the host forwards. */
#define EVEN_AS_A_ROUTER 2

/* What the host's switch for IPv6 would change of a link, in the order that it is put back. */
static const char *const spared[] = {"forwarding", "force_forwarding", "accept_ra"};

struct spared_link {
	const char *name;
	int values[ARRAY_LEN(spared)];
};

static struct setting switch_of(sa_family_t family, const char *scope)
{
	return setting_of(family, scope, "forwarding");
}

static int compare_indexes(const void *a, const void *b)
{
	return (*(const uint32_t *)a > *(const uint32_t *)b) -
	       (*(const uint32_t *)a < *(const uint32_t *)b);
}

static bool is_ours(const struct forwarding *forwarding, const struct link_state *link)
{
	return bsearch(&link->ifindex, buffer_text(&forwarding->ipv4),
		       forwarding->ipv4.len / sizeof(uint32_t), sizeof(uint32_t), compare_indexes);
}

static bool claim_ipv4(struct forwarding *forwarding, const struct buffer *links, bool is_wanted)
{
	CLEANUP(buffer_fini) struct buffer ours = {0};

	if (setting_read(switch_of(AF_INET, "all")) <= 0)
		BUFFER_FOREACH (const struct link_state, link, links)
			if (is_ours(forwarding, link) ||
			    (is_wanted && !link->is_loopback &&
			     setting_read(switch_of(AF_INET, link->name)) == 0))
				buffer_append(&ours, &link->ifindex, sizeof(link->ifindex));
	if (ours.len)
		qsort(ours.data, ours.len / sizeof(uint32_t), sizeof(uint32_t), compare_indexes);
	if (ours.failed ||
	    (ours.len == forwarding->ipv4.len &&
	     memcmp(buffer_text(&ours), buffer_text(&forwarding->ipv4), ours.len) == 0))
		return false;
	SWAP(forwarding->ipv4, ours);
	return true;
}

static bool claim_ipv6(struct forwarding *forwarding, bool is_wanted)
{
	const uint32_t before = forwarding->ipv6;

	if (setting_read(switch_of(AF_INET6, "all")) == 0)
		forwarding->ipv6 |= is_wanted;
	else if (setting_read(switch_of(AF_INET6, "default")) != 0)
		forwarding->ipv6 = 0;
	return forwarding->ipv6 != before;
}

bool forwarding_claim(struct forwarding *forwarding, const struct buffer *links,
		      const bool wanted[2])
{
	const bool has_changed = claim_ipv4(forwarding, links, wanted[0]);

	return claim_ipv6(forwarding, wanted[1]) || has_changed;
}

static bool complain(struct error *error, sa_family_t family, int failure)
{
	error_set(error, "Gateway cannot switch forwarding: %s; in a container, set %s=1 for it",
		  strerror(-failure),
		  family == AF_INET ? "net.ipv4.ip_forward" : "net.ipv6.conf.all.forwarding");
	return false;
}

bool forwarding_is_possible(const struct forwarding *forwarding, struct error *error)
{
	if (forwarding->ipv4.len && eaccess(switch_of(AF_INET, "all").path, W_OK) < 0)
		return complain(error, AF_INET, -errno);
	if (forwarding->ipv6 && eaccess(switch_of(AF_INET6, "all").path, W_OK) < 0)
		return complain(error, AF_INET6, -errno);
	return true;
}

/* A link that has just gone has no settings. */
static void turn(int *first_failure, struct setting setting, int value)
{
	const int failure = value < 0 ? 0 : setting_write(setting, value);

	if (!*first_failure && failure != -ENOENT)
		*first_failure = failure;
}

static int switch_ipv6(const struct buffer *links, bool on)
{
	CLEANUP(buffer_fini) struct buffer before = {0};
	int failure = 0;

	BUFFER_FOREACH (const struct link_state, link, links) {
		struct spared_link state = {.name = link->name};

		for (size_t i = 0; i < ARRAY_LEN(spared); i++)
			state.values[i] = setting_read(setting_of(AF_INET6, link->name, spared[i]));
		buffer_append(&before, &state, sizeof(state));
	}
	if (before.failed)
		return -ENOMEM;
	BUFFER_FOREACH (const struct spared_link, link, &before)
		if (link->values[0] == 0 && link->values[ARRAY_LEN(spared) - 1] > 0)
			turn(&failure, setting_of(AF_INET6, link->name, "accept_ra"),
			     EVEN_AS_A_ROUTER);
	if (!failure)
		turn(&failure, switch_of(AF_INET6, "all"), on);
	turn(&failure, switch_of(AF_INET6, "default"), 0);
	for (size_t i = 0; i < ARRAY_LEN(spared); i++)
		BUFFER_FOREACH (const struct spared_link, link, &before)
			turn(&failure, setting_of(AF_INET6, link->name, spared[i]),
			     link->values[i]);
	return failure;
}

bool forwarding_follow(struct forwarding *forwarding, const struct buffer *links,
		       const bool wanted[2], struct error *error)
{
	int failure = 0;

	BUFFER_FOREACH (const struct link_state, link, links)
		if (is_ours(forwarding, link))
			turn(&failure, switch_of(AF_INET, link->name), wanted[0]);
	if (failure)
		return complain(error, AF_INET, failure);
	if (!wanted[0])
		buffer_fini(&forwarding->ipv4);

	if (forwarding->ipv6 && setting_read(switch_of(AF_INET6, "all")) != wanted[1])
		failure = switch_ipv6(links, wanted[1]);
	if (failure)
		return complain(error, AF_INET6, failure);
	forwarding->ipv6 &= wanted[1];
	return true;
}
