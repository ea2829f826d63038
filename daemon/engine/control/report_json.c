/* In a format of json_pack(), "o?" and "s?" turn NULL into null. */
#include "daemon/engine/control/report.h"

#include "crypto/encoding.h"
#include "daemon/engine/core/traffic.h"

#include <ctype.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

static int append(const char *bytes, size_t len, void *out)
{
	buffer_append(out, bytes, len);
	return 0;
}

/* Takes over @value. */
static void add_line(struct buffer *out, const char *name, json_t *value)
{
	buffer_printf(out, "%s=", name);
	if (!value || json_dump_callback(value, append, out, JSON_COMPACT) < 0)
		out->failed = true;
	buffer_append_text(out, "\n");
	json_decref(value);
}

static json_t *count_or_null(uint64_t count)
{
	return count ? json_integer((json_int_t)count) : NULL;
}

static json_t *age_or_null(uint64_t then_ns, const struct instant *now)
{
	return then_ns == TIME_NEVER ? NULL
				     : json_integer((json_int_t)(age_ns(then_ns, now) / NS_PER_S));
}

static json_t *wait_or_null(uint64_t due_ns, const struct instant *now)
{
	return due_ns == TIME_NEVER
		       ? NULL
		       : json_integer((json_int_t)((MAX(due_ns, now->ns) - now->ns) / NS_PER_S));
}

/* JSON is UTF-8, and a file's name need not be. Such a text is shown by its ASCII characters. */
static json_t *text_or_null(const char *text)
{
	json_t *string = json_string(text);
	char *ascii = text && !string ? strdup(text) : NULL;

	if (!ascii)
		return string;
	for (char *c = ascii; *c; c++)
		*c = isascii(*c) ? *c : '?';
	string = json_string(ascii);
	free(ascii);
	return string;
}

static json_t *key_or_null(const uint8_t *key)
{
	return key ? json_string(key_to_base64(key).text) : NULL;
}

static json_t *endpoint_or_null(const struct endpoint *endpoint)
{
	return endpoint_is_set(endpoint) ? json_string(endpoint_format(endpoint).text) : NULL;
}

static json_t *rosenpass_json(const struct peer_status *peer, const struct instant *now)
{
	const struct rp_peer_report *rp = peer->rosenpass;

	if (!rp)
		return json_pack("{sb sI}", "enabled", false, "exchanges", (json_int_t)0);

	/* clang-format off */
	return json_pack("{sb sI ss sb so? so? so? so? ss?}",
		"enabled", true,
		"exchanges", (json_int_t)peer->exchanges,
		"profile", rp_profile_name(peer->profile),
		"required", peer->required,
		"endpoint", endpoint_or_null(&peer->rosenpass_endpoint),
		"peer_id", key_or_null(secret_is_zero(rp->id, KEY_LEN) ? NULL : rp->id),
		"key_age", age_or_null(peer->key_born_ns, now),
		"next_exchange_in", wait_or_null(peer->next_exchange_ns, now),
		"profile_seen", rp->profile_differs_ns == TIME_NEVER
			? NULL : rp_profile_name(rp->profile_seen));
	/* clang-format on */
}

static json_t *prefixes_json(const struct peer_status *peer)
{
	json_t *list = json_array();

	for (const struct ip_prefix *p = NULL; (p = wg_peer_next_prefix(peer->prefixes, p));) {
		if (json_array_append_new(list, json_string(ip_prefix_format(p).text)) < 0) {
			json_decref(list);
			return NULL;
		}
	}
	return list;
}

static json_t *layers_json(const struct peer_status *peer)
{
	const char *names[LAYER_COUNT];

	for (enum layer layer = 0; layer < LAYER_COUNT; layer++)
		names[layer] = peer->layers[layer] ? layer_name(layer) : NULL;
	return json_pack("[s* s* s* s*]", names[0], names[1], names[2], names[3]);
}

static const char *hybrid_name(enum wg_hybrid hybrid)
{
	return hybrid == WG_HYBRID_AUTO ? "auto" : hybrid == WG_HYBRID_ONLY ? "true" : "false";
}

/* Takes over @prefixes, and leaves them out if that is NULL. */
static json_t *peer_json(const struct peer_status *peer, json_t *prefixes,
			 const struct instant *now)
{
	const struct wg_peer_report *wg = &peer->wireguard;
	const bool has_reason = peer->reason != REASON_NONE;
	const struct reason_text words = reason_explain(peer);
	const struct addr_text foreign = ip_addr_format(&wg->foreign_source);

	/* clang-format off */
	return json_pack("{so ss? so? ss so? so* so? sb ss ss so sb ss? so? so? so? sI sI sI sb so? so? so? ss? so? so}",
		"public_key", key_or_null(peer->public_key->bytes),
		"name", peer->name,
		"endpoint", endpoint_or_null(&wg->path.remote),
		"transport", path_is_stream(&wg->path) ? "tcp" : "udp",
		"path_mtu", count_or_null(wg->path_mtu),
		"allowed_ips", prefixes,
		"persistent_keepalive", count_or_null(wg->keepalive_s),
		"has_preshared_key", !secret_is_zero(peer->preshared_key, KEY_LEN),
		"hybrid", hybrid_name(wg->hybrid),
		"protection", protection_name(peer->protection),
		"layers", layers_json(peer),
		"loses_large_handshakes", wg->loses_large,
		"reason", has_reason ? reason_name(peer->reason) : NULL,
		"reason_text", text_or_null(has_reason ? words.text : NULL),
		"fault", text_or_null(peer->fault),
		"latest_handshake", count_or_null((uint64_t)wg->last_handshake.tv_sec),
		"rx_bytes", (json_int_t)wg->rx_bytes,
		"tx_bytes", (json_int_t)wg->tx_bytes,
		"staged", (json_int_t)wg->staged,
		"paced", wg->is_paced,
		"heard_age", age_or_null(wg->heard_ns, now),
		"unanswered_age", age_or_null(peer->unanswered_ns, now),
		"old_timestamp_age", age_or_null(wg->old_timestamp_ns, now),
		"foreign_source", wg->foreign_source_ns == TIME_NEVER ? NULL : foreign.text,
		"foreign_source_age", age_or_null(wg->foreign_source_ns, now),
		"rosenpass", rosenpass_json(peer, now));
	/* clang-format on */
}

void report_peer_json(struct buffer *out, const struct peer_status *peer, const struct instant *now)
{
	json_t *prefixes = prefixes_json(peer);

	add_line(out, "peer", prefixes ? peer_json(peer, prefixes, now) : NULL);
}

void report_event_json(struct buffer *out, const struct engine *engine, const char *event,
		       const struct peer_status *peer)
{
	const struct instant now = instant_now();

	add_line(out, "event",
		 json_pack("{sI ss ss so}", "time", (json_int_t)now.wall.tv_sec, "interface",
			   engine->setup.name, "event", event, "peer",
			   peer_json(peer, NULL, &now)));
}

static json_t *drops_json(const struct engine *engine)
{
	const struct traffic_failures failures = traffic_count_failures(&engine->traffic);
	struct node_drop drop;
	/* clang-format off */
	json_t *drops = json_pack("{s{} s{} s{sI sI sI}}", "wireguard", "rosenpass", "engine",
		"bad_frame", (json_int_t)failures.bad_frames,
		"tun_write_failed", (json_int_t)failures.writes,
		"send_failed", (json_int_t)failures.sends);
	/* clang-format on */

	for (size_t i = 0; node_drop(engine->node, i, &drop); i++) {
		if (json_object_set_new(json_object_get(drops, drop.protocol), drop.reason,
					json_integer((json_int_t)drop.count)) < 0) {
			json_decref(drops);
			return NULL;
		}
	}
	return drops;
}

static json_t *offloads_json(const struct traffic *traffic)
{
	unsigned in_use = traffic->io->tun.offloads | traffic->ports[PORT_MAIN].offloads;

	return json_pack("{sb sb sb sb}", "tso", in_use & OFFLOAD_TSO, "uso", in_use & OFFLOAD_USO,
			 "gso", in_use & OFFLOAD_GSO, "gro", in_use & OFFLOAD_GRO);
}

static json_t *sandbox_json(const struct sandbox *s)
{
	return json_pack("{sb sb sb sb sb sb sb}", "user", s->user, "capabilities", s->capabilities,
			 "no_new_privs", s->no_new_privs, "filesystem", s->filesystem, "seccomp",
			 s->seccomp, "memory_lock", s->memory_lock, "no_core_dumps",
			 s->no_core_dumps);
}

static json_t *hook_json(const struct monitor_news *news)
{
	const struct instant now = instant_now();

	if (!news->hook_number)
		return NULL;
	return json_pack("{ss sI so}", "key", news->hook_key, "number",
			 (json_int_t)news->hook_number, "age",
			 age_or_null(news->hook_began_ns, &now));
}

void report_interface_json(struct buffer *out, const struct engine *engine)
{
	const struct engine_setup *setup = &engine->setup;
	const struct traffic *traffic = &engine->traffic;
	const struct dh_public *key = node_public_key(engine->node);
	const uint8_t *id = engine->news.config_id.bytes;

	/* clang-format off */
	add_line(out, "interface", json_pack("{ss so? so? so? so? so? sb sb sb ss so? so? sb so? sI sb so? sI ss so so so}",
		"name", setup->name,
		"public_key", key_or_null(key ? key->bytes : NULL),
		"listen_port", count_or_null(traffic->ports[PORT_MAIN].number),
		"tcp_port", count_or_null(engine->news.tcp_port),
		"fwmark", count_or_null(traffic->mark),
		"mtu", count_or_null(traffic->link.mtu),
		"clock_is_behind", engine->news.clock_is_behind != 0,
		"lacks_firewall", engine->news.lacks_firewall != 0,
		"up", traffic->link.up || setup->keys_only,
		"version", WGD_VERSION,
		"config", text_or_null(setup->config_path[0] ? setup->config_path : NULL),
		"config_id", key_or_null(secret_is_zero(id, KEY_LEN) ? NULL : id),
		"hooks_changed", engine->news.hooks_changed != 0,
		"hook", hook_json(&engine->news),
		"log_dropped", (json_int_t)log_dropped() + (json_int_t)engine->news.log_dropped,
		"keys_only", setup->keys_only,
		"rosenpass_port", count_or_null(traffic->ports[PORT_ROSENPASS].number),
		"threads", (json_int_t)traffic->lane_count,
		"cipher", aead_path_name(aead_current_path()),
		"offloads", offloads_json(traffic),
		"sandbox", sandbox_json(&engine->sandbox),
		"drops", drops_json(engine)));
	/* clang-format on */
}
