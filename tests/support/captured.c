#include "tests/support/captured.h"

#include "tests/support/test.h"

#include <sys/mman.h>
#include <unistd.h>

static int real_stderr;

void capture_begin(void)
{
	const int fd = memfd_create("log", 0);

	real_stderr = dup(STDERR_FILENO);
	assert_int_equal(dup2(fd, STDERR_FILENO), STDERR_FILENO);
	close(fd);
}

const char *capture_end(void)
{
	static char text[65536];
	const ssize_t len = pread(STDERR_FILENO, text, sizeof(text), 0);

	dup2(real_stderr, STDERR_FILENO);
	close(real_stderr);
	assert_in_range(len, 0, sizeof(text) - 1);
	text[len] = '\0';
	return text;
}
