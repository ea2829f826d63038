/* A request as the body of MONITOR_REQUEST. Unlike its text, this form has every field. */
#pragma once

#include "config/request/request.h"
#include "daemon/ipc/channel.h"

/* NULL if memory is short. */
struct message *request_pack(const struct request *request);
/* For the engine, which trusts the monitor. False if memory is short. Finish @out either way. */
MUST_USE bool request_unpack(struct request *out, const struct message *message);
