#include "tun/kernel/network/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct setting setting_of(sa_family_t family, const char *scope, const char *name)
{
	struct setting setting;

	snprintf(setting.path, sizeof(setting.path), "/proc/sys/net/ipv%d/conf/%s/%s",
		 family == AF_INET ? 4 : 6, scope, name);
	return setting;
}

int setting_read(struct setting setting)
{
	const int fd = open(setting.path, O_RDONLY | O_CLOEXEC);
	char text[16] = {0};

	if (fd < 0)
		return -errno;

	const int value =
		read(fd, text, sizeof(text) - 1) < 0 ? -errno : (int)strtol(text, NULL, 10);

	close(fd);
	return value;
}

int setting_write(struct setting setting, int value)
{
	if (setting_read(setting) == value)
		return 0;

	const int fd = open(setting.path, O_WRONLY | O_CLOEXEC);

	if (fd < 0)
		return -errno;

	const int failure = dprintf(fd, "%d\n", value) < 0 ? -errno : 0;

	close(fd);
	return failure;
}

bool kernel_has_ipv6(void)
{
	const int fd = socket(AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	return fd >= 0 ? close(fd) == 0 : errno != EAFNOSUPPORT;
}
