#include "config/edit/reload.h"

#include "config/file/index.h"
#include "crypto/encoding.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* So many characters at one end of a key are enough to know it by, whatever is mistyped elsewhere.
 */
#define END_LEN 12

static bool applies(enum reload_scope scope, enum setting setting,
		    const struct baseline_section *before, const struct baseline_section *after)
{
	const uint64_t was = before ? before->fingerprints[setting] : 0;
	const uint64_t is = after->fingerprints[setting];

	return is != was || (is && scope == RELOAD_WHOLE_FILE);
}

static void plan_endpoint(struct request_peer *block, const struct model_peer *peer, bool is_named)
{
	block->forget_endpoint = !is_named;
	/* An endpoint that has not changed is left out, so that a peer that roamed stays in reach.
	 */
	if (peer && endpoint_equal(&block->endpoint, &peer->endpoint))
		block->endpoint = (struct endpoint){0};
}

static void plan_block(struct request_peer *block, const struct reload *reload)
{
	const struct baseline_section *before = baseline_find(reload->before, &block->public_key);
	struct baseline_section *after = baseline_find(reload->after, &block->public_key);
	const struct model_peer *peer = model_find(reload->running, &block->public_key);
	const bool names_endpoint = after->fingerprints[SETTING_ENDPOINT] != 0;

	block->update_only = before && reload->scope == RELOAD_EDITS;
	block->has_preshared_key = applies(reload->scope, SETTING_PRESHARED_KEY, before, after);
	block->has_keepalive = applies(reload->scope, SETTING_KEEPALIVE, before, after);
	block->replace_prefixes = applies(reload->scope, SETTING_ALLOWED_IPS, before, after);
	if (!block->replace_prefixes)
		block->prefix_count = 0;
	if (applies(reload->scope, SETTING_ENDPOINT, before, after))
		plan_endpoint(block, peer, names_endpoint);
	else
		block->endpoint = (struct endpoint){0};
	after->endpoint_deleted =
		block->forget_endpoint || (before && before->endpoint_deleted && !names_endpoint);
}

static bool add_removal(struct request *request, const struct dh_public *key)
{
	struct request_peer *block = request_add_peer(request, key);

	if (block)
		block->remove = true;
	return block != NULL;
}

int reload_plan(struct request *request, const struct reload *reload)
{
	const struct baseline_section *before = &reload->before->interface;
	const struct baseline_section *after = &reload->after->interface;
	const struct model_peer *peer;

	request->has_private_key &= applies(reload->scope, SETTING_PRIVATE_KEY, before, after);
	request->has_listen_port &= applies(reload->scope, SETTING_LISTEN_PORT, before, after);
	for (size_t i = 0; i < request->peer_count; i++)
		plan_block(&request->peers[i], reload);
	TAILQ_FOREACH (peer, &reload->running->peers, link) {
		const struct dh_public *key = &peer->public_key;

		if (!baseline_find(reload->after, key) &&
		    (reload->scope == RELOAD_WHOLE_FILE || baseline_find(reload->before, key)) &&
		    !add_removal(request, key))
			return -ENOMEM;
	}
	return 0;
}

typedef bool names_fn(const void *file, const struct dh_public *key);

static int plan_removals(struct request *request, struct baseline *baseline, names_fn *names,
			 const void *file)
{
	size_t kept = 0;

	for (size_t i = 0; i < baseline->peer_count; i++)
		if (!names(file, &baseline->peers[i].public_key) &&
		    !add_removal(request, &baseline->peers[i].public_key))
			return -ENOMEM;
	for (size_t i = 0; i < baseline->peer_count; i++)
		if (names(file, &baseline->peers[i].public_key))
			baseline->peers[kept++] = baseline->peers[i];
	baseline->peer_count = kept;
	return 0;
}

static bool index_names(const void *index, const struct dh_public *key)
{
	return config_index_find(index, key) != NULL;
}

int reload_plan_removals(struct request *request, struct baseline *baseline,
			 const struct config *config)
{
	CLEANUP(config_index_fini) struct config_index index;

	if (config_index_init(&index, config) < 0)
		return -ENOMEM;
	return plan_removals(request, baseline, index_names, &index);
}

static int compare_ends(const void *a, const void *b)
{
	return memcmp(a, b, END_LEN);
}

static bool ends_name(const void *context, const struct dh_public *key)
{
	const struct buffer *ends = context;
	const struct key_text text = key_to_base64(key->bytes);
	const char *first = buffer_text(ends),
		   *tail = text.text + strcspn(text.text, "=") - END_LEN;

	return bsearch(text.text, first, ends->len / END_LEN, END_LEN, compare_ends) ||
	       bsearch(tail, first, ends->len / END_LEN, END_LEN, compare_ends);
}

/* Appends both ends of each word of base64 that comes before a comment. */
static void add_ends(struct buffer *ends, struct span text)
{
	for (size_t at = 0, len = 0; at <= text.len; at++) {
		const int c = at < text.len ? (unsigned char)text.at[at] : '#';

		if (isalnum(c) || c == '+' || c == '/') {
			len++;
			continue;
		}
		if (len >= END_LEN) {
			buffer_append(ends, text.at + at - len, END_LEN);
			buffer_append(ends, text.at + at - END_LEN, END_LEN);
		}
		if (c == '#')
			return;
		len = 0;
	}
}

int reload_plan_removals_by_text(struct request *request, struct baseline *baseline,
				 struct span text)
{
	CLEANUP(buffer_fini) struct buffer ends = {0};
	bool is_a_configuration = false;

	for (struct line line = {0}; line_next(&line, &text);) {
		is_a_configuration |=
			line.kind == LINE_HEADER &&
			(span_spells(line.key, "[Interface]") || span_spells(line.key, "[Peer]"));
		add_ends(&ends, line.text);
	}
	if (ends.failed || !is_a_configuration)
		return ends.failed ? -ENOMEM : 0;
	if (ends.len)
		qsort(ends.data, ends.len / END_LEN, END_LEN, compare_ends);
	return plan_removals(request, baseline, ends_name, &ends);
}
