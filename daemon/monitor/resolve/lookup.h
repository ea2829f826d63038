/* Looks up a batch of names, all at once, in a confined process that holds no secret.
 *
 * Each name goes to the hosts file and to DNS, and what that does not find goes to the C library,
 * which may know other sources. Once the tunnel has taken over routes or DNS, the questions go to
 * the servers that the system had without it, over sockets that stay out of it. */
#pragma once

#include "daemon/monitor/resolve/names.h"
#include "daemon/monitor/resolve/servers.h"

/* wgd runs as a look-up if this is its argv[0]. */
#define LOOKUP_NAME "wgd-lookup"
#define LOOKUP_NAMES_MAX 2048

/* The firewall lets DNS out of the tunnel if it has this priority, which takes a privilege to set.
 */
#define LOOKUP_PRIORITY 0x77670035U

/* What it writes to standard output, for each name at least once. The monitor does not trust it. */
struct lookup_answer {
	uint32_t index, count;
	union socket_addr addresses[NAME_ADDRESSES_MAX];
	char failure[96];
};

/* Begins its standard input, which goes on with a line for each name. @record is what resolvconf
 * has been given, if anything, and @before what the system had until then. */
void lookup_format_setup(struct buffer *out, uint32_t mark, const struct servers *before,
			 const struct buffer *record);

int lookup_main(void);
