#include "tests/support/recorded.h"

#include "tests/support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static struct vector_file file;
static size_t next;
static FILE *live;

bool recorded_begin(const char *name)
{
	const char *wanted = getenv("WGD_RECORD");

	setenv("WGD_TEST_DATA", RECORDED_DIRECTORY, 1);
	next = 0;
	if (!wanted)
		file = vector_file_read(name);
	else if (strcmp(wanted, name) == 0)
		assert_non_null(live = fopen(test_data_path(name), "ae"));
	return !wanted || live;
}

void recorded_end(void)
{
	if (live) {
		assert_int_equal(fclose(live), 0);
		live = NULL;
		return;
	}
	assert_int_equal(next, file.count);
	vector_file_free(&file);
}

bool recorded_is_live(void)
{
	return live != NULL;
}

static const struct vector_record *take(void)
{
	assert_true(next < file.count);
	return &file.records[next++];
}

void recorded_expect(const char *name, const void *bytes, size_t len)
{
	if (!live) {
		vector_expect(take(), name, bytes, len);
		return;
	}
	fprintf(live, "\n%s = ", name);
	for (size_t i = 0; i < len; i++)
		fprintf(live, "%02x", ((const uint8_t *)bytes)[i]);
	fputc('\n', live);
}

void recorded_input(const char *name, void *bytes, size_t len)
{
	if (live)
		recorded_expect(name, bytes, len);
	else
		vector_copy(bytes, len, take(), name);
}

void recorded_say(const void *bytes, size_t len)
{
	recorded_expect("said", bytes, len);
	if (live)
		assert_int_equal(send(STDIN_FILENO, bytes, len, 0), len);
}

struct bytes recorded_hear(void)
{
	static uint8_t datagram[2048];

	if (!live)
		return vector_get(take(), "heard");

	const ssize_t len = recv(STDIN_FILENO, datagram, sizeof(datagram), 0);

	assert_true(len > 0);
	recorded_expect("heard", datagram, (size_t)len);
	return (struct bytes){datagram, (size_t)len};
}
