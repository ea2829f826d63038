/* The two calls of resolvconf(8) that wgd makes, for a container that has no other program. */
#pragma once

#include <stdbool.h>

int resolvconf_main(int argc, char **argv);
/* Puts the container's own resolv.conf back, if a tunnel's has taken its place. */
bool resolvconf_restore(void);
