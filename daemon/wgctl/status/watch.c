#include "daemon/wgctl/status/watch.h"

#include "base/log.h"
#include "daemon/wgctl/cli/fields.h"
#include "daemon/wgctl/cli/stopwatch.h"
#include "daemon/wgctl/status/rates.h"
#include "daemon/wgctl/status/table.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* Long lines are cut, not wrapped. Each frame undoes that, so a signal may end us between two. */
#define FRAME_BEGIN "\033[H\033[J\033[?7l"
#define FRAME_END "\033[?7h"

struct traffic {
	const char *public_key; /* In its history's @status. */
	json_t *peer;
	struct rates received, sent, both;
};

/* Of one interface. */
struct history {
	json_t *status;
	struct traffic *peers; /* Sorted by key. */
	size_t count;
};

static int compare_keys(const void *a, const void *b)
{
	return strcmp(((const struct traffic *)a)->public_key,
		      ((const struct traffic *)b)->public_key);
}

static const struct traffic *find_traffic(const struct history *history, const json_t *peer)
{
	struct traffic wanted = {.public_key = field_text(peer, "public_key")};

	if (!history->count)
		return NULL;
	return bsearch(&wanted, history->peers, history->count, sizeof(wanted), compare_keys);
}

static void history_fini(struct history *history)
{
	json_decref(history->status);
	free(history->peers);
}

static void history_update(struct history *history, json_t *status)
{
	size_t i, count = json_array_size(interface_peers(status));
	struct traffic *peers = calloc(count + 1, sizeof(*peers));
	uint64_t now_ns = stopwatch_ns();
	const json_t *peer;

	json_array_foreach (interface_peers(status), i, peer) {
		const struct traffic *old = find_traffic(history, peer);

		if (old)
			peers[i] = *old;
		peers[i].public_key = field_text(peer, "public_key");
		peers[i].peer = json_array_get(interface_peers(status), i);
		rates_sample(&peers[i].both,
			     field_count(peer, "rx_bytes") + field_count(peer, "tx_bytes"), now_ns);
		rates_sample(&peers[i].received, field_count(peer, "rx_bytes"), now_ns);
		rates_sample(&peers[i].sent, field_count(peer, "tx_bytes"), now_ns);
	}
	qsort(peers, count, sizeof(*peers), compare_keys);
	history_fini(history);
	*history = (struct history){json_incref(status), peers, count};
}

static void print_traffic(const json_t *peer, const void *history)
{
	const struct traffic *traffic = peer ? find_traffic(history, peer) : NULL;

	if (traffic)
		printf(" %10s/s %10s/s  %s", show_bytes(rates_latest(&traffic->received)).text,
		       show_bytes(rates_latest(&traffic->sent)).text,
		       rates_graph(&traffic->both).text);
	else
		printf(" %12s %12s  %-*s", "IN", "OUT", RATES_KEPT, "HISTORY");
}

/* By all that the graph shows, so that the lines do not jump about. Then by their totals. */
static int compare_busyness(const void *left, const void *right)
{
	const struct traffic *a = left, *b = right;
	const uint64_t of_a = rates_sum(&a->both), of_b = rates_sum(&b->both);

	if (of_a != of_b)
		return of_a > of_b ? -1 : 1;
	if (a->both.total != b->both.total)
		return a->both.total > b->both.total ? -1 : 1;
	return compare_keys(a, b);
}

static json_t *list_busiest_first(struct history *history)
{
	json_t *peers = json_array();

	qsort(history->peers, history->count, sizeof(*history->peers), compare_busyness);
	for (size_t i = 0; i < history->count; i++)
		json_array_append(peers, history->peers[i].peer);
	qsort(history->peers, history->count, sizeof(*history->peers), compare_keys);
	return peers;
}

static size_t count_rows(void)
{
	struct winsize size;

	if (!screen_is_terminal() || ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0 || !size.ws_row)
		return SIZE_MAX;
	return size.ws_row;
}

static void draw(const struct daemons *daemons, struct history *histories, bool is_wide)
{
	size_t rows = count_rows();

	for (size_t i = 0; i < daemons->count; i++)
		history_update(&histories[i], daemons->items[i].status);
	if (screen_is_terminal())
		fputs(FRAME_BEGIN, stdout);
	for (size_t i = 0; i < daemons->count; i++) {
		const struct table_style style = {is_wide, MAX(rows / (daemons->count - i), 2) - 2,
						  print_traffic, &histories[i]};
		json_auto_t *peers = list_busiest_first(&histories[i]);
		const size_t used = table_print(histories[i].status, peers, &style);

		putchar('\n');
		rows -= MIN(rows, used + 1);
	}
	if (screen_is_terminal())
		fputs(FRAME_END, stdout);
}

static bool refresh(struct daemons *daemons)
{
	for (size_t i = 0; i < daemons->count; i++) {
		if (!daemon_refresh(&daemons->items[i]))
			return false;
	}
	return true;
}

enum exit_status watch(struct daemons *daemons, const struct call *call)
{
	static char frame[1 << 16]; /* One write for a whole screen, so that it does not flicker. */
	struct history *histories = calloc(daemons->count, sizeof(*histories));

	setvbuf(stdout, frame, _IOFBF, sizeof(frame));
	for (;;) {
		if (call_has(call, "json"))
			daemons_print_json(daemons, true);
		else
			draw(daemons, histories, call_has(call, "wide"));
		if (fflush(stdout) != 0)
			break;
		sleep(1);
		if (!refresh(daemons))
			break;
	}
	for (size_t i = 0; i < daemons->count; i++)
		history_fini(&histories[i]);
	free(histories);
	return EXIT_FAILED;
}
