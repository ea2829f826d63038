/* Loads a host of the benchmark's own network with datagrams, at a steady rate.
 *
 *	bench_flood FILE LEN HOST PORT SOURCES RATE SECONDS
 *
 * FILE holds datagrams of LEN bytes, which go round and round to 192.0.2.HOST, from the first
 * SOURCES addresses of 198.18.0.0/16. Those must be local. Neither range is routed anywhere.
 * After SECONDS, or on SIGTERM, it prints what it sent and what came back, as JSON. */
#include "base/compiler.h"
#include "base/time/clock.h"

#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define TARGET_NETWORK 0xc0000200U
#define FIRST_SOURCE 0xc6120001U
#define RATE_MAX 100000
#define SECONDS_MAX 300
#define BURST 50

struct flood {
	int fd;
	struct sockaddr_in target;
	uint8_t *datagrams;
	size_t len, count, sources;
	size_t tried, sent, answered_len;
};

static volatile sig_atomic_t stopped;

static void stop(int signal)
{
	stopped = signal;
}

static size_t number(const char *text, size_t max)
{
	char *end;
	size_t value = strtoul(text, &end, 10);

	if (*end != '\0' || value < 1 || value > max)
		errx(2, "%s: not a number from 1 to %zu", text, max);
	return value;
}

static void map_datagrams(struct flood *flood, const char *path)
{
	int fd = open(path, O_RDONLY);
	struct stat file;

	if (fd < 0 || fstat(fd, &file) < 0)
		err(1, "%s", path);
	flood->count = (size_t)file.st_size / flood->len;
	flood->datagrams = mmap(NULL, flood->count * flood->len, PROT_READ, MAP_PRIVATE, fd, 0);
	if (flood->datagrams == MAP_FAILED)
		err(1, "%s", path);
}

static void send_one(struct flood *flood)
{
	size_t turn = flood->tried++;
	struct iovec bytes = {flood->datagrams + turn % flood->count * flood->len, flood->len};
	const struct in_pktinfo info = {
		.ipi_spec_dst = {htonl(FIRST_SOURCE + (uint32_t)(turn % flood->sources))}};
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(info))];
	} source = {.header = {.cmsg_len = CMSG_LEN(sizeof(info)),
			       .cmsg_level = IPPROTO_IP,
			       .cmsg_type = IP_PKTINFO}};
	struct msghdr message = {.msg_name = &flood->target,
				 .msg_namelen = sizeof(flood->target),
				 .msg_iov = &bytes,
				 .msg_iovlen = 1,
				 .msg_control = &source,
				 .msg_controllen = sizeof(source)};

	memcpy(source.bytes + CMSG_LEN(0), &info, sizeof(info));
	if (sendmsg(flood->fd, &message, 0) >= 0)
		flood->sent++;
}

static void count_answers(struct flood *flood)
{
	for (ssize_t len; (len = recv(flood->fd, NULL, 0, MSG_DONTWAIT | MSG_TRUNC)) >= 0;)
		flood->answered_len += (size_t)len;
}

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

int main(int argc, char **argv)
{
	if (argc != 8)
		errx(2, "usage: bench_flood FILE LEN HOST PORT SOURCES RATE SECONDS");

	struct flood flood = {
		.fd = socket(AF_INET, SOCK_DGRAM, 0),
		.len = number(argv[2], 1472),
		.target = {.sin_family = AF_INET,
			   .sin_addr = {htonl(TARGET_NETWORK + (uint32_t)number(argv[3], 254))},
			   .sin_port = htons((uint16_t)number(argv[4], UINT16_MAX))},
		.sources = number(argv[5], 65534),
	};
	size_t rate = number(argv[6], RATE_MAX), seconds = number(argv[7], SECONDS_MAX);
	uint64_t start_ns = now_ns(), spent_ns = 0;

	if (flood.fd < 0)
		err(1, "socket");
	map_datagrams(&flood, argv[1]);
	signal(SIGTERM, stop);
	for (; !stopped && spent_ns < seconds * NS_PER_S; spent_ns = now_ns() - start_ns) {
		uint64_t due_ns = flood.tried * NS_PER_S / rate;

		if (due_ns > spent_ns)
			nanosleep(&(struct timespec){0, (long)(due_ns - spent_ns)}, NULL);
		for (int i = 0; i < BURST; i++)
			send_one(&flood);
		count_answers(&flood);
	}
	printf("{\"seconds\": %.3f, \"sent\": %zu, \"sent_len\": %zu, \"answered_len\": %zu}\n",
	       (double)spent_ns / 1e9, flood.sent, flood.sent * flood.len, flood.answered_len);
	return 0;
}
