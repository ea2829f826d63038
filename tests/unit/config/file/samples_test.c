/* Files as people save them, from $WGD_TEST_DATA/configs. */
#include "config/file/canonical.h"
#include "config/file/index.h"
#include "crypto/encoding.h"
#include "tests/support/vectors.h"
#include "tests/unit/config/scratch.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>

#define CLEAN ".clean.conf"
#define EXPECT ".expect"

/* Calls @check with each file that fits @pattern, and the sample beside it. */
static void for_each(const char *pattern, const char *suffix,
		     void (*check)(const char *sample, const char *found))
{
	glob_t found;

	assert_int_equal(glob(test_data_path(pattern), 0, NULL, &found), 0);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *path = found.gl_pathv[i];
		char sample[PATH_MAX];

		snprintf(sample, sizeof(sample), "%.*s.conf", (int)(strlen(path) - strlen(suffix)),
			 path);
		check(sample, path);
	}
	print_message("%zu samples\n", found.gl_pathc);
	globfree(&found);
}

/* The canonical form, and then what it hides. */
static void describe(struct buffer *out, const char *path)
{
	struct config config;
	struct config_index index;
	struct error error;

	if (config_load(&config, path, CONFIG_TUNNEL, NULL, &error))
		fail_msg("%s", error.text);
	config_format_canonical(out, &config);
	buffer_append_text(out, key_to_hex(config.private_key.bytes).text);
	assert_int_equal(config_index_init(&index, &config), 0);
	assert_true(index.count > 0);
	for (size_t i = 0; i < index.count; i++)
		buffer_append_text(out, key_to_hex(index.peers[i]->preshared_key.bytes).text);
	config_index_fini(&index);
	config_fini(&config);
}

static void check_accepted(const char *sample, const char *clean)
{
	struct buffer got = {0}, expected = {0};

	describe(&got, sample);
	describe(&expected, clean);
	assert_string_equal(got.data, expected.data);
	buffer_fini(&got);
	buffer_fini(&expected);
}

static void check_refused(const char *sample, const char *expectation)
{
	struct config config;
	struct error error;
	char line[16], word[64], place[PATH_MAX + 32], start[21];

	assert_int_equal(sscanf(scratch_read(expectation), "%15s %63s", line, word), 2);
	assert_int_equal(config_load(&config, sample, CONFIG_TUNNEL, NULL, &error), -EINVAL);
	snprintf(place, sizeof(place), "%s:%s: ", sample, line);
	assert_holds(error.text, place);
	assert_non_null(strcasestr(error.text + strlen(place), word));
	assert_int_equal(
		sscanf(strstr(scratch_read(sample), "PrivateKey"), "PrivateKey = %20s", start), 1);
	assert_null(strstr(error.text, start));
}

static void each_accepted_sample_means_what_its_clean_form_does(void **state)
{
	(void)state;
	for_each("configs/accept/*" CLEAN, CLEAN, check_accepted);
}

static void each_refusal_has_the_line_and_the_key_but_no_secret(void **state)
{
	(void)state;
	for_each("configs/refuse/*" EXPECT, EXPECT, check_refused);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_accepted_sample_means_what_its_clean_form_does),
		cmocka_unit_test(each_refusal_has_the_line_and_the_key_but_no_secret),
	};

	test_data_require();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
