#include "daemon/wgctl/doctor/host/checks.h"

#include "daemon/wgctl/doctor/host/file.h"
#include "daemon/wgctl/doctor/host/routing.h"

static void (*const checks[])(struct findings *findings, const struct subject *subject) = {
	check_flaws, check_agreement, check_hooks, check_endpoints, check_routing,
};

void checks_run(struct findings *findings, const struct subject *subject)
{
	for (size_t i = 0; i < ARRAY_LEN(checks); i++)
		checks[i](findings, subject);
}
