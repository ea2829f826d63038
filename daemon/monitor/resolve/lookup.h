/* One look-up of a name, in a process of its own that holds no secret and may take its time. */
#pragma once

#include "daemon/monitor/resolve/names.h"

/* wgd runs as a look-up if this is its argv[0]. The arguments are HOST, MARK and SERVERS. */
#define LOOKUP_NAME "wgd-lookup"

/* What it writes to standard output. The host does not trust it. */
struct lookup_answer {
	uint32_t count;
	union socket_addr addresses[NAME_ADDRESSES_MAX];
	char failure[96];
};

/* With no mark and no servers it asks the C library, as any program would. Otherwise the tunnel may
 * have taken over routes or DNS, so it asks the comma-separated servers, or else the system's, over
 * sockets that carry the mark and so stay out of the tunnel. */
int lookup_main(const char *host, const char *mark, const char *servers);

/* Appends the system's present name servers, as SERVERS lists them. */
void lookup_note_servers(struct buffer *servers);
/* The same while @ours have taken their place: those that other interfaces have announced. */
void lookup_note_other_servers(struct buffer *servers, const struct config_texts *ours);
