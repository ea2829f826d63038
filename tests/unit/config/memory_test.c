/* Law G2 for config/: each allocation fails in turn. */
#include "config/card/card.h"
#include "config/edit/edit.h"
#include "config/edit/save.h"
#include "config/file/canonical.h"
#include "config/import/import.h"
#include "config/request/model.h"
#include "config/request/text.h"
#include "config/value/values.h"
#include "tests/unit/config/scratch.h"

#include <stdio.h>

#define CLASSICAL                                                                        \
	INTERFACE "# Name = hub\nAddress = ::1, ::2\nDNS = ::3, a\nPostUp = b\nTable = " \
		  "main\n" PEER_1 "AllowedIPs = ::4, ::5\nEndpoint = c:1\n" PEER_2       \
		  "AllowedIPs = ::5\n" PEER_1
#define POST_QUANTUM                                                                    \
	OUR_PAIR PEER_1 "# Name = a\nRosenpassPublicKey = pk1\nRosenpassKeyOut = out\n" \
			"RosenpassKeyLabel = b, c\n"

static struct {
	size_t calls, failing_call; /* Counted from 1. */
	ptrdiff_t live;
} heap;

static struct error error;

typeof(malloc) __real_malloc, __wrap_malloc;
typeof(calloc) __real_calloc, __wrap_calloc;
typeof(reallocarray) __real_reallocarray, __wrap_reallocarray;
typeof(strdup) __real_strdup, __wrap_strdup;
typeof(free) __real_free, __wrap_free;
PRINTF_LIKE(2, 3) int __wrap_asprintf(char **out, const char *format, ...);
PRINTF_LIKE(3, 4) int __wrap___asprintf_chk(char **out, int flag, const char *format, ...);

static bool fails(void)
{
	if (++heap.calls == heap.failing_call)
		return true;
	heap.live++;
	return false;
}

void *__wrap_malloc(size_t len)
{
	return fails() ? NULL : __real_malloc(len);
}

void *__wrap_calloc(size_t count, size_t len)
{
	return fails() ? NULL : __real_calloc(count, len);
}

void *__wrap_reallocarray(void *old, size_t count, size_t len)
{
	assert_null(old); /* It would leave secrets behind. */
	return fails() ? NULL : __real_reallocarray(old, count, len);
}

char *__wrap_strdup(const char *text)
{
	return fails() ? NULL : __real_strdup(text);
}

int __wrap_asprintf(char **out, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	const int len = fails() ? -1 : vasprintf(out, format, arguments);

	va_end(arguments);
	return len;
}

/* What _FORTIFY_SOURCE makes of asprintf(). */
int __wrap___asprintf_chk(char **out, int flag, const char *format, ...)
{
	va_list arguments;

	(void)flag;
	va_start(arguments, format);
	const int len = fails() ? -1 : vasprintf(out, format, arguments);

	va_end(arguments);
	return len;
}

void __wrap_free(void *memory)
{
	heap.live -= memory != NULL;
	__real_free(memory);
}

/* Runs the operation in @state, which must report each failure as such and free all that it got. */
static void fail_each(void **state)
{
	int (*const *operation)(void) = *state;

	for (size_t call = 1;; call++) {
		heap = (typeof(heap)){.failing_call = call};

		const int result = (*operation)();

		assert_int_equal(heap.live, 0);
		assert_int_equal(result, heap.calls < call ? 0 : -ENOMEM);
		if (!result) {
			heap.failing_call = 0;
			assert_true(call > 1);
			return;
		}
	}
}

/* Without allocating. */
static bool file_is(const char *text)
{
	char got[1024] = "";
	FILE *file = fopen(CONF, "re");

	assert_non_null(file);
	assert_true(fread(got, 1, sizeof(got) - 1, file) > 0);
	fclose(file);
	return strcmp(got, text) == 0;
}

static int load(const char *text)
{
	struct config config;
	struct request request = {0}, again = {0};
	struct buffer out = {0};

	scratch_write(CONF, text);

	int result = config_load(&config, CONF, CONFIG_TUNNEL, NULL, &error);

	if (result)
		assert_holds(error.text, "memory");
	else
		result = config_to_request(&request, &config);
	if (!result)
		request_format(&out, &request);
	if (!result && !out.failed)
		result = request_parse(&again, out.data, out.len, &(struct request_origin){0});
	if (!result)
		config_format_canonical(&out, &config);
	if (out.failed)
		result = -ENOMEM;
	buffer_fini(&out);
	request_fini(&again);
	request_fini(&request);
	config_fini(&config);
	return result;
}

static int loading_a_classical_file(void)
{
	return load(CLASSICAL);
}

static int loading_a_post_quantum_file(void)
{
	return load(POST_QUANTUM);
}

static int change_device(struct model *running, const struct config *config)
{
	static const char text[] = "private_key=" HEX_3 "\npublic_key=" HEX_1 "\nallowed_ip=::/0\n"
				   "public_key=" HEX_3 "\nendpoint=[::1]:1\n"
				   "persistent_keepalive_interval=1\n";
	CLEANUP(request_fini) struct request file = {0}, change = {0};
	int result = config_to_request(&file, config);

	if (!result)
		result = model_apply(running, &file);
	if (!result)
		result = request_parse(&change, text, strlen(text), &(struct request_origin){0});
	return result ? result : model_apply(running, &change);
}

static int saving(void)
{
	static const char text[] = CLASSICAL "# Name = one\n";
	CLEANUP(config_edit_fini) struct config_edit edit = {0};
	CLEANUP(baseline_fini) struct baseline baseline = {0};
	CLEANUP(model_clear) struct model running;

	model_init(&running);
	scratch_write(CONF, text);

	int result = config_edit_open(&edit, CONF, CONFIG_TUNNEL, &error);

	if (!result)
		result = baseline_init(&baseline, &edit.config);
	if (!result) {
		/* A table that cannot grow is no failure, so the model is made without any. */
		const size_t calls = heap.calls, failing_call = heap.failing_call;

		heap.failing_call = 0;
		assert_int_equal(change_device(&running, &edit.config), 0);
		heap.calls = calls;
		heap.failing_call = failing_call;
	}
	if (!result)
		result = config_save(&edit, &baseline, &running, &(struct save_link){0}, &error);
	assert_int_equal(file_is(text), result != 0);
	return result;
}

static int making_a_file(void)
{
	struct config_edit edit;
	int result = config_edit_init(&edit, "new", PEER_1, strlen(PEER_1), CONFIG_TUNNEL, &error);

	if (!result)
		result = config_edit_commit(&edit, true, &error);
	config_edit_fini(&edit);
	return result;
}

static int writing_and_reading_a_card(void)
{
	static struct ip_prefix address = {.addr.family = AF_INET};
	static struct card ours = {
		.name = "hub", .public_key = {{1}}, .addresses = {&address, 1, 1}};
	struct card *read = calloc(1, sizeof(*read));
	struct fingerprint fingerprint;
	struct buffer text = {0};

	card_format(&text, &ours);

	int result =
		read && !text.failed ? card_parse(read, "a", text.data, text.len, &error) : -ENOMEM;

	if (!result)
		result = card_fingerprint(&fingerprint, read);
	card_free(read);
	buffer_fini(&text);
	return result;
}

static int importing_toml(void)
{
	static const char text[] = "secret_key = 'a'\npublic_key = 'b'\nlisten = ['c:1']\n"
				   "[[peers]]\npublic_key = 'd'\nosk_organization = 'e'\n"
				   "osk_label = ['f']\nextra_params = ['allowed-ips', '::1']";
	struct import import = {0};
	const int result = import_parse_toml(&import, "a", text, strlen(text), &error);

	import_fini(&import);
	return result;
}

static int importing_rp(void)
{
	const char *words[] = {"ours", "peer", "its", "endpoint", "a:1"};
	struct import import = {0};
	const int result = import_parse_rp(&import, (char **)words, ARRAY_LEN(words), &error);

	import_fini(&import);
	return result;
}

static int set_up(void **state)
{
	if (scratch_enter(state))
		return -1;
	scratch_write_keys();
	return 0;
}

#define OPERATION(function)                                        \
	{                                                          \
#function, fail_each, NULL, NULL, &(int (*)(void)) \
		{                                                  \
			function                                   \
		}                                                  \
	}

int main(void)
{
	const struct CMUnitTest tests[] = {
		OPERATION(loading_a_classical_file),
		OPERATION(loading_a_post_quantum_file),
		OPERATION(saving),
		OPERATION(making_a_file),
		OPERATION(writing_and_reading_a_card),
		OPERATION(importing_toml),
		OPERATION(importing_rp),
	};

	return cmocka_run_group_tests(tests, set_up, scratch_leave);
}
