/* Laws U1 and G1 for configuration files. */
#include "base/file.h"
#include "config/edit/edit.h"
#include "config/edit/save.h"
#include "config/file/canonical.h"
#include "config/request/model.h"
#include "config/request/text.h"
#include "crypto/encoding.h"
#include "tests/laws/config/texts.h"
#include "tests/laws/config/wg_file.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PATH "wg0.conf"
#define ANY_KEY "BBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBA="

typeof(fsync) __wrap_fsync;

/* Hundreds of files are saved here, and none needs to reach a disk. */
int __wrap_fsync(int fd)
{
	(void)fd;
	return 0;
}

LAW(U1, a_file_means_the_same_however_it_is_spelt, 3000)
{
	struct wg_file file = {0};
	struct buffer text = {0};
	struct config config;
	struct error error;

	wg_file_draw(&file, &text);
	LAW_CHECK(config_parse(&config, PATH, text.data, text.len, CONFIG_TUNNEL, &error) == 0);
	wg_file_check(&file, &config);
	config_fini(&config);
	buffer_fini(&text);
}

/* Makes @running the device that @config starts, after a few requests. @device follows them. */
static void run_device(struct model *running, struct device *device, const struct config *config)
{
	struct request change;

	model_init(running);
	LAW_CHECK(config_to_request(&change, config) == 0 && model_apply(running, &change) == 0);
	request_fini(&change);
	for (uint64_t count = law_below(3); count > 0; count--) {
		struct buffer text = {0};

		device_draw_request(device, &text);
		LAW_CHECK(request_parse(&change, text.data, text.len,
					&(struct request_origin){0}) == 0);
		LAW_CHECK(model_apply(running, &change) == 0);
		request_fini(&change);
		buffer_fini(&text);
	}
}

static void save(const struct config *config, const struct model *running)
{
	const struct save_link link = {config->addresses, config->mtu, 0};
	struct config_edit edit;
	struct baseline baseline;
	struct error error;

	LAW_CHECK(baseline_init(&baseline, config) == 0);
	LAW_CHECK(config_edit_open(&edit, config->path, CONFIG_TUNNEL, &error) == 0);
	LAW_CHECK(config_save(&edit, &baseline, running, &link, &error) == 0);
	config_edit_fini(&edit);
	baseline_fini(&baseline);
}

/* What saving leaves alone on purpose. */
static void keep_unsaved(struct wg_file *file, const struct device *loaded)
{
	if (!loaded->private_key &&
	    (file->hooks[CONFIG_PRE_UP][0] || file->hooks[CONFIG_POST_UP][0]))
		file->device.private_key = 0;
	for (size_t i = 0; i < PEER_COUNT; i++)
		if (!file->device.peers[i].endpoint)
			file->device.peers[i].endpoint = loaded->peers[i].endpoint;
}

LAW(U1, a_saved_file_gives_the_same_device_and_keeps_its_comments, 1000)
{
	char path[] = "/tmp/wgd-law-XXXXXX";
	struct buffer before = {0}, after = {0};
	struct wg_file file = {0};
	struct model running;
	struct config config;
	struct error error;

	wg_file_draw(&file, &before);
	LAW_CHECK(close(mkstemp(path)) == 0);
	LAW_CHECK(file_replace(path, before.data, before.len, 0600, &error) == 0);
	LAW_CHECK(config_load(&config, path, CONFIG_TUNNEL, NULL, &error) == 0);

	const struct device loaded = file.device;

	run_device(&running, &file.device, &config);
	save(&config, &running);
	config_fini(&config);
	LAW_CHECK(config_load(&config, path, CONFIG_TUNNEL, NULL, &error) == 0);
	LAW_CHECK(file_read(&after, NULL, path, CONFIG_FILE_MAX, &error) == 0);
	unlink(path);

	keep_unsaved(&file, &loaded);
	wg_file_check(&file, &config);
	LAW_CHECK(text_count(&after, COMMENT_MARK) == text_count(&before, COMMENT_MARK));
	if (text_count(&before, "\r\n"))
		LAW_CHECK(text_count(&after, "\r\n") == text_count(&after, "\n"));
	config_fini(&config);
	model_clear(&running);
	buffer_fini(&before);
	buffer_fini(&after);
}

static void make_file(struct buffer *out)
{
	if (law_below(4) != 0)
		wg_file_draw(&(struct wg_file){0}, out);
	if (!out->len || law_bool())
		buffer_printf(
			out,
			"\n[Interface]\n# PublicEndpoint = vpn.example:1\nRosenpassSecretKey = sk\n"
			"RosenpassPublicKey = pk\nRosenpassListenPort = 9999\n\n# Name = "
			"caf\xc3\xa9\n"
			"[Peer]\nPublicKey = %s\nRosenpassPublicKey = %%d/its\n"
			"AllowedIPs = +10.0.0.0/8, -10.0.0.7\nRosenpassEndpoint = "
			"[fe80::1%%eth0]:9\n"
			"Endpoint = Host.example:5\nRosenpassProtocol = v03-156\n"
			"RosenpassRequired = false\nRosenpassKeyOut = out\nRosenpassKeyLabel = a, "
			"b\n",
			key_to_base64(device_key(1).bytes).text);
}

static void check_tells_no_secret(const char *text)
{
	for (size_t i = 1; i < SECRET_COUNT; i++) {
		struct key_text secret = key_to_base64(device_secret(i).bytes);

		secret.text[KEY_BASE64_LEN - 4] = '\0';
		LAW_CHECK(!strstr(text, secret.text));
	}
}

static bool same_canonical_form(const struct config *a, const struct config *b)
{
	struct buffer x = {0}, y = {0};

	config_format_canonical(&x, a);
	config_format_canonical(&y, b);

	const bool same = strcmp(x.data, y.data) == 0;

	buffer_fini(&x);
	buffer_fini(&y);
	return same;
}

/* With its secrets filled in, the canonical form is a file that means the same. */
static void check_canonical_form(const struct config *config)
{
	struct buffer shown = {0}, half = {0}, filled = {0};
	struct config again;
	struct error error;

	config_format_canonical(&shown, config);
	text_replace(&half, shown.data, "\nPrivateKey = (hidden)", "\nPrivateKey = " ANY_KEY);
	text_replace(&filled, half.data, "\nPresharedKey = (hidden)", "\nPresharedKey = " ANY_KEY);
	LAW_CHECK(config_parse(&again, PATH, filled.data, filled.len, config->mode, &error) == 0);
	LAW_CHECK(same_canonical_form(config, &again));
	config_fini(&again);
	buffer_fini(&shown);
	buffer_fini(&half);
	buffer_fini(&filled);
}

static void check_edits(const struct buffer *text, const struct config *config)
{
	struct config_edit edit;
	struct buffer edited = {0};
	struct config result;
	struct error error;

	LAW_CHECK(config_edit_init(&edit, PATH, text->data, text->len, config->mode, &error) == 0);
	LAW_CHECK(config_edit_render(&edit, &edited, &result, &error) == 0);
	LAW_CHECK(strcmp(edited.data, text->data) == 0);
	config_fini(&result);
	buffer_fini(&edited);

	config_edit_set_number(&edit, CONFIG_INTERFACE, "FwMark", 77);
	if (config->peer_count)
		config_edit_remove(&edit, 0);
	if (config->peer_count > 1)
		config_edit_set(&edit, 1, "# Name", "new name");
	LAW_CHECK(config_edit_render(&edit, &edited, &result, &error) == 0);
	LAW_CHECK(result.fwmark == 77);
	LAW_CHECK(result.peer_count == MAX(config->peer_count, 1) - 1);
	for (size_t i = 0; i < result.peer_count; i++) {
		const struct config_peer *now = &result.peers[i], *was = &config->peers[i + 1];
		const char *name = i == 0 ? "new name" : was->name;

		LAW_CHECK(memcmp(&now->public_key, &was->public_key, KEY_LEN) == 0);
		LAW_CHECK(name ? now->name && strcmp(now->name, name) == 0 : !now->name);
	}
	config_fini(&result);
	buffer_fini(&edited);
	config_edit_fini(&edit);
}

static void check_request(const struct config *config)
{
	struct request request, again;
	struct buffer text = {0};

	LAW_CHECK(config_to_request(&request, config) == 0);
	request_format(&text, &request);
	LAW_CHECK(request_parse(&again, text.data, text.len, &(struct request_origin){0}) == 0);
	LAW_CHECK(again.peer_count == config->peer_count);
	request_fini(&request);
	request_fini(&again);
	buffer_fini(&text);
}

static void try_file(const struct buffer *text, enum config_mode mode)
{
	struct config config;
	struct error error;
	char *exact = text_exact(text);
	const int result = config_parse(&config, PATH, exact, text->len, mode, &error);

	free(exact);
	if (result) {
		check_refusal(result, &error, PATH, text);
		check_tells_no_secret(error.text);
		LAW_CHECK(secret_is_zero(&config, sizeof(config)));
		return;
	}
	check_canonical_form(&config);
	check_edits(text, &config);
	check_request(&config);
	config_fini(&config);
}

LAW(G1, a_file_is_read_and_can_be_edited_or_is_refused, 4000)
{
	struct buffer text = {0};

	text_draw(&text, make_file);
	try_file(&text, CONFIG_TUNNEL);
	try_file(&text, CONFIG_KEYS_ONLY);
	buffer_fini(&text);
}
