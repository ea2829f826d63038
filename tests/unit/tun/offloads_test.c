/* Offloads under kernels that refuse them or get them wrong. The system calls are stand-ins. */
#include "base/bytes.h"
#include "tests/support/test.h"
#include "tun/kernel/quirks.h"
#include "tun/kernel/tun_io.h"
#include "tun/kernel/udp_send.h"

#include <errno.h>

#define COUNT 4
#define LEN 128

static size_t refused, taken;

ssize_t __wrap_sendmsg(int fd, const struct msghdr *message, int flags);
ssize_t __wrap_sendmsg(int fd, const struct msghdr *message, int flags)
{
	(void)fd, (void)flags;
	errno = EIO;
	++*(message->msg_iovlen > 1 ? &refused : &taken);
	return message->msg_iovlen > 1 ? -1 : LEN;
}

int __wrap_send_messages(int fd, struct mmsghdr *messages, size_t count);
int __wrap_send_messages(int fd, struct mmsghdr *messages, size_t count)
{
	(void)count;
	messages->msg_len = LEN;
	return __wrap_sendmsg(fd, &messages->msg_hdr, 0) < 0 ? -1 : 1;
}

/* Each packet that it takes must be the next, by its last byte. */
ssize_t __wrap_writev(int fd, const struct iovec *pieces, int count);
ssize_t __wrap_writev(int fd, const struct iovec *pieces, int count)
{
	(void)fd;
	errno = EINVAL;
	if (((const struct vnet_header *)pieces->iov_base)->gso_type != VNET_GSO_NONE) {
		refused++;
		return -1;
	}
	assert_int_equal(count, 2);
	assert_int_equal(pieces[1].iov_len, LEN);
	assert_int_equal(((const uint8_t *)pieces[1].iov_base)[LEN - 1], taken++ % COUNT);
	return LEN;
}

static void a_refused_send_goes_plain_and_is_remembered_for_its_path(void **state)
{
	static struct udp_sender sender;
	const struct udp_port ports[PORT_COUNT] = {{.fds = {9, 9}, .offloads = OFFLOAD_GSO}};
	struct path one = {.remote = {{AF_INET, {192, 0, 2, 1}}, 1, 0}}, other = one;
	struct packet packets[COUNT];
	uint8_t bytes[LEN] = {0};

	(void)state;
	refused = taken = 0;
	for (size_t i = 0; i < COUNT; i++)
		packets[i] = (struct packet){bytes, LEN, 0};
	for (size_t i = 0; i < 4; i++) {
		struct burst burst = {
			.path = i < 3 ? &one : &other, .packets = packets, .count = COUNT};

		udp_send(&sender, ports, &burst, 1);
		assert_int_equal(burst.sent_len, COUNT * LEN);
		assert_int_equal(refused, i < 3 ? 1 : 2);
	}
	assert_int_equal(taken, 4 * COUNT);
}

static void write_segment(uint8_t packet[LEN], uint8_t number)
{
	static const uint8_t headers[] = {0x45, 0, 0,	 LEN,  0, 0, 0x40, 0, 64, IPPROTO_TCP,
					  0,	0, 10,	 0,    0, 1, 10,   0, 0,  2,
					  0,	1, 0,	 2,    0, 0, 0,	   0, 0,  0,
					  0,	1, 0x50, 0x10, 1, 0, 0,	   0, 0,  0};
	uint8_t *tcp = &packet[IPV4_HEADER_LEN];
	uint32_t sums[] = {0, 0x0a00 + 1 + 0x0a00 + 2 + IPPROTO_TCP + LEN - IPV4_HEADER_LEN};

	memset(packet, 0, LEN);
	memcpy(packet, headers, sizeof(headers));
	packet[IPV4_ID_AT + 1] = packet[LEN - 1] = number;
	store_be32(&tcp[TCP_SEQUENCE_AT], number * (uint32_t)(LEN - sizeof(headers)));
	for (size_t at = 0; at < LEN; at += 2)
		sums[at >= IPV4_HEADER_LEN] += load_be16(&packet[at]);
	store_be16(&packet[10], (uint16_t) ~(sums[0] % 0xffff));
	store_be16(&tcp[16], (uint16_t) ~(sums[1] % 0xffff));
}

static void a_refused_frame_is_written_apart_and_merging_pauses(void **state)
{
	static struct tun_io io = {.offloads = OFFLOAD_ALL};
	static uint8_t bytes[COUNT][LEN];
	struct packet packets[COUNT];

	(void)state;
	refused = taken = 0;
	for (size_t batch = 1; batch <= 2; batch++) {
		for (uint8_t i = 0; i < COUNT; i++) {
			write_segment(bytes[i], i);
			packets[i] = (struct packet){bytes[i], LEN, 0};
		}
		tun_merge(&io, packets, COUNT);
		tun_write(&io);
		assert_int_equal(refused, 1);
		assert_int_equal(taken, batch * COUNT);
	}
	assert_int_equal(io.failed_writes, 0);
}

static void kernels_that_are_known_to_err_lose_that_offload(void **state)
{
	static const struct {
		const char *release;
		unsigned broken;
	} kernels[] = {
		{"5.15.0-130-generic", 0},
		{"6.1.0-40-amd64", 0},
		{"6.2.0", OFFLOAD_USO},
		{"6.8.4-2-pve", OFFLOAD_USO},
		{"6.8.5", 0},
		{"6.8.12", 0},
		{"6.12.57+deb13-amd64", 0},
		{"6.19.3", 0},
		{"7.0.0-14-generic", OFFLOAD_GSO},
		{"7.0.12", OFFLOAD_GSO},
		{"7.1.4-arch1-1", OFFLOAD_GSO},
		{"7.1.5-arch1-1", 0},
		{"7.1.10", 0},
		{"7.10.0", 0},
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(kernels); i++)
		assert_int_equal(quirks_broken_offloads(kernels[i].release), kernels[i].broken);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_refused_send_goes_plain_and_is_remembered_for_its_path),
		cmocka_unit_test(a_refused_frame_is_written_apart_and_merging_pauses),
		cmocka_unit_test(kernels_that_are_known_to_err_lose_that_offload),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
