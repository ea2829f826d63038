/* Each test runs in an empty directory of its own. */
#include "base/file.h"
#include "tests/support/test.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static char directory[sizeof("/tmp/wgd-XXXXXX")];
static struct error error;

static int enter_directory(void **state)
{
	(void)state;
	memcpy(directory, "/tmp/wgd-XXXXXX", sizeof(directory));
	return !mkdtemp(directory) || chdir(directory) < 0;
}

/* Fails if anything else has been left there. */
static int remove_directory(void **state)
{
	(void)state;
	unlink("file");
	unlink("link");
	return chdir("/") < 0 || rmdir(directory) < 0;
}

static void assert_file(const char *path, const char *text, mode_t mode)
{
	struct buffer read = {0};
	struct stat info;

	assert_int_equal(file_read(&read, &info, path, strlen(text), &error), 0);
	assert_string_equal(buffer_text(&read), text);
	assert_int_equal(info.st_mode & 0777, mode);
	buffer_fini(&read);
}

static void creating_never_replaces_and_replacing_sets_the_mode(void **state)
{
	(void)state;
	assert_int_equal(file_create("file", "old", 3, 0644, &error), 0);
	assert_int_equal(file_create("file", "new", 3, 0600, &error), -EEXIST);
	assert_file("file", "old", 0644);
	assert_int_equal(file_replace("file", "new", 3, 0600, &error), 0);
	assert_file("file", "new", 0600);
}

/* Replaces the file in a child that can write only four bytes. Returns its status. */
static int replace_without_room(sighandler_t on_full)
{
	const pid_t child = fork();
	int status;

	if (child == 0) {
		signal(SIGXFSZ, on_full);
		setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
		setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, 4});
		_exit(-file_replace("file", "much longer", 11, 0600, &error));
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	return status;
}

static void a_full_disk_or_a_kill_leaves_the_old_file(void **state)
{
	(void)state;
	assert_int_equal(file_create("file", "old", 3, 0600, &error), 0);
	assert_int_equal(WTERMSIG(replace_without_room(SIG_DFL)), SIGXFSZ);
	assert_file("file", "old", 0600);
	assert_int_equal(WEXITSTATUS(replace_without_room(SIG_IGN)), EFBIG);
	assert_file("file", "old", 0600);
}

static void rewriting_follows_a_link_and_replacing_does_not(void **state)
{
	(void)state;
	assert_int_equal(file_create("file", "old", 3, 0640, &error), 0);
	assert_int_equal(symlink("file", "link"), 0);
	assert_int_equal(file_rewrite("link", "new", 3, &error), 0);
	assert_int_equal(file_replace("link", "other", 5, 0600, &error), 0);
	assert_file("file", "new", 0640);
	assert_file("link", "other", 0600);
}

static void rewriting_makes_a_public_file_private(void **state)
{
	(void)state;
	assert_int_equal(file_create("file", "old", 3, 0644, &error), 0);
	assert_int_equal(file_rewrite("file", "secret", 6, &error), 0);
	assert_file("file", "secret", 0600);
}

static void what_is_too_large_or_no_file_is_refused_by_name(void **state)
{
	struct buffer read = {0};

	(void)state;
	assert_int_equal(file_create("file", "four", 4, 0600, &error), 0);
	assert_int_equal(file_read(&read, NULL, "file", 3, &error), -EFBIG);
	assert_string_equal(error.text, "file: too large: the limit is 3 bytes");
	/* This one claims to be empty. */
	assert_int_equal(file_read(&read, NULL, "/proc/self/status", 3, &error), -EFBIG);
	assert_int_equal(file_read(&read, NULL, ".", 3, &error), -EISDIR);
	assert_int_equal(mkfifo("link", 0600), 0);
	assert_int_equal(file_read(&read, NULL, "link", 3, &error), -EINVAL);
	assert_int_equal(file_replace("link", "key", 3, 0600, &error), -EINVAL);
	assert_string_equal(error.text, "link: not a regular file");
	buffer_fini(&read);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, enter_directory, remove_directory)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(creating_never_replaces_and_replacing_sets_the_mode),
		TEST(a_full_disk_or_a_kill_leaves_the_old_file),
		TEST(rewriting_follows_a_link_and_replacing_does_not),
		TEST(rewriting_makes_a_public_file_private),
		TEST(what_is_too_large_or_no_file_is_refused_by_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
