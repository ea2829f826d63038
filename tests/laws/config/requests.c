/* Laws U1 and G1 for `set` requests. */
#include "config/request/model.h"
#include "config/request/text.h"
#include "crypto/encoding.h"
#include "tests/laws/config/device.h"
#include "tests/laws/config/texts.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const struct request_origin client = {0}, state_file = {.unlimited = true};

static void check_peer(const struct request_peer *block, const struct device *device, size_t index)
{
	const struct device_peer *peer = &device->peers[index];
	size_t count = 0;

	LAW_CHECK(memcmp(&block->public_key, device_key(index).bytes, KEY_LEN) == 0);
	LAW_CHECK(block->has_preshared_key && block->has_keepalive);
	LAW_CHECK(!block->remove && !block->update_only);
	LAW_CHECK(secret_equal(&block->preshared_key, device_secret(peer->preshared_key).bytes,
			       KEY_LEN));
	LAW_CHECK(block->keepalive_s == peer->keepalive_s);
	LAW_CHECK(endpoint_is_set(&block->endpoint) == (peer->endpoint != 0));
	LAW_CHECK(!peer->endpoint || strcmp(endpoint_format(&block->endpoint).text,
					    device_endpoints[peer->endpoint].usual) == 0);
	for (unsigned time = 1; time <= device->clock; time++) {
		for (size_t i = 0; i < PREFIX_COUNT; i++) {
			if (peer->claimed[i] != time)
				continue;
			LAW_CHECK(count < block->prefix_count && !block->prefixes[count].remove);
			LAW_CHECK(strcmp(ip_prefix_format(&block->prefixes[count++].prefix).text,
					 device_prefixes[i].usual) == 0);
		}
	}
	LAW_CHECK(count == block->prefix_count);
}

/* Peers and prefixes are listed oldest first. */
static void check_model(const struct model *model, const struct device *device)
{
	CLEANUP(request_fini) struct request whole;
	size_t count = 0;

	LAW_CHECK(model_to_request(&whole, model) == 0);
	LAW_CHECK(secret_equal(&model->private_key, device_secret(device->private_key).bytes,
			       KEY_LEN));
	LAW_CHECK(model->listen_port == device->port && model->fwmark == device->mark);
	for (unsigned time = 1; time <= device->clock; time++) {
		for (size_t i = 0; i < PEER_COUNT; i++) {
			if (device->peers[i].created != time)
				continue;
			LAW_CHECK(count < whole.peer_count);
			check_peer(&whole.peers[count++], device, i);
		}
	}
	LAW_CHECK(count == whole.peer_count);
}

/* Finishes @text. */
static void obey(struct model *model, struct buffer *text)
{
	struct request change;

	LAW_CHECK(request_parse(&change, text->data, text->len, &client) == 0);
	LAW_CHECK(model_apply(model, &change) == 0);
	request_fini(&change);
	buffer_fini(text);
}

LAW(U1, requests_do_what_they_do_to_a_naive_device, 2000)
{
	struct model model, copy;
	struct request whole;
	struct device device = {0};
	struct buffer text = {0};

	model_init(&model);
	model_init(&copy);

	for (uint64_t count = law_below(8); count > 0; count--) {
		device_draw_request(&device, &text);
		obey(&model, &text);
		if (law_below(4) == 0)
			check_model(&model, &device);
	}
	check_model(&model, &device);

	/* What the device shows, given to an empty one, makes the same device. */
	LAW_CHECK(model_to_request(&whole, &model) == 0);
	request_format(&text, &whole);
	obey(&copy, &text);
	check_model(&copy, &device);
	request_fini(&whole);
	model_clear(&model);
	model_clear(&copy);
}

static void make_request(struct buffer *out)
{
	device_draw_request(&(struct device){0}, out);
	if (law_below(8) == 0)
		buffer_append_text(out, "rosenpass_endpoint=[fe80::1%7]:9\n");
}

static void check_has_nothing_of_rosenpass(const struct request *request)
{
	LAW_CHECK(!request->replace_settings && !request->rosenpass_secret);
	LAW_CHECK(!request->has_rosenpass_port);
	for (size_t i = 0; i < request->peer_count; i++) {
		LAW_CHECK(!request->peers[i].settings);
		LAW_CHECK(!endpoint_is_set(&request->peers[i].rosenpass_endpoint));
	}
}

static void check_reads_back(const struct request *request, const struct request_origin *origin)
{
	struct buffer first = {0}, second = {0};
	struct request again;

	request_format(&first, request);
	LAW_CHECK(request_parse(&again, first.data, first.len, origin) == 0);
	request_format(&second, &again);
	LAW_CHECK(strcmp(buffer_text(&first), buffer_text(&second)) == 0);
	request_fini(&again);
	buffer_fini(&first);
	buffer_fini(&second);
}

static void try_request(const struct buffer *text, const struct request_origin *origin)
{
	struct request request, whole;
	struct model model;
	char *exact = text_exact(text);
	const int result = request_parse(&request, exact, text->len, origin);

	free(exact);
	check_has_nothing_of_rosenpass(&request);
	if (result) {
		LAW_CHECK(result == -EINVAL || result == -EPROTO || result == -EIO);
		LAW_CHECK(secret_is_zero(&request, sizeof(request)));
		return;
	}
	check_reads_back(&request, origin);
	model_init(&model);
	LAW_CHECK(model_apply(&model, &request) == 0 && model_to_request(&whole, &model) == 0);
	check_reads_back(&whole, origin);
	request_fini(&whole);
	request_fini(&request);
	model_clear(&model);
}

LAW(G1, a_request_is_read_whole_or_refused, 3000)
{
	struct buffer text = {0};

	text_draw(&text, make_request);
	try_request(&text, &client);
	try_request(&text, &state_file);
	buffer_fini(&text);
}
