/* What the monitor's laws share. */
#pragma once

#include "base/buffer.h"
#include "config/request/request.h"

/* Keys come from a small set, so that they meet. The first is all zeros. */
struct dh_public draw_key(void);
struct ip_addr draw_address(void);
/* Appends the body of a request that a client may send. */
void draw_request(struct buffer *out);
/* Changes, removes or cuts off a few bytes. */
void damage(struct buffer *bytes);
