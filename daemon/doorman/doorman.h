/*
 * The doorman: a confined process that accepts TCP connections. It holds no key, and reads no byte.
 *
 * A caller waits here until it has sent enough for a datagram, and is then handed to the engine.
 * Unless the engine soon says that a peer has used the connection, the doorman shuts it down. So
 * strangers cost the engine nothing, or little and not for long.
 */
#pragma once

int doorman_main(void);
