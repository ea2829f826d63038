#include "daemon/monitor/network/interface.h"

#include "daemon/monitor/mode/monitor.h"
#include "daemon/wireguard/wireguard.h"

#include <errno.h>
#include <string.h>

bool interface_open_netlink(struct host *host, struct error *error)
{
	int failure = netlink_open(&host->network.netlink, NETLINK_ROUTE, 0);

	if (failure)
		error_set(error, "cannot open a netlink socket: %s", strerror(-failure));
	return !failure;
}

int interface_open(struct host *host, bool may_exist, struct error *error)
{
	int failure = may_exist ? tun_reopen(&host->tun, host->name, host->offloads)
				: tun_create(&host->tun, host->name, host->offloads);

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

bool interface_prepare(struct host *host, struct error *error)
{
	struct network *network = &host->network;
	struct link_state link = {0};
	int failure = link_by_name(&network->netlink, &link, host->tun.name);

	network->ifindex = link.ifindex;
	if (!failure)
		failure = link_set_mtu(&network->netlink, link.ifindex, WG_DEFAULT_MTU);
	if (!failure)
		failure = link_suppress_link_local(&network->netlink, link.ifindex);
	if (!failure)
		failure = link_promote_secondaries(&network->netlink, link.ifindex);
	if (failure)
		error_set(error, "cannot set up the interface: %s", strerror(-failure));
	return !failure;
}
