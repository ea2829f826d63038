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
static const char *const spared[SPARED_SETTINGS] = {"forwarding", "force_forwarding", "accept_ra"};

static struct setting switch_of(sa_family_t family, const char *scope)
{
	return setting_of(family, scope, "forwarding");
}

static int compare_indexes(const void *a, const void *b)
{
	return (*(const uint32_t *)a > *(const uint32_t *)b) -
	       (*(const uint32_t *)a < *(const uint32_t *)b);
}

bool forwarding_has_opened(const struct forwarding *forwarding, const struct link_state *link)
{
	return bsearch(&link->ifindex, buffer_text(&forwarding->ipv4),
		       forwarding->ipv4.len / sizeof(uint32_t), sizeof(uint32_t), compare_indexes);
}

static bool claim_ipv4(struct forwarding *forwarding, const struct buffer *links, bool is_wanted)
{
	CLEANUP(buffer_fini) struct buffer ours = {0};

	if (setting_read(switch_of(AF_INET, "all")) <= 0)
		BUFFER_FOREACH (const struct link_state, link, links)
			if (forwarding_has_opened(forwarding, link) ||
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

static void note_spared(struct buffer *out, const struct buffer *links)
{
	BUFFER_FOREACH (const struct link_state, link, links) {
		struct spared_link state = {.ifindex = link->ifindex};

		for (size_t i = 0; i < SPARED_SETTINGS; i++) {
			const int value = setting_read(setting_of(AF_INET6, link->name, spared[i]));

			state.values[i] = value < 0 ? 0 : (uint32_t)value + 1;
		}
		buffer_append(out, &state, sizeof(state));
	}
}

/* What a switch that was cut short has left says nothing of the host's own choice. */
static bool claim_ipv6(struct forwarding *forwarding, const struct buffer *links, bool is_wanted)
{
	const uint32_t before = forwarding->ipv6;
	const int all = setting_read(switch_of(AF_INET6, "all"));

	if (forwarding->spared.len)
		return false;
	if (all == 0)
		forwarding->ipv6 |= is_wanted;
	else if (setting_read(switch_of(AF_INET6, "default")) != 0)
		forwarding->ipv6 = 0;
	if (forwarding->ipv6 && all != is_wanted)
		note_spared(&forwarding->spared, links);
	return forwarding->ipv6 != before || forwarding->spared.len;
}

bool forwarding_claim(struct forwarding *forwarding, const struct buffer *links,
		      const bool wanted[2])
{
	const bool has_changed = claim_ipv4(forwarding, links, wanted[0]);

	return claim_ipv6(forwarding, links, wanted[1]) || has_changed;
}

static bool complain(struct error *error, sa_family_t family, int failure)
{
	error_set(error, "Gateway cannot switch forwarding: %s; in a container, set %s=1 for it",
		  strerror(-failure),
		  family == AF_INET ? "net.ipv4.ip_forward" : "net.ipv6.conf.all.forwarding");
	return false;
}

bool forwarding_is_possible(const bool wanted[2], struct error *error)
{
	for (size_t is_ipv6 = 0; is_ipv6 <= 1; is_ipv6++) {
		const sa_family_t family = is_ipv6 ? AF_INET6 : AF_INET;
		const struct setting all = switch_of(family, "all");

		if (wanted[is_ipv6] && setting_read(all) == 0 && eaccess(all.path, W_OK) < 0)
			return complain(error, family, -errno);
	}
	return true;
}

/* A link that has just gone has no settings. */
static void turn(int *first_failure, struct setting setting, int value)
{
	const int failure = value < 0 ? 0 : setting_write(setting, value);

	if (!*first_failure && failure != -ENOENT)
		*first_failure = failure;
}

static struct setting spared_setting(const struct buffer *links, uint32_t ifindex, const char *name)
{
	BUFFER_FOREACH (const struct link_state, link, links)
		if (link->ifindex == ifindex)
			return setting_of(AF_INET6, link->name, name);
	return (struct setting){""};
}

static int switch_ipv6(const struct buffer *before, const struct buffer *links, bool on)
{
	int failure = 0;

	BUFFER_FOREACH (const struct spared_link, link, before)
		if (link->values[0] == 1 && link->values[SPARED_SETTINGS - 1] > 1)
			turn(&failure, spared_setting(links, link->ifindex, "accept_ra"),
			     EVEN_AS_A_ROUTER);
	if (!failure)
		turn(&failure, switch_of(AF_INET6, "all"), on);
	turn(&failure, switch_of(AF_INET6, "default"), 0);
	for (size_t i = 0; i < SPARED_SETTINGS; i++)
		BUFFER_FOREACH (const struct spared_link, link, before)
			turn(&failure, spared_setting(links, link->ifindex, spared[i]),
			     (int)(link->values[i] - 1));
	return failure;
}

bool forwarding_follow(struct forwarding *forwarding, const struct buffer *links,
		       const bool wanted[2], struct error *error)
{
	int failure = 0;

	BUFFER_FOREACH (const struct link_state, link, links)
		if (forwarding_has_opened(forwarding, link))
			turn(&failure, switch_of(AF_INET, link->name), wanted[0]);
	if (failure)
		return complain(error, AF_INET, failure);
	if (!wanted[0])
		buffer_fini(&forwarding->ipv4);

	if (forwarding->spared.len)
		failure = switch_ipv6(&forwarding->spared, links, wanted[1]);
	buffer_fini(&forwarding->spared);
	if (failure)
		return complain(error, AF_INET6, failure);
	forwarding->ipv6 &= wanted[1];
	return true;
}
