/* When a socket's datagrams leave this host's queues, by the kernel's software timestamps. A driver
 * takes one as it hands a datagram to its hardware. Not every driver does, and any may be lost. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>

/* Of more datagrams than these at a time, the oldest go unreported. */
#define DEPARTURES_MAX 1024

struct departures {
	int fd;
	uint32_t next_id; /* The kernel numbers the datagrams that ask for a timestamp. */
	struct {
		uint64_t ticket, sent_ns;
	} watched[DEPARTURES_MAX];
};

/* Begins the numbering afresh. That is also needed after a watched send fails, which may or may not
 * have used up a number. */
void departures_reset(struct departures *departures, int fd);

/* The clock of the timestamps. */
uint64_t departures_now_ns(void);
/* For each watched datagram that the socket has taken, in order. */
void departures_expect(struct departures *departures, uint64_t ticket, uint64_t sent_ns);
/* Takes the next report. Returns false if none waits. */
MUST_USE bool departures_next(struct departures *departures, uint64_t *ticket, uint64_t *delay_ns);

/* Whether more than a few datagrams of @fd wait in this host's queues. */
bool departures_are_late(int fd);
