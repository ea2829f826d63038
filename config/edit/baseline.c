#include "config/edit/baseline.h"

#include "base/bytes.h"
#include "config/array.h"
#include "config/value/values.h"
#include "crypto/blake2b.h"
#include "crypto/encoding.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Never 0, which stands for a setting that is not there. */
static uint64_t fingerprint(const void *value, size_t len)
{
	static const char purpose[] = "wgd baseline";
	uint8_t hash[BLAKE2B_HASH_LEN];

	if (secret_is_zero(value, len))
		return 0;
	blake2b_of(hash, purpose, strlen(purpose), value, len);
	return load_le64(hash) | 1;
}

uint64_t fingerprint_of_private_key(const struct dh_secret *key)
{
	WIPED(dh_secret) clamped = *key;

	dh_clamp(&clamped);
	return secret_is_zero(key, KEY_LEN) ? 0 : fingerprint(&clamped, KEY_LEN);
}

uint64_t fingerprint_of_preshared_key(const struct sym_key *key)
{
	return fingerprint(key, KEY_LEN);
}

static void put_key(struct buffer *out, const uint8_t key[KEY_LEN])
{
	WIPED(key_text) text = key_to_base64(key);

	buffer_append_text(out, secret_is_zero(key, KEY_LEN) ? "" : text.text);
}

uint64_t setting_spell(struct buffer *out, enum setting setting, const struct config *config,
		       const struct config_peer *peer)
{
	buffer_truncate(out, 0);
	/* With a precision of 0, printf() writes nothing for the number 0. */
	switch (setting) {
	case SETTING_PRIVATE_KEY:
		put_key(out, config->private_key.bytes);
		return fingerprint_of_private_key(&config->private_key);
	case SETTING_LISTEN_PORT:
		buffer_printf(out, "%.0u", config->listen_port);
		break;
	case SETTING_FWMARK:
		buffer_printf(out, "%#.0" PRIx32, config->fwmark);
		break;
	case SETTING_ADDRESS:
		value_put_prefixes(out, &config->addresses);
		break;
	case SETTING_MTU:
		buffer_printf(out, "%.0" PRIu32, config->mtu);
		break;
	case SETTING_PRESHARED_KEY:
		put_key(out, peer->preshared_key.bytes);
		return fingerprint_of_preshared_key(&peer->preshared_key);
	case SETTING_ALLOWED_IPS:
		value_put_sorted(out, &peer->allowed_ips);
		break;
	case SETTING_ENDPOINT:
		value_put_endpoint(out, &peer->endpoint);
		break;
	default:
		buffer_printf(out, "%.0u", peer->keepalive_s);
	}
	return fingerprint(buffer_text(out), out->len);
}

struct baseline_section *baseline_add(struct baseline *baseline,
				      const struct baseline_section *section)
{
	struct baseline_section *peers = array_grow(baseline->peers, &baseline->peer_capacity,
						    baseline->peer_count, 1, sizeof(*peers));

	if (!peers)
		return NULL;
	baseline->peers = peers;
	peers[baseline->peer_count] = *section;
	return &peers[baseline->peer_count++];
}

void baseline_sort(struct baseline *baseline)
{
	if (baseline->peer_count)
		qsort(baseline->peers, baseline->peer_count, sizeof(*baseline->peers),
		      dh_public_compare);
}

struct baseline_section *baseline_find(const struct baseline *baseline, const struct dh_public *key)
{
	if (baseline->peer_count == 0)
		return NULL;
	return bsearch(key, baseline->peers, baseline->peer_count, sizeof(*baseline->peers),
		       dh_public_compare);
}

int baseline_init(struct baseline *baseline, const struct config *config)
{
	CLEANUP(buffer_fini) struct buffer text = {0};

	*baseline = (struct baseline){0};
	for (enum setting s = 0; s < FIRST_PEER_SETTING; s++)
		baseline->interface.fingerprints[s] = setting_spell(&text, s, config, NULL);
	for (size_t i = 0; i < config->peer_count; i++) {
		const struct config_peer *peer = &config->peers[i];
		struct baseline_section section = {.public_key = peer->public_key};

		for (enum setting s = FIRST_PEER_SETTING; s < SETTING_COUNT; s++)
			section.fingerprints[s] = setting_spell(&text, s, config, peer);
		if (!baseline_add(baseline, &section))
			return -ENOMEM;
	}
	baseline_sort(baseline);
	return text.failed ? -ENOMEM : 0;
}

void baseline_fini(struct baseline *baseline)
{
	free(baseline->peers);
	*baseline = (struct baseline){0};
}
