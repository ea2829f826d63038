#include "daemon/monitor/network/interface.h"

#include "base/log.h"
#include "daemon/wireguard/wireguard.h"

#include <errno.h>
#include <string.h>

void interface_init(struct interface *interface, struct state_file *state, unsigned offloads)
{
	*interface = (struct interface){.name = state->name, .offloads = offloads, .tun.fd = -1};
	state_file_add_number(state, "ifindex", &interface->ifindex);
	state_file_add_number(state, "namespace", &interface->namespace);
}

void interface_fini(struct interface *interface)
{
	tun_close(&interface->tun);
	netlink_close(&interface->netlink);
}

bool interface_open_netlink(struct interface *interface, struct error *error)
{
	const int failure = netlink_open(&interface->netlink, NETLINK_ROUTE, 0);

	if (failure)
		error_set(error, "cannot open a netlink socket: %s", strerror(-failure));
	return !failure;
}

int interface_open(struct interface *interface, bool may_exist, struct error *error)
{
	const int failure = (may_exist ? tun_reopen : tun_create)(&interface->tun, interface->name,
								  interface->offloads);

	if (failure == -ENOENT || failure == -ENODEV || failure == -ENXIO)
		error_set(error,
			  "cannot open " TUN_PATH ": %s: load the tun module, or give the "
			  "container this device",
			  strerror(-failure));
	else if (failure == -EBUSY || failure == -EINVAL)
		error_set(error, "an interface of this name already exists");
	else if (failure == -EPERM || failure == -EACCES)
		error_set(error, "no permission to create the interface: run as root, or with "
				 "CAP_NET_ADMIN and access to " TUN_PATH);
	else if (failure)
		error_set(error, "cannot create the interface: %s", strerror(-failure));
	return failure;
}

bool interface_prepare(struct interface *interface, struct error *error)
{
	struct netlink *nl = &interface->netlink;
	struct link_state link = {0};
	int failure = link_by_name(nl, &link, interface->tun.name);

	interface->ifindex = link.ifindex;
	if (!failure)
		failure = link_set_mtu(nl, link.ifindex, WG_DEFAULT_MTU);
	if (!failure)
		failure = link_suppress_link_local(nl, link.ifindex);
	if (!failure)
		failure = link_promote_secondaries(nl, link.ifindex);
	if (failure)
		error_set(error, "cannot set up the interface: %s", strerror(-failure));
	return !failure;
}

bool interface_persist(struct interface *interface, struct error *error)
{
	int failure = link_label(&interface->netlink, interface->ifindex);

	if (!failure)
		failure = tun_set_persistent(&interface->tun, true);
	if (failure)
		error_set(error, "cannot make the interface persistent: %s", strerror(-failure));
	interface->is_persistent = !failure;
	return !failure;
}

static void note_address(const struct ip_prefix *address, bool is_tentative, void *list)
{
	(void)is_tentative;
	buffer_append(list, address, sizeof(*address));
}

int interface_addresses(struct interface *interface, uint32_t ifindex, struct buffer *out)
{
	const int failure =
		ifindex ? address_list(&interface->netlink, ifindex, note_address, out) : 0;

	return out->failed ? -ENOMEM : failure;
}

void interface_reset(struct interface *interface)
{
	CLEANUP(buffer_fini) struct buffer addresses = {0};
	int failure = link_set_up(&interface->netlink, interface->ifindex, false);

	if (!failure)
		failure = interface_addresses(interface, interface->ifindex, &addresses);
	BUFFER_FOREACH (const struct ip_prefix, address, &addresses)
		if (!failure)
			failure = address_delete(&interface->netlink, interface->ifindex, address);
	if (failure)
		log_warning("cannot reset the interface: %s", strerror(-failure));
}

void interface_remove(struct interface *interface)
{
	int failure = 0;

	if (interface->tun.fd >= 0)
		failure = tun_set_persistent(&interface->tun, false);
	else if (interface->ifindex)
		failure = link_delete(&interface->netlink, interface->ifindex);
	tun_close(&interface->tun);
	if (failure && failure != -EBADFD && failure != -ENODEV)
		log_warning("cannot delete the interface: %s", strerror(-failure));
	interface->ifindex = 0;
	interface->is_persistent = false;
}

/* No later start could find a link in another namespace, so while it is there it goes with us. */
struct link_state interface_look(struct interface *interface)
{
	struct link_state link = {0};
	int failure = -ENODEV;

	if (interface->tun.fd >= 0 && tun_refresh_name(&interface->tun) == 0)
		failure = link_of_tun(&interface->netlink, &link, &interface->tun);
	else if (interface->tun.fd < 0 && interface->ifindex)
		failure = link_by_index(&interface->netlink, &link, interface->ifindex);
	if (interface->is_persistent && tun_set_persistent(&interface->tun, !link.is_away) < 0)
		log_debug("the interface has gone");
	if (failure || link.is_away)
		return (struct link_state){.is_away = link.is_away};
	interface->ifindex = link.ifindex;
	return link;
}
