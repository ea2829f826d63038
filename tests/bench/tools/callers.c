/* Many peers that make hybrid initiations, to see how fast a responder answers them.
 *
 *     bench_callers                 prints the peers' public keys
 *     bench_callers KEY HOST PORT   calls 192.0.2.HOST, whose public key is KEY, from the same port
 *
 * All initiations are made beforehand, and few are outstanding, so no cookie is asked for. A first
 * round warms the responder up. It prints "ready", awaits a line, and prints answers and seconds.
 */
#include "base/time/now.h"
#include "crypto/encoding.h"
#include "crypto/init.h"
#include "daemon/wireguard/handshake/cookie.h"
#include "daemon/wireguard/handshake/noise.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define TARGET_NETWORK 0xc0000200U
#define PEERS 1000
#define ROUNDS 9
#define OUTSTANDING 32

static uint8_t messages[ROUNDS * PEERS][WG_HYBRID_INITIATION_LEN];

static struct noise_identity identity_of(uint32_t number)
{
	struct noise_identity identity = {.secret = {{0, 1}}};

	store_le32(&identity.secret.bytes[4], number);
	dh_clamp(&identity.secret);
	dh_derive_public(&identity.public, &identity.secret);
	return identity;
}

static void prepare(uint32_t number, const struct dh_public *responder)
{
	const struct noise_identity ours = identity_of(number);
	struct wg_fields message = {.kind = WG_HYBRID, .type = {WG_MSG_INITIATION}};
	struct instant now = instant_now();
	struct noise_initiator noise;
	struct dh_shared shared;

	if (!dh_agree(&shared, &ours.secret, responder))
		errx(1, "a weak key");
	for (uint32_t at = number; at < ARRAY_LEN(messages); at += PEERS, now.wall.tv_sec++) {
		const struct noise_timestamp timestamp = noise_timestamp(&now.wall);

		if (noise_write_initiation(&noise, &message, &ours.public, responder, &shared,
					   &timestamp, crypto_rng()) != WG_OK)
			errx(1, "cannot make an initiation");
		store_le32(message.initiation.sender, at);
		wg_fields_write(messages[at], &message);
		wg_cookie_add_macs(&(struct wg_cookie_jar){0}, messages[at], sizeof(messages[at]),
				   responder, &now);
	}
}

static void call(int fd, size_t first, size_t end)
{
	for (size_t sent = first, answered = first; answered < end; answered++) {
		for (; sent < MIN(end, answered + OUTSTANDING); sent++)
			if (send(fd, messages[sent], sizeof(messages[sent]), 0) < 0)
				err(1, "send");
		if (recv(fd, NULL, 0, MSG_TRUNC) != WG_HYBRID_RESPONSE_LEN)
			errx(1, "initiation %zu got no hybrid response", answered);
	}
}

int main(int argc, char **argv)
{
	struct dh_public responder;

	if (!crypto_init() ||
	    (argc != 1 && (argc != 4 || !key_from_base64(responder.bytes, argv[1]))))
		errx(2, "usage: bench_callers [KEY HOST PORT]");
	for (uint32_t number = 0; number < PEERS; number++) {
		if (argc == 1)
			puts(key_to_base64(identity_of(number).public.bytes).text);
		else
			prepare(number, &responder);
	}
	if (argc == 1)
		return 0;

	const struct sockaddr_in target = {
		.sin_family = AF_INET,
		.sin_addr = {htonl(TARGET_NETWORK + (uint8_t)strtoul(argv[2], NULL, 10))},
		.sin_port = htons((uint16_t)strtoul(argv[3], NULL, 10)),
	};
	const struct sockaddr_in own = {.sin_family = AF_INET, .sin_port = target.sin_port};
	const struct timeval patience = {.tv_sec = 2};
	const int fd = socket(AF_INET, SOCK_DGRAM, 0);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) < 0 ||
	    bind(fd, (const struct sockaddr *)&own, sizeof(own)) < 0 ||
	    connect(fd, (const struct sockaddr *)&target, sizeof(target)) < 0)
		err(1, "socket");
	call(fd, 0, PEERS);
	setlinebuf(stdout);
	puts("ready");
	getchar();

	const uint64_t start_ns = instant_now().ns;

	call(fd, PEERS, ARRAY_LEN(messages));
	printf("%d %f\n", (ROUNDS - 1) * PEERS, (double)(instant_now().ns - start_ns) / NS_PER_S);
	return 0;
}
