#include "daemon/ipc/channel.h"
#include "tests/support/test.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define WORDS_MAX (1U << 20)

enum {
	UNUSED,
	WORDS, /* From 2 to WORDS_MAX of them. */
	WITH_FD,
	REFUSED,
	TYPE_COUNT,
};

struct end {
	struct channel channel;
	int ended_with;
	size_t heard;
	uint32_t last_word;
	int fd;
};

static struct ev_loop *loop;
static struct end sender, receiver;

static bool on_words(void *owner, struct message *message)
{
	struct end *end = owner;

	end->heard++;
	memcpy(&end->last_word, message->body + message->header.len - 4, 4);
	return true;
}

static bool on_fd(void *owner, struct message *message)
{
	struct end *end = owner;

	end->heard++;
	end->fd = message_take_fd(message);
	return true;
}

static bool refuse(void *owner, struct message *message)
{
	(void)owner, (void)message;
	return false;
}

static void on_end(struct channel *channel, int error)
{
	struct end *end = channel->setup.owner;

	assert_int_equal(end->ended_with, 0);
	end->ended_with = error;
}

static const struct message_rule rules[TYPE_COUNT] = {
	[WORDS] = {4, 2, WORDS_MAX, 0, on_words},
	[WITH_FD] = RULE_ONE(char, 1, on_fd),
	[REFUSED] = RULE_EMPTY(refuse),
};

static void reopen(void)
{
	int fds[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, fds), 0); /* They would block. */
	for (size_t i = 0; i < 2; i++) {
		struct end *end = i ? &receiver : &sender;

		channel_close(&end->channel);
		*end = (struct end){0};
		channel_open(&end->channel, fds[i],
			     &(struct channel_setup){loop, rules, TYPE_COUNT, on_end, end});
	}
}

static void run_until_heard(size_t count)
{
	while (receiver.heard < count && !receiver.ended_with)
		ev_run(loop, EVRUN_ONCE);
}

static void the_longest_message_waits_in_the_queue_and_order_is_kept(void **state)
{
	uint32_t *words = calloc(WORDS_MAX, 4);

	(void)state;
	reopen();
	words[1] = 1;
	words[WORDS_MAX - 1] = 2;
	channel_send(&sender.channel, WORDS, words, WORDS_MAX * 4);
	assert_int_equal(sender.channel.queued_len, 8 + WORDS_MAX * 4);
	run_until_heard(1);
	assert_int_equal(receiver.last_word, 2);
	channel_send(&sender.channel, WORDS, words, WORDS_MAX * 4);
	channel_send(&sender.channel, WORDS, words, 8);
	run_until_heard(3);
	assert_int_equal(receiver.last_word, 1);
	assert_int_equal(sender.channel.queued_len, 0);
	free(words);
}

static void a_header_against_the_rules_ends_the_channel_without_its_body(void **state)
{
	static const struct message_header headers[] = {
		{UNUSED, 0},	     {TYPE_COUNT, 0}, {UINT32_MAX, 0},
		{WORDS, 4},	     {WORDS, 9},      {WORDS, WORDS_MAX * 4 + 4},
		{WORDS, UINT32_MAX}, {REFUSED, 1},    {REFUSED, 0},
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(headers); i++) {
		reopen();
		assert_int_equal(write(sender.channel.writer.fd, &headers[i], 8), 8);
		ev_run(loop, EVRUN_ONCE);
		assert_int_equal(receiver.ended_with, -EPROTO);
		assert_int_equal(receiver.heard, 0);
	}
}

/* Sends copies of a pipe's end. Returns whether any is still open once the message is handled. */
static bool fd_survives(uint32_t type, size_t len, int copies)
{
	struct message *message = message_new(type, NULL, len);
	int ends[2];
	char byte;

	reopen();
	assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
	for (int i = 0; i < copies; i++)
		message = message_with_fd(message, ends[1]);
	close(ends[1]);
	channel_post(&sender.channel, message);
	run_until_heard(1);

	const bool survives = read(ends[0], &byte, 1) != 0;

	close(ends[0]);
	return survives;
}

static void descriptors_pass_only_where_the_rule_allows(void **state)
{
	(void)state;
	assert_true(fd_survives(WITH_FD, 1, 1));
	assert_int_equal(fcntl(receiver.fd, F_GETFD), FD_CLOEXEC);
	close(receiver.fd);
	assert_false(fd_survives(WITH_FD, 1, 2));
	assert_int_equal(receiver.ended_with, -EPROTO);
	assert_false(fd_survives(WORDS, 8, MESSAGE_FDS_MAX));
	assert_int_equal(receiver.ended_with, -EPROTO);
}

static void a_message_that_cannot_be_made_ends_the_channel_after_those_before(void **state)
{
	(void)state;
	reopen();
	channel_send(&sender.channel, WORDS, NULL, 8);
	channel_post(&sender.channel, NULL);
	channel_send(&sender.channel, WORDS, NULL, 8);
	assert_int_equal(sender.ended_with, 0);
	run_until_heard(2);
	assert_int_equal(sender.ended_with, -ENOMEM);
	assert_int_equal(receiver.ended_with, -EPIPE);
	assert_int_equal(receiver.heard, 1);
}

static void a_flood_is_read_a_part_at_a_time(void **state)
{
	(void)state;
	reopen();
	for (int i = 0; i < 100; i++)
		channel_send(&sender.channel, WORDS, NULL, 8);
	ev_run(loop, EVRUN_ONCE);
	assert_in_range(receiver.heard, 1, 64);
	run_until_heard(100);
	assert_int_equal(receiver.ended_with, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_longest_message_waits_in_the_queue_and_order_is_kept),
		cmocka_unit_test(a_header_against_the_rules_ends_the_channel_without_its_body),
		cmocka_unit_test(descriptors_pass_only_where_the_rule_allows),
		cmocka_unit_test(a_message_that_cannot_be_made_ends_the_channel_after_those_before),
		cmocka_unit_test(a_flood_is_read_a_part_at_a_time),
	};

	loop = ev_loop_new(EVBACKEND_POLL | EVFLAG_NOENV);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
