/* A visit in a child process, confined as the engine is, since it reads from the network. */
#pragma once

#include "daemon/wgctl/join/visit.h"

#include <sys/types.h>

/* A zeroed visitor is not running. */
struct visitor {
	pid_t pid;
	int fd; /* Readable when it has news. */
	struct visit_news news;
};

/* Visits as the guest of @token or, if that is NULL, as @identity. Returns 0 or -errno. */
MUST_USE int visitor_start(struct visitor *visitor, const struct token *token,
			   const struct visit_identity *identity,
			   const struct visit_endpoints *endpoints);
void visitor_stop(struct visitor *visitor);

/* These return false once the child has gone. */
MUST_USE bool visitor_read_news(struct visitor *visitor);
/* After the first news of GUEST_RESTING. */
MUST_USE bool visitor_read_key(struct visitor *visitor, struct mceliece_public *out);
MUST_USE bool visitor_offer(struct visitor *visitor, const struct join_offer *offer);
