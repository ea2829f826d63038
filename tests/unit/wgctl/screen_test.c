#include "base/time/clock.h"
#include "daemon/wgctl/cli/screen.h"
#include "daemon/wgctl/status/rates.h"
#include "tests/support/test.h"

#include <string.h>

static void printable_text_is_unchanged_and_measured_in_columns(void **state)
{
	(void)state;
	assert_string_equal(show_text("a \"b\" $(c) ../d").text, "a \"b\" $(c) ../d");
	assert_string_equal(show_text("büro 東京").text, "büro 東京");
	assert_int_equal(show_text("büro 東京").width, 9);
}

static void what_a_terminal_would_act_on_is_spelt_out(void **state)
{
	(void)state;
	assert_string_equal(show_text("\033[2J\n\t\177").text, "\\x1b[2J\\x0a\\x09\\x7f");
	assert_string_equal(show_text("\xc2\x9b").text, "\\xc2\\x9b"); /* CSI */
	assert_string_equal(show_text("\xe2\x80\xae").text, "\\xe2\\x80\\xae");
	assert_string_equal(show_text("\x9b-\xe2\x80").text, "\\x9b-\\xe2\\x80"); /* Not UTF-8. */
	assert_int_equal(show_text("\n").width, 4);
}

static void long_text_is_cut_between_characters_and_marked(void **state)
{
	static const char *const pieces[] = {"a", "東", "\033"};
	static const char *const endings[] = {"a...", "東...", "\\x1b..."};

	(void)state;
	for (size_t i = 0; i < 3; i++) {
		char text[4096], *at = text;

		while (at < text + sizeof(text) - 4)
			at = stpcpy(at, pieces[i]);

		struct shown shown = show_text(text);

		assert_string_equal(shown.text + strlen(shown.text) - strlen(endings[i]),
				    endings[i]);
	}
}

static void amounts_change_unit_at_each_limit(void **state)
{
	(void)state;
	assert_string_equal(show_bytes(1023).text, "1023 B");
	assert_string_equal(show_bytes(1024).text, "1.0 KiB");
	assert_string_equal(show_bytes((1 << 20) - 1).text, "1.0 MiB");
	assert_string_equal(show_bytes(UINT64_MAX).text, "16.0 EiB");
	assert_string_equal(show_duration(-1).text, "-");
	assert_string_equal(show_duration(59).text, "59s");
	assert_string_equal(show_duration(60).text, "1m00s");
	assert_string_equal(show_duration(3600).text, "1h00m");
	assert_string_equal(show_duration(90000).text, "1d01h");
}

static void rates_are_per_second_and_survive_a_reset(void **state)
{
	struct rates rates = {0};

	(void)state;
	rates_sample(&rates, 5000, NS_PER_S);
	assert_int_equal(rates_latest(&rates), 0);
	rates_sample(&rates, 17000, 3 * NS_PER_S);
	assert_int_equal(rates_latest(&rates), 6000);
	rates_sample(&rates, 10, 4 * NS_PER_S);
	assert_int_equal(rates_latest(&rates), 0);
	rates_sample(&rates, 11, 5 * NS_PER_S);
	rates_sample(&rates, 3011, 6 * NS_PER_S);
	assert_string_equal(rates_graph(&rates).text, "▁▁▁▁▁▁▁▁▁▁▁▁█▁▂▅");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(printable_text_is_unchanged_and_measured_in_columns),
		cmocka_unit_test(what_a_terminal_would_act_on_is_spelt_out),
		cmocka_unit_test(long_text_is_cut_between_characters_and_marked),
		cmocka_unit_test(amounts_change_unit_at_each_limit),
		cmocka_unit_test(rates_are_per_second_and_survive_a_reset),
	};

	screen_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
