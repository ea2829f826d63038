#include "daemon/monitor/file/sidecar.h"

#include "base/buffer.h"
#include "crypto/encoding.h"
#include "daemon/monitor/supervisor/control_socket.h"
#include "tun/kernel/netlink.h"

#include <errno.h>
#include <linux/genetlink.h>
#include <linux/wireguard.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#define SOCKET_TIMEOUT_S 2

static int converse(int fd, const struct sockaddr_un *address, const struct buffer *request)
{
	static const char success[] = "errno=0\n\n";
	const struct timeval timeout = {.tv_sec = SOCKET_TIMEOUT_S};
	char reply[sizeof(success)] = "";

	if (setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) < 0 ||
	    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) < 0 ||
	    TEMP_FAILURE_RETRY(connect(fd, (const void *)address, sizeof(*address))) < 0 ||
	    send(fd, request->data, request->len, MSG_NOSIGNAL) < 0 ||
	    TEMP_FAILURE_RETRY(recv(fd, reply, sizeof(reply) - 1, MSG_WAITALL)) < 0)
		return errno == EAGAIN ? -ETIMEDOUT : -errno;
	return strcmp(reply, success) == 0 ? 0 : -EPROTO;
}

static int set_over_socket(const char *device, const struct dh_public *peer,
			   const struct sym_key *key)
{
	const struct sockaddr_un address = control_socket_address(device);
	WIPED(key_text) hex = key_to_hex(key->bytes);
	struct buffer request = {0};
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -errno;
	buffer_printf(&request, "set=1\npublic_key=%s\nupdate_only=true\npreshared_key=%s\n\n",
		      key_to_hex(peer->bytes).text, hex.text);

	int error = request.failed ? -ENOMEM : converse(fd, &address, &request);

	buffer_fini(&request);
	close(fd);
	return error;
}

static struct nlmsghdr *begin_command(struct netlink *nl, uint16_t family, uint8_t command)
{
	struct genlmsghdr *header = netlink_begin(nl, family, 0, sizeof(*header));

	*header = (struct genlmsghdr){.cmd = command, .version = WG_GENL_VERSION};
	return netlink_request(nl);
}

static void read_family(const struct nlmsghdr *reply, void *family)
{
	const struct nlattr *id =
		netlink_attribute(reply, sizeof(struct genlmsghdr), CTRL_ATTR_FAMILY_ID);

	*(uint16_t *)family = id ? mnl_attr_get_u16(id) : 0;
}

static int ask_kernel(struct netlink *nl, const char *device, const struct dh_public *peer,
		      const struct sym_key *key)
{
	uint16_t family = 0;

	mnl_attr_put_strz(begin_command(nl, GENL_ID_CTRL, CTRL_CMD_GETFAMILY),
			  CTRL_ATTR_FAMILY_NAME, WG_GENL_NAME);

	int error = netlink_call(nl, read_family, &family);

	if (error)
		return error == -ENOENT ? -ENODEV : error;

	struct nlmsghdr *request = begin_command(nl, family, WG_CMD_SET_DEVICE);

	mnl_attr_put_strz(request, WGDEVICE_A_IFNAME, device);

	struct nlattr *peers = mnl_attr_nest_start(request, WGDEVICE_A_PEERS);
	struct nlattr *first = mnl_attr_nest_start(request, 0);

	mnl_attr_put(request, WGPEER_A_PUBLIC_KEY, sizeof(*peer), peer);
	mnl_attr_put_u32(request, WGPEER_A_FLAGS, WGPEER_F_UPDATE_ONLY);
	mnl_attr_put(request, WGPEER_A_PRESHARED_KEY, sizeof(*key), key);
	mnl_attr_nest_end(request, first);
	mnl_attr_nest_end(request, peers);
	return netlink_call(nl, NULL, NULL);
}

static int set_over_netlink(const char *device, const struct dh_public *peer,
			    const struct sym_key *key)
{
	struct netlink nl;
	int error = netlink_open(&nl, NETLINK_GENERIC, 0);

	if (!error)
		error = ask_kernel(&nl, device, peer, key);
	netlink_close(&nl);
	secret_wipe(&nl, sizeof(nl));
	secret_wipe_stack(64 * 1024); /* The kernel repeats a request that it refuses. */
	return error;
}

bool sidecar_set_key(const char *device, const struct dh_public *peer, const struct sym_key *key,
		     struct error *error)
{
	int failure = set_over_socket(device, peer, key);

	if (failure == -ENOENT || failure == -ECONNREFUSED)
		failure = set_over_netlink(device, peer, key);
	if (failure)
		error_set(error, "cannot give a key to the WireGuard device %s: %s", device,
			  strerror(-failure));
	return !failure;
}
