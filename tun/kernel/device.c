#include "tun/kernel/device.h"

#include "tun/packet/offload.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/if_tun.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef TUN_F_USO4 /* Linux 6.2. */
#define TUN_F_USO4 0x20
#define TUN_F_USO6 0x40
#endif

/* The request does not fit the int that musl's ioctl() takes. */
static long describe(int fd, struct ifreq *out)
{
	return syscall(SYS_ioctl, fd, TUNGETIFF, out);
}

/* The kernel refuses a set that holds a feature which it does not know. */
static unsigned enable_offloads(int fd, unsigned wanted)
{
	const unsigned long tso = TUN_F_CSUM | TUN_F_TSO4 | TUN_F_TSO6 | TUN_F_TSO_ECN;
	const unsigned long uso = TUN_F_CSUM | TUN_F_USO4 | TUN_F_USO6;
	unsigned long features = 0;
	unsigned enabled = OFFLOAD_VNET;

	ioctl(fd, TUNSETOFFLOAD, features); /* A persistent device keeps the last set. */
	if (wanted & OFFLOAD_TSO && ioctl(fd, TUNSETOFFLOAD, tso) == 0) {
		features = tso;
		enabled |= OFFLOAD_TSO;
	}
	if (wanted & OFFLOAD_USO && ioctl(fd, TUNSETOFFLOAD, features | uso) == 0)
		enabled |= OFFLOAD_USO;
	return enabled;
}

int tun_inherit(struct tun_device *tun, int fd, unsigned offloads)
{
	struct ifreq request = {0};

	if (describe(fd, &request) < 0 || fcntl(fd, F_SETFL, O_NONBLOCK) < 0 ||
	    fcntl(fd, F_SETFD, FD_CLOEXEC) < 0)
		return -errno;
	if (!(request.ifr_flags & IFF_TUN))
		return -EINVAL;
	*tun = (struct tun_device){.fd = fd};
	memcpy(tun->name, request.ifr_name, sizeof(tun->name));
	if (request.ifr_flags & IFF_VNET_HDR)
		tun->offloads = enable_offloads(fd, offloads);
	return 0;
}

static int attach(struct tun_device *tun, const char *name, int flags, unsigned offloads)
{
	struct ifreq request = {.ifr_flags = (short)(IFF_TUN | IFF_NO_PI | IFF_VNET_HDR | flags)};
	int fd = open(TUN_PATH, O_RDWR | O_CLOEXEC);

	if (fd < 0)
		return -errno;
	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);

	int error = ioctl(fd, TUNSETIFF, &request) < 0 ? -errno : tun_inherit(tun, fd, offloads);

	if (error)
		close(fd);
	return error;
}

int tun_create(struct tun_device *tun, const char *name, unsigned offloads)
{
	return attach(tun, name, IFF_TUN_EXCL, offloads);
}

int tun_reopen(struct tun_device *tun, const char *name, unsigned offloads)
{
	return attach(tun, name, 0, offloads);
}

void tun_close(struct tun_device *tun)
{
	if (tun->fd >= 0)
		close(tun->fd);
	tun->fd = -1;
}

int tun_set_persistent(const struct tun_device *tun, bool persistent)
{
	return ioctl(tun->fd, TUNSETPERSIST, (unsigned long)persistent) < 0 ? -errno : 0;
}

int tun_refresh_name(struct tun_device *tun)
{
	struct ifreq request = {0};

	if (describe(tun->fd, &request) < 0)
		return -errno;
	memcpy(tun->name, request.ifr_name, sizeof(tun->name));
	return 0;
}

int tun_open_namespace(const struct tun_device *tun)
{
	int fd = ioctl(tun->fd, TUNGETDEVNETNS);

	return fd < 0 ? -errno : fd;
}
