#include "daemon/wgctl/doctor/peers/forwarding.h"
#include "daemon/wgctl/doctor/core/subject.h"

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

/* The counter is InAddrErrors (RFC 4293), which IPv4 keeps only for the whole host. */
struct forwarding forwarding_read(const char *device)
{
	char v4_setting[PATH_MAX], v6_counters[PATH_MAX];

	snprintf(v4_setting, sizeof(v4_setting), "/proc/sys/net/ipv4/conf/%s/forwarding", device);
	snprintf(v6_counters, sizeof(v6_counters), "/proc/net/dev_snmp6/%s", device);
	return (struct forwarding){
		.off = {setting_is_zero(v4_setting),
			setting_is_zero("/proc/sys/net/ipv6/conf/all/forwarding")},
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

static bool sets_up_nat(const struct config *config, size_t family)
{
	for (size_t kind = CONFIG_PRE_UP; kind <= CONFIG_POST_UP; kind++) {
		for (size_t i = 0; i < config->hooks[kind].count; i++) {
			const char *hook = config->hooks[kind].items[i];
			bool v6 = strstr(hook, "ip6"), v4 = !v6 || strstr(hook, "iptables");

			if ((strcasestr(hook, "masquerade") || strcasestr(hook, "snat")) &&
			    (family == V4 ? v4 : v6))
				return true;
		}
	}
	return false;
}

void forwarding_diagnose(struct findings *findings, const struct config *config,
			 const struct forwarding *before, const struct forwarding *after)
{
	for (size_t family = 0; family < FAMILY_COUNT; family++) {
		const char *setting = settings[family];

		if (!after->off[family])
			continue;
		if (after->discarded[family] > before->discarded[family])
			findings_add(findings, NULL, "not_forwarding", CAUSED_BY(FORWARDING_OFF),
				     "packets for other hosts are being discarded: %s is off",
				     setting);
		else if (sets_up_nat(config, family))
			findings_add(findings, NULL, "not_forwarding", CAUSED_BY(FORWARDING_OFF),
				     "a hook sets up NAT, but %s is off", setting);
		else if (after->discarded[family])
			findings_note(findings, NULL,
				      "%s is off; packets for other hosts: %" PRIu64
				      " discarded earlier, none just now",
				      setting, after->discarded[family]);
	}
}
