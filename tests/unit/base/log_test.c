#include "base/error.h"
#include "base/log.h"
#include "tests/support/captured.h"
#include "tests/support/test.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void controls_are_hidden_and_letters_are_kept(void **state)
{
	static const char text[] = "a\nb\033[2J\177 \302\233 \302\241\303\251";
	struct error error;

	(void)state;
	error_set(&error, "%s", text);
	assert_string_equal(error.text, "a?b?[2J? ?? \302\241\303\251");
	capture_begin();
	log_init("wgd", "wg0");
	log_warning("%s", text);
	assert_string_equal(capture_end(), "wgd: wg0: warning: a?b?[2J? ?? \302\241\303\251\n");
}

static void a_long_line_is_cut_and_still_ends(void **state)
{
	(void)state;
	capture_begin();
	log_init("wgd", NULL);
	log_error("%5000s", "");

	const char *line = capture_end();

	assert_int_equal(strlen(line), strlen("wgd: ") + LOG_LINE_MAX);
	assert_int_equal(line[strlen(line) - 1], '\n');
}

static void only_lines_within_the_level_appear_and_errno_is_kept(void **state)
{
	(void)state;
	capture_begin();
	log_init("wgd", NULL);
	log_debug("hidden");
	errno = ENOENT;
	log_info("%m");
	log_info("%m");
	assert_string_equal(capture_end(),
			    "wgd: No such file or directory\nwgd: No such file or directory\n");
}

static void priorities_are_written_only_to_the_journal_itself(void **state)
{
	struct stat stream = {0};
	char name[48];

	(void)state;
	capture_begin();
	fstat(STDERR_FILENO, &stream);
	for (uintmax_t other = 0; other <= 1; other++) {
		snprintf(name, sizeof(name), "%ju:%ju", (uintmax_t)stream.st_dev,
			 stream.st_ino + other);
		setenv("JOURNAL_STREAM", name, 1);
		log_init("wgd", "wg0");
		log_error("no");
	}
	assert_string_equal(capture_end(), "<3>wg0: no\nwgd: wg0: no\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(controls_are_hidden_and_letters_are_kept),
		cmocka_unit_test(a_long_line_is_cut_and_still_ends),
		cmocka_unit_test(only_lines_within_the_level_appear_and_errno_is_kept),
		cmocka_unit_test(priorities_are_written_only_to_the_journal_itself),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
