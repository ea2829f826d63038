#include "tun/kernel/quirks.h"

#include "tun/packet/offload.h"

#include <string.h>

static bool is_between(const char *release, const char *first, const char *mended)
{
	return strverscmp(release, first) >= 0 && strverscmp(release, mended) < 0;
}

/* A distribution's kernel may have the repair under an older number. That only costs speed. */
unsigned quirks_broken_offloads(const char *release)
{
	/* Some sends of many datagrams leave mangled (tailscale/tailscale 19777 and 21335). Padding
	 * them avoids that, but crashes a network driver (20994). */
	if (is_between(release, "7.0", "7.1.5"))
		return OFFLOAD_GSO;
	/* Merged UDP that carries VXLAN or Geneve is mishandled (tailscale/tailscale 11026). */
	return is_between(release, "6.2", "6.8.5") ? OFFLOAD_USO : 0;
}
