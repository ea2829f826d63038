/* Edits, byte for byte. */
#include "config/edit/edit.h"
#include "tests/unit/config/scratch.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static struct config_edit edit;
static struct error error;

static void begin(const char *text)
{
	scratch_write(CONF, text);
	assert_int_equal(config_edit_open(&edit, CONF, CONFIG_TUNNEL, &error), 0);
}

static int commit(bool resolve)
{
	const int result = config_edit_commit(&edit, resolve, &error);

	config_edit_fini(&edit);
	return result;
}

static void expect(const char *text)
{
	if (commit(false))
		fail_msg("%s", error.text);
	assert_string_equal(scratch_read(CONF), text);
}

static struct stat info_of(const char *path)
{
	struct stat info;

	assert_int_equal(lstat(path, &info), 0);
	return info;
}

static void a_new_value_takes_the_place_of_the_old(void **state)
{
	(void)state;
	begin("\xef\xbb\xbf# top\r\n[interface]\r\n\tmtu\t=  1400 # why\r\nMTU=1300 # "
	      "and\r\nMTU=1200\r\n");
	config_edit_set_number(&edit, CONFIG_INTERFACE, "MTU", 1280);
	expect("\xef\xbb\xbf# top\r\n[interface]\r\n\tmtu\t=  1280 # why\r\n# and\r\n");
}

static void a_new_key_ends_its_section_with_the_line_ends_of_the_file(void **state)
{
	(void)state;
	begin("[Interface]\r\n\r\n# next\r\n[Peer]\r\nPublicKey = " KEY_1);
	config_edit_set(&edit, CONFIG_INTERFACE, "Table", "off");
	config_edit_set(&edit, 0, "Endpoint", "a:1");
	config_edit_add_peer(&edit);
	config_edit_set(&edit, CONFIG_NEW_PEER, "PublicKey", KEY_2);
	config_edit_set_number(&edit, CONFIG_NEW_PEER, "PersistentKeepalive", 0);
	config_edit_set_endpoint(&edit, CONFIG_NEW_PEER, "Endpoint", &(struct config_endpoint){0});
	expect("[Interface]\r\nTable = off\r\n\r\n# next\r\n[Peer]\r\nPublicKey = " KEY_1
	       "\r\nEndpoint = a:1\r\n\r\n[Peer]\r\nPublicKey = " KEY_2 "\r\n");
}

static void of_several_sections_the_last_gets_the_value(void **state)
{
	(void)state;
	begin(PEER_1 "Endpoint = a:1\n" PEER_2 "Endpoint = b:1\n" PEER_1);
	config_edit_set(&edit, 0, "Endpoint", "c:1");
	expect(PEER_1 PEER_2 "Endpoint = b:1\n" PEER_1 "Endpoint = c:1\n");
}

static void notes_are_changed_where_they_stand(void **state)
{
	(void)state;
	begin("#name=a\n" PEER_1 "[Peer] # Name = b\nPublicKey = " KEY_2 "\n");
	config_edit_set(&edit, 0, "# Name", "c");
	config_edit_set(&edit, 1, "# Name", "");
	expect("#name=c\n" PEER_1 PEER_2);
}

static void a_name_stays_with_its_peer_in_a_file_without_empty_lines(void **state)
{
	(void)state;
	begin(INTERFACE "# Name = hub\nMTU = 1400\n# Name = a\n" PEER_1 "# Name = b\n" PEER_2);
	config_edit_remove(&edit, 0);
	expect(INTERFACE "# Name = hub\nMTU = 1400\n# Name = b\n" PEER_2);

	begin(PEER_1 PEER_2);
	config_edit_set(&edit, 0, "# Name", "a");
	expect(PEER_1 "# Name = a\n\n" PEER_2);

	begin(PEER_1 "# Name = a\nEndpoint = a:1\n" PEER_2);
	config_edit_set(&edit, 0, "Endpoint", "");
	expect(PEER_1 "# Name = a\n\n" PEER_2);
}

static void a_removed_peer_leaves_the_users_comments_and_one_gap(void **state)
{
	(void)state;
	begin(INTERFACE "\n# Name = a\n" PEER_1 "# Protection = classical\n\n" PEER_2);
	config_edit_remove(&edit, 0);
	expect(INTERFACE "\n" PEER_2);

	begin(INTERFACE "\n" PEER_1);
	config_edit_remove(&edit, 0);
	expect(INTERFACE);

	begin(INTERFACE "### begin\n" PEER_1 "# lent out\nEndpoint = a:1\n### end\n" PEER_2 PEER_1);
	config_edit_remove(&edit, 0);
	expect(INTERFACE "### begin\n# lent out\n### end\n" PEER_2);

	begin(PEER_1);
	config_edit_remove(&edit, 0);
	expect("\n" INTERFACE);
}

static void a_value_cannot_bring_a_line_or_a_comment(void **state)
{
	static const char *const values[] = {"a\nPostUp = b", "a # b", " a", "a ", "a\033"};

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(values); i++) {
		begin(INTERFACE);
		config_edit_set(&edit, CONFIG_INTERFACE, "# Name", values[i]);
		assert_int_equal(commit(false), -EINVAL);
		assert_holds(error.text, "# Name: a value cannot hold");
		assert_string_equal(scratch_read(CONF), INTERFACE);
	}
}

static void a_file_that_would_fail_is_not_written(void **state)
{
	(void)state;
	begin(INTERFACE);
	config_edit_set(&edit, CONFIG_INTERFACE, "MTU", "1");
	assert_int_equal(commit(true), -EINVAL);
	assert_holds(error.text, "nothing was written");

	assert_int_equal(config_edit_open(&edit, CONF, CONFIG_TUNNEL, &error), 0);
	config_edit_set(&edit, CONFIG_INTERFACE, "Table", "no-such-table");
	assert_int_equal(commit(true), -EINVAL);
	assert_string_equal(scratch_read(CONF), INTERFACE);
}

static void a_file_that_cannot_be_read_cannot_be_edited(void **state)
{
	(void)state;
	scratch_write(CONF, "[Peer]");
	assert_int_equal(config_edit_open(&edit, CONF, CONFIG_TUNNEL, &error), -EINVAL);
	config_edit_fini(&edit);
	assert_int_equal(config_edit_open(&edit, "none", CONFIG_TUNNEL, &error), -ENOENT);
	config_edit_fini(&edit);
	assert_int_equal(config_edit_open(&edit, "none/a", CONFIG_TUNNEL, &error), -ENOENT);
	config_edit_fini(&edit);
}

static void a_new_file_is_private_and_replaces_none(void **state)
{
	(void)state;
	assert_int_equal(
		config_edit_init(&edit, "new", PEER_1, strlen(PEER_1), CONFIG_TUNNEL, &error), 0);
	assert_int_equal(commit(true), 0);
	assert_int_equal(info_of("new").st_mode, S_IFREG | 0600);
	assert_int_equal(
		config_edit_init(&edit, "new", PEER_2, strlen(PEER_2), CONFIG_TUNNEL, &error), 0);
	assert_int_equal(commit(true), -EEXIST);
	assert_string_equal(scratch_read("new"), PEER_1);
}

static void an_edit_that_changes_nothing_writes_nothing(void **state)
{
	(void)state;
	begin(INTERFACE "MTU = 1400");

	const ino_t before = info_of(CONF).st_ino;

	config_edit_set_number(&edit, CONFIG_INTERFACE, "MTU", 1400);
	expect(INTERFACE "MTU = 1400");
	assert_int_equal(info_of(CONF).st_ino, before);
}

static void the_lock_is_held_from_reading_to_the_end(void **state)
{
	const int directory = open(".", O_RDONLY | O_CLOEXEC);

	(void)state;
	begin(INTERFACE);
	assert_int_equal(flock(directory, LOCK_EX | LOCK_NB), -1);
	expect(INTERFACE);
	assert_int_equal(flock(directory, LOCK_EX | LOCK_NB), 0);
	close(directory);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_new_value_takes_the_place_of_the_old),
		cmocka_unit_test(a_new_key_ends_its_section_with_the_line_ends_of_the_file),
		cmocka_unit_test(of_several_sections_the_last_gets_the_value),
		cmocka_unit_test(notes_are_changed_where_they_stand),
		cmocka_unit_test(a_name_stays_with_its_peer_in_a_file_without_empty_lines),
		cmocka_unit_test(a_removed_peer_leaves_the_users_comments_and_one_gap),
		cmocka_unit_test(a_value_cannot_bring_a_line_or_a_comment),
		cmocka_unit_test(a_file_that_would_fail_is_not_written),
		cmocka_unit_test(a_file_that_cannot_be_read_cannot_be_edited),
		cmocka_unit_test(a_new_file_is_private_and_replaces_none),
		cmocka_unit_test(an_edit_that_changes_nothing_writes_nothing),
		cmocka_unit_test(the_lock_is_held_from_reading_to_the_end),
	};

	return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
