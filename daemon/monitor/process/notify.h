/* Tells a service manager how we are, if one asks through $NOTIFY_SOCKET (sd_notify(3)). */
#pragma once

#include <ev.h>

/* Takes the manager's variables out of the environment, and feeds its watchdog from @loop. */
void notify_start(struct ev_loop *loop);

void notify(const char *state);
void notify_reloading(void);
