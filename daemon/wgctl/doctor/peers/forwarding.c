#include "daemon/wgctl/doctor/peers/forwarding.h"
#include "daemon/wgctl/doctor/core/subject.h"
#include "tun/kernel/network/settings.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
	V4,
	V6,
	FAMILY_COUNT,
};

static const char *const settings[] = {"net.ipv4.ip_forward", "net.ipv6.conf.all.forwarding"};

/* The word in place @index, counting from 0, of line @skip + 1 of those that begin with @lead. */
static uint64_t read_counter(const char *path, const char *lead, size_t skip, size_t index)
{
	FILE *file = fopen(path, "re");
	uint64_t value = 0;
	char line[1024];

	while (file && fgets(line, sizeof(line), file)) {
		const char *word = line;

		if (strncmp(line, lead, strlen(lead)) != 0 || skip-- > 0)
			continue;
		for (size_t i = 0; i < index; i++) {
			word += strcspn(word, " \t");
			word += strspn(word, " \t");
		}
		value = strtoull(word, NULL, 10);
		break;
	}
	if (file)
		fclose(file);
	return value;
}

bool forwarding_is_off(const char *device, sa_family_t family)
{
	return setting_read(setting_of(family, family == AF_INET ? device : "all", "forwarding")) ==
		       0 &&
	       setting_read(setting_of(family, device, "force_forwarding")) <= 0;
}

/* The counter is InAddrErrors (RFC 4293), which IPv4 keeps only for the whole host. */
struct forwarding forwarding_read(const char *device)
{
	char v6_counters[PATH_MAX];

	snprintf(v6_counters, sizeof(v6_counters), "/proc/net/dev_snmp6/%s", device);
	return (struct forwarding){
		.off = {forwarding_is_off(device, AF_INET), forwarding_is_off(device, AF_INET6)},
		.discarded = {read_counter("/proc/net/snmp", "Ip:", 1, 5),
			      read_counter(v6_counters, "Ip6InAddrErrors", 0, 1)},
	};
}

bool forwarding_wants_time(const struct forwarding *before, const struct forwarding *after)
{
	bool any = false;

	for (size_t family = 0; family < FAMILY_COUNT; family++) {
		if (after->off[family] && after->discarded[family] > before->discarded[family])
			return false;
		any |= after->off[family] && after->discarded[family];
	}
	return any;
}

void forwarding_diagnose(struct findings *findings, const struct forwarding *before,
			 const struct forwarding *after)
{
	const bool is_known = findings_have(findings, "not_forwarding");

	for (size_t family = 0; family < FAMILY_COUNT; family++) {
		const char *setting = settings[family];

		if (!after->off[family] || is_known)
			continue;
		if (after->discarded[family] > before->discarded[family])
			findings_add(findings, NULL, "not_forwarding", CAUSED_BY(FORWARDING_OFF),
				     "packets for other hosts are being discarded: %s is off",
				     setting);
		else if (after->discarded[family])
			findings_note(findings, NULL,
				      "%s is off; packets for other hosts: %" PRIu64
				      " discarded earlier, none just now",
				      setting, after->discarded[family]);
	}
}
