/* Law P3, and G1 for the reader of a stream. */
#include "base/buffer.h"
#include "base/bytes.h"
#include "tests/laws/law.h"
#include "tun/packet/deframe.h"

#include <stdlib.h>
#include <string.h>

#define STREAM_MAX 200000

/* Reads two streams by turns into one buffer, each cut at random, and holds both to the whole. */
static void check_stream(const uint8_t *bytes, size_t len)
{
	static uint8_t buffer[DEFRAME_REST_MAX + STREAM_MAX];
	struct {
		struct deframer in;
		size_t read, parsed;
	} readers[2] = {0};

	for (size_t turn = 0; readers[0].read < len || readers[1].read < len; turn++) {
		__auto_type reader = &readers[turn % 2];
		const size_t wanted = turn > 400 ? len : 1 + law_below(law_bool() ? 3 : 4000),
			     got = MIN(wanted, len - reader->read);

		memcpy(deframer_resume(&reader->in, buffer), &bytes[reader->read], got);
		deframer_got(&reader->in, got);
		reader->read += got;
		for (struct packet datagram; deframer_next(&reader->in, &datagram);
		     reader->parsed += 2 + datagram.len) {
			LAW_CHECK(datagram.len == load_be16(&bytes[reader->parsed]) &&
				  datagram.len >= 32);
			LAW_CHECK(memcmp(datagram.data, &bytes[reader->parsed + 2], datagram.len) ==
				  0);
		}

		const size_t left = reader->read - reader->parsed,
			     next = left < 2 ? UINT16_MAX : load_be16(&bytes[reader->parsed]);

		LAW_CHECK(reader->in.is_broken == (next < 32));
		LAW_CHECK(reader->in.is_broken ? !reader->in.rest
					       : left < 2 + next && reader->in.rest_len == left);
	}
	deframer_fini(&readers[0].in);
	deframer_fini(&readers[1].in);
}

static uint8_t stream[STREAM_MAX];

LAW(P3, a_stream_yields_the_same_datagrams_however_it_is_cut, 300)
{
	static const uint16_t lens[] = {32,   32,   33,	  148,	      256, 1452,
					1452, 1452, 9000, UINT16_MAX, 31};
	size_t len = 0;

	for (uint64_t n = law_below(20); n > 0 && len < STREAM_MAX - 2 - UINT16_MAX; n--) {
		const uint16_t next = lens[law_below(ARRAY_LEN(lens))];

		store_be16(&stream[len], next);
		for (size_t i = 0; i < next; i++)
			stream[len + 2 + i] = (uint8_t)((len + i) % 251);
		len += 2 + (size_t)next;
	}
	check_stream(stream, len);
}

LAW(G1, any_stream_is_safe_and_takes_bounded_memory, 300)
{
	size_t len = 2000;

	law_draw(stream, len);
	for (size_t i = 0; i < len; i += 2)
		stream[i] &= 1;
	len += law_rest(&stream[len], STREAM_MAX - len);
	check_stream(stream, len);
}
