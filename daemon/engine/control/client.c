#include "daemon/engine/control/client.h"

void client_wake(struct client *client)
{
	/* A client that is too far behind will never be writable. */
	if (client->out.failed)
		ev_feed_event(client->engine->loop, &client->writer, EV_WRITE);
	ev_io_start(client->engine->loop, &client->writer);
}

void client_finish(struct client *client, int error)
{
	ev_timer_stop(client->engine->loop, &client->timeout);
	buffer_printf(&client->out, "errno=%d\n\n", error);
	client->phase = CLIENT_IDLE;
	client_wake(client);
}
