/* Times each path of the batch cipher, and prints a line of JSON for each path and batch.
 *
 *	bench_cipher BATCH...
 *
 * A batch is COUNTxLEN, or several joined by '+', such as 1x1420+15x64. The paths take turns, and
 * the figure is the best of many short samples, in nanoseconds a packet: whatever else the machine
 * does can only add to a sample. */
#include "base/compiler.h"
#include "crypto/init.h"
#include "crypto/vector/batch.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define JOBS_MAX 128
#define TURNS 8
/* Wide vectors slow some processors' clocks for a millisecond or two, so a turn must outlast that.
 */
#define SAMPLES_PER_TURN 40
#define BYTES_PER_SAMPLE 60000
#define HEADER_LEN 16 /* Packets lie as in a train of datagrams. */

struct batch {
	struct aead_job jobs[JOBS_MAX];
	size_t count, len;
};

struct times {
	double seal_ns, both_ns;
};

static uint8_t train[JOBS_MAX * (HEADER_LEN + UINT16_MAX + AEAD_TAG_LEN)];
static struct sym_key key;

static bool parse_batch(struct batch *batch, char *text)
{
	do {
		size_t count = strtoul(text, &text, 10), len;

		if (*text++ != 'x' || count == 0 || count > JOBS_MAX - batch->count)
			return false;
		len = strtoul(text, &text, 10);
		if (len > UINT16_MAX)
			return false;
		for (; count > 0; count--, batch->count++) {
			batch->jobs[batch->count] = (struct aead_job){
				&key, batch->count, &train[batch->len + HEADER_LEN], len, false};
			batch->len += HEADER_LEN + len + AEAD_TAG_LEN;
		}
	} while (*text++ == '+');
	return text[-1] == '\0';
}

static double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* Opening needs sealed packets, so it is timed in pairs with sealing, less sealing alone. */
static bool take_sample(struct times *best, struct batch *batch)
{
	size_t repeats = 1 + BYTES_PER_SAMPLE / (batch->len + 400 * batch->count);
	double packets = (double)(repeats * batch->count), start = now_ns(), middle, end;

	for (size_t i = 0; i < repeats; i++)
		aead_seal_batch(batch->jobs, batch->count);
	middle = now_ns();
	for (size_t i = 0; i < repeats; i++) {
		aead_seal_batch(batch->jobs, batch->count);
		aead_open_batch(batch->jobs, batch->count);
	}
	end = now_ns();
	best->seal_ns = MIN(best->seal_ns, (middle - start) / packets);
	best->both_ns = MIN(best->both_ns, (end - middle) / packets);
	for (size_t i = 0; i < batch->count; i++) {
		if (!batch->jobs[i].authentic)
			return false;
	}
	return true;
}

static bool take_turn(struct times *best, struct batch *batch)
{
	for (int i = 0; i < SAMPLES_PER_TURN; i++) {
		if (!take_sample(best, batch))
			return false;
	}
	return true;
}

static bool time_batch(struct batch *batch, const char *name)
{
	struct times times[AEAD_PATH_COUNT];

	for (enum aead_path path = 0; path < AEAD_PATH_COUNT; path++)
		times[path] = (struct times){INFINITY, INFINITY};
	for (int turn = 0; turn < TURNS; turn++) {
		for (enum aead_path path = 0; path < AEAD_PATH_COUNT; path++) {
			if (aead_use_path(path) && !take_turn(&times[path], batch))
				return false;
		}
	}
	for (enum aead_path path = 0; path < AEAD_PATH_COUNT; path++) {
		if (aead_use_path(path))
			printf("{\"batch\": \"%s\", \"path\": \"%s\", \"seal_ns\": %.1f, "
			       "\"open_ns\": %.1f}\n",
			       name, aead_path_name(path), times[path].seal_ns,
			       times[path].both_ns - times[path].seal_ns);
	}
	return true;
}

int main(int argc, char **argv)
{
	if (!crypto_init())
		return EXIT_FAILURE;
	rng_fill(crypto_rng(), &key, sizeof(key));
	for (int i = 1; i < argc; i++) {
		struct batch batch = {0};

		if (!parse_batch(&batch, argv[i])) {
			fprintf(stderr, "%s: not COUNTxLEN[+...], with at most %d packets\n",
				argv[i], JOBS_MAX);
			return 2;
		}
		if (!time_batch(&batch, argv[i])) {
			fprintf(stderr, "%s: a sealed packet did not open\n", argv[i]);
			return EXIT_FAILURE;
		}
	}
	return EXIT_SUCCESS;
}
