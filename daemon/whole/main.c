/* The static program. The name that it is called by tells what it is. */
#include "base/file.h"
#include "daemon/wgctl/container/resolvconf.h"
#include "daemon/whole/mains.h"

#include <string.h>

int main(int argc, char **argv)
{
	const char *name = argc ? file_name_of(argv[0]) : "";

	if (strcmp(name, "resolvconf") == 0)
		return resolvconf_main(argc, argv);
	return (strcmp(name, "wgctl") == 0 ? wgctl_main : wgd_main)(argc, argv);
}
