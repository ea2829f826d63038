#include "daemon/monitor/file/sidecar.h"

#include "base/log.h"
#include "config/request/socket.h"
#include "crypto/encoding.h"
#include "tun/kernel/network/netlink.h"

#include <errno.h>
#include <linux/genetlink.h>
#include <linux/wireguard.h>
#include <net/if.h>
#include <string.h>
#include <unistd.h>

#define TIMEOUT_S 2
#define SUCCESS "errno=0\n\n"

struct sidecar_key {
	char device[IFNAMSIZ];
	struct dh_public peer;
	struct sym_key key;
	bool is_sent; /* In the request that is open. */
};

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

static const char *first_device(const struct sidecar *sidecar)
{
	return ((struct sidecar_key *)(void *)sidecar->waiting.data)->device;
}

static void hang_up(struct sidecar *sidecar)
{
	if (ev_is_active(&sidecar->socket)) {
		ev_io_stop(sidecar->loop->ev, &sidecar->socket);
		close(sidecar->socket.fd);
	}
	buffer_fini(&sidecar->request);
	buffer_fini(&sidecar->reply);
}

/* A device that is only slow gets the keys again. */
static void finish(struct sidecar *sidecar, int failure)
{
	struct sidecar_key *kept = (void *)sidecar->waiting.data;
	struct error why = {""};
	size_t count = 0;

	if (failure)
		error_set(&why, "cannot give a key to the WireGuard device %s: %s",
			  first_device(sidecar), strerror(-failure));
	if (failure && !sidecar->is_flushing &&
	    (failure != -ETIMEDOUT || strcmp(why.text, sidecar->failure.text) != 0))
		log_error("%s", why.text);
	if (failure || !sidecar->is_flushing)
		sidecar->failure = why;
	BUFFER_FOREACH (struct sidecar_key, item, &sidecar->waiting) {
		if (item->is_sent && failure != -ETIMEDOUT)
			continue;
		item->is_sent = false;
		memmove(&kept[count++], item, sizeof(*item));
	}
	buffer_truncate(&sidecar->waiting, count * sizeof(*kept));
	hang_up(sidecar);
	main_loop_set_timer(sidecar->loop, &sidecar->timer, 0);
}

static void on_socket(struct ev_loop *ev, ev_io *watcher, int events)
{
	struct sidecar *sidecar = CONTAINER_OF(watcher, struct sidecar, socket);
	struct buffer *request = &sidecar->request, *reply = &sidecar->reply;
	char part[sizeof(SUCCESS)];
	const ssize_t len = events & EV_WRITE
				    ? send(watcher->fd, request->data, request->len, MSG_NOSIGNAL)
				    : read(watcher->fd, part, sizeof(part));

	if (len < 0 && errno == EAGAIN)
		return;
	if (len <= 0) {
		finish(sidecar, len < 0 ? -errno : -EPROTO);
	} else if (events & EV_WRITE) {
		buffer_consume(request, (size_t)len);
		ev_io_stop(ev, watcher);
		ev_io_set(watcher, watcher->fd, request->len ? EV_WRITE : EV_READ);
		ev_io_start(ev, watcher);
	} else {
		buffer_append(reply, part, (size_t)len);
		if (reply->len >= strlen(SUCCESS))
			finish(sidecar, strcmp(reply->data, SUCCESS) == 0 ? 0 : -EPROTO);
	}
}

/* Takes all keys that wait for the first one's device. */
static void make_request(struct sidecar *sidecar)
{
	buffer_append_text(&sidecar->request, "set=1\n");
	BUFFER_FOREACH (struct sidecar_key, item, &sidecar->waiting) {
		WIPED(key_text) hex = key_to_hex(item->key.bytes);

		item->is_sent = strcmp(item->device, first_device(sidecar)) == 0;
		if (item->is_sent)
			buffer_printf(&sidecar->request,
				      "public_key=%s\nupdate_only=true\npreshared_key=%s\n",
				      key_to_hex(item->peer.bytes).text, hex.text);
	}
	buffer_append_text(&sidecar->request, "\n");
}

static int set_all_over_netlink(const struct sidecar *sidecar)
{
	int failure = 0;

	BUFFER_FOREACH (const struct sidecar_key, item, &sidecar->waiting)
		if (item->is_sent && !failure)
			failure = set_over_netlink(item->device, &item->peer, &item->key);
	return failure;
}

static void begin(struct sidecar *sidecar)
{
	const struct sockaddr_un address = control_address(first_device(sidecar));
	const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	int failure =
		fd < 0 || connect(fd, (const void *)&address, sizeof(address)) < 0 ? -errno : 0;

	make_request(sidecar);
	if (sidecar->request.failed)
		failure = -ENOMEM;
	if (failure && fd >= 0)
		close(fd);
	if (!failure) {
		ev_io_set(&sidecar->socket, fd, EV_WRITE);
		ev_io_start(sidecar->loop->ev, &sidecar->socket);
	}
	if (!failure || failure == -EAGAIN) /* Its backlog is full. */
		main_loop_set_timer(sidecar->loop, &sidecar->timer, TIMEOUT_S);
	else if (failure == -ENOENT || failure == -ECONNREFUSED)
		finish(sidecar, set_all_over_netlink(sidecar));
	else
		finish(sidecar, failure);
}

static void on_timer(struct ev_loop *ev, ev_timer *watcher, int events)
{
	struct sidecar *sidecar = CONTAINER_OF(watcher, struct sidecar, timer);

	(void)ev, (void)events;
	if (sidecar->request.data)
		finish(sidecar, -ETIMEDOUT);
	else if (sidecar->waiting.len)
		begin(sidecar);
	else
		sidecar->idle = true;
}

void sidecar_init(struct sidecar *sidecar, struct main_loop *loop)
{
	*sidecar = (struct sidecar){.loop = loop, .idle = true};
	ev_init(&sidecar->socket, on_socket);
	ev_init(&sidecar->timer, on_timer);
}

void sidecar_fini(struct sidecar *sidecar)
{
	hang_up(sidecar);
	if (!sidecar->idle)
		ev_timer_stop(sidecar->loop->ev, &sidecar->timer);
	buffer_fini(&sidecar->waiting);
	sidecar->idle = true;
}

static struct sidecar_key *find(struct sidecar *sidecar, const char *device,
				const struct dh_public *peer)
{
	BUFFER_FOREACH (struct sidecar_key, item, &sidecar->waiting)
		if (memcmp(&item->peer, peer, sizeof(*peer)) == 0 &&
		    strcmp(item->device, device) == 0)
			return item;
	return NULL;
}

void sidecar_set_key(struct sidecar *sidecar, const char *device, const struct dh_public *peer,
		     const struct sym_key *key)
{
	struct sidecar_key fresh = {.peer = *peer};

	strncpy(fresh.device, device, sizeof(fresh.device) - 1);
	if (!find(sidecar, device, peer))
		buffer_append(&sidecar->waiting, &fresh, sizeof(fresh));

	struct sidecar_key *item = find(sidecar, device, peer);

	if (!item) {
		log_error("no memory for a key for the WireGuard device %s", device);
		sidecar->waiting.failed = false;
		return;
	}
	item->key = *key;
	item->is_sent = false;
	if (sidecar->idle)
		main_loop_set_timer(sidecar->loop, &sidecar->timer, 0);
	sidecar->idle = false;
}

bool sidecar_flush(struct sidecar *sidecar, struct error *error)
{
	sidecar->failure.text[0] = '\0';
	sidecar->is_flushing = true;
	if (!sidecar->idle)
		main_loop_wait(sidecar->loop, &sidecar->idle, 1.5 * TIMEOUT_S);
	sidecar->is_flushing = false;
	*error = sidecar->failure;
	return !error->text[0];
}
