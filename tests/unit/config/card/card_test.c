#include "config/card/card.h"
#include "tests/unit/config/scratch.h"

/* Computed with Python's hashlib, by the rule in card.h. */
#define FINGERPRINT "3554-05de-0088-cfb0-a7b1-5b5b-fafa-29e8-4123-fceb"
#define HEAD                                                                 \
	"-----BEGIN WGD CARD-----\nVersion: 1\nName: hub\nPublicKey: " KEY_1 \
	"\nAddress: 10.7.0.1/24\nAddress: fd00::1/64\n"                      \
	"Endpoint: vpn.example.org:51820\nChecksum: 3f85944b083293de\n\n"
#define KEY_LINE "AgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgIC\n"
#define END "-----END WGD CARD-----\n"
#define FOUR(text) text text text text

static struct buffer genuine;
static struct card *card;
static struct error error;

static int parse(const char *text, size_t len)
{
	card_free(card);
	card = calloc(1, sizeof(*card));
	return card_parse(card, "a.card", text, len, &error);
}

/* Parses the genuine card, with the first @old replaced. */
static int parse_changed(const char *old, const char *new)
{
	const char *found = strstr(genuine.data, old);
	struct buffer text = {0};

	assert_non_null(found);
	buffer_printf(&text, "%.*s%s%s", (int)(found - genuine.data), genuine.data, new,
		      found + strlen(old));

	const int result = parse(text.data, text.len);

	buffer_fini(&text);
	return result;
}

static void assert_genuine(void)
{
	struct fingerprint fingerprint;
	struct buffer text = {0};

	assert_int_equal(card_fingerprint(&fingerprint, card), 0);
	assert_string_equal(fingerprint.text, FINGERPRINT);
	card_format(&text, card);
	assert_true(strcmp(text.data, genuine.data) == 0);
	buffer_fini(&text);
}

static void a_card_survives_mail(void **state)
{
	static const char *const line_ends[] = {"\n", "\r\n", " \n\n\t", "\r\n> > "};

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(line_ends); i++) {
		struct buffer text = {0};

		for (const char *c = genuine.data; *c; c++)
			buffer_append_text(&text, *c == '\n' ? line_ends[i] : (char[]){*c, '\0'});
		assert_int_equal(parse(text.data, text.len), 0);
		assert_genuine();
		buffer_fini(&text);
	}
	assert_int_equal(parse_changed("-----BEGIN", "From: hub\n\n\xef\xbb\xbf-----BEGIN"), 0);
	assert_int_equal(parse_changed(END, END "\n-- \nA signature: here"), 0);
	assert_int_equal(parse_changed("IC\nAg", "IC Ag"), 0);
	assert_int_equal(parse(genuine.data, genuine.len - 1), 0);
	assert_genuine();
}

static void a_changed_card_is_refused_with_the_cause(void **state)
{
	static const char *const changes[][3] = {
		{"hub", "hug", "its checksum is wrong"},
		{KEY_1, KEY_2, "its checksum is wrong"},
		{"/24", "/16", "its checksum is wrong"},
		{"Endpoint: vpn.example.org:51820\n", "", "its checksum is wrong"},
		{"IC\n", "ID\n", "its checksum is wrong"},
		{KEY_LINE, "", "the wrong length"},
		{KEY_LINE, KEY_LINE KEY_LINE, "the wrong length"},
		{"IC\n", "I?\n", "a.card:10: the card is damaged"},
		{"BEGIN", "", "a.card: not a card"},
		{"-\nVersion", "-\rVersion", "a.card: the card's lines have run together"},
		{END, "", "cut short"},
		{END, END HEAD, "a second card"},
		{"Version: 1", "Version: 2", ":2: Version: this wgctl reads only version 1"},
		{"Name: hub\n", "", "it has no Name"},
		{"Name: hub\n", "Name: hub\nName: hub\n", ":4: Name: given twice"},
		{"Name: hub\n", "PostUp: reboot\n", ":3: unknown field"},
		{"hub", "$(reboot)", ":3: Name: a name begins with"},
		{"hub", FOUR(FOUR(FOUR("hubhub"))), ":3: the line is damaged"},
		{KEY_1, "1", ":4: PublicKey: not a key"},
		{KEY_1, KEY_0, "all zeros"},
		{"/24", "/24, 0.0.0.0/0", ":5: Address"},
		{"Address: fd00::1/64\n", FOUR(FOUR("Address: ::1\n")), ":21: Address: too many"},
		{"vpn.example.org", "[fe80::1%eth0]", "a scope means nothing"},
		{"3f85", "3f8", ":8: Checksum: damaged"},
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(changes); i++) {
		assert_int_equal(parse_changed(changes[i][0], changes[i][1]), -EINVAL);
		assert_holds(error.text, changes[i][2]);
	}
	assert_int_equal(parse("-\0-\0", 4), -EINVAL);
	assert_holds(error.text, "UTF-16");
}

static void a_card_that_is_cut_anywhere_says_so(void **state)
{
	(void)state;
	for (size_t len = strlen("-----BEGIN WGD CARD-----"); len < strlen(HEAD KEY_LINE); len++) {
		assert_int_equal(parse(genuine.data, len), -EINVAL);
		assert_holds(error.text, "cut short");
	}
	assert_int_equal(parse(genuine.data, genuine.len - 2), -EINVAL);
	assert_holds(error.text, "cut short");
}

static void a_typed_fingerprint_must_be_whole(void **state)
{
	const struct fingerprint known = {FINGERPRINT};

	(void)state;
	assert_true(fingerprint_matches(&known, FINGERPRINT));
	assert_true(fingerprint_matches(&known, " 3554 05DE:0088cfb0a7b15b5bfafa29e84123FCEB\r\n"));
	assert_false(fingerprint_matches(&known, ""));
	assert_false(fingerprint_matches(&known, "3554-05de"));
	assert_false(fingerprint_matches(&known, FINGERPRINT "0"));
	assert_false(
		fingerprint_matches(&known, "3554-05de-0088-cfb0-a7b1-5b5b-fafa-29e8-4123-fcec"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_card_survives_mail),
		cmocka_unit_test(a_changed_card_is_refused_with_the_cause),
		cmocka_unit_test(a_card_that_is_cut_anywhere_says_so),
		cmocka_unit_test(a_typed_fingerprint_must_be_whole),
	};

	buffer_append_text(&genuine, HEAD);
	repeat(&genuine, KEY_LINE, MCELIECE_PUBLIC_LEN / 48);
	buffer_append_text(&genuine, END);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
