/* The engine: the sandboxed process that runs both protocols, every packet and the control socket.
 * It opens nothing. All that it has, the monitor gives it over the channel of messages.h. */
#pragma once

/* Runs until the channel closes. Returns the exit status. */
int engine_main(void);
