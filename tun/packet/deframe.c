#include "tun/packet/deframe.h"

#include "base/bytes.h"

#include <stdlib.h>

void deframer_fini(struct deframer *d)
{
	free(d->rest);
	*d = (struct deframer){0};
}

uint8_t *deframer_resume(struct deframer *d, uint8_t *buffer)
{
	if (d->rest)
		memcpy(buffer, d->rest, d->rest_len);
	free(d->rest);
	*d = (struct deframer){
		.at = buffer, .end = buffer + d->rest_len, .is_broken = d->is_broken};
	return d->end;
}

bool deframer_next(struct deframer *d, struct packet *out)
{
	const size_t left = (size_t)(d->end - d->at);
	const size_t len = left >= DEFRAME_HEADER_LEN ? load_be16(d->at) : UINT16_MAX;

	d->is_broken |= len < DEFRAME_DATAGRAM_MIN;
	if (d->is_broken || !left)
		return false;
	if (left >= DEFRAME_HEADER_LEN + len) {
		*out = (struct packet){.data = d->at + DEFRAME_HEADER_LEN, .len = len};
		d->at += DEFRAME_HEADER_LEN + len;
		return true;
	}
	d->rest = malloc(left);
	d->rest_len = d->rest ? left : 0;
	d->is_broken = !d->rest;
	if (d->rest)
		memcpy(d->rest, d->at, left);
	d->at = d->end;
	return false;
}
