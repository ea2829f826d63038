#include "rosenpass/handshake/hash.h"

#include "crypto/blake2b.h"
#include "crypto/keccak.h"

#include <string.h>

static void hash_padded(struct sym_key *out, const struct sym_key *key, uint8_t pad, const void *in,
			size_t len)
{
	WIPED(sym_key) padded;

	for (size_t i = 0; i < KEY_LEN; i++)
		padded.bytes[i] = key->bytes[i] ^ pad;
	blake2b_of(out->bytes, &padded, sizeof(padded), in, len);
}

void rp_keyed_hash(enum rp_hash hash, struct sym_key *out, const struct sym_key *key,
		   const void *in, size_t len)
{
	if (hash == RP_SHAKE256) {
		keccak(SHAKE256, out, sizeof(*out), key, sizeof(*key), in, len);
		return;
	}

	/* This has HMAC's pads, but it is not HMAC: they go into BLAKE2b's own key. */
	WIPED(sym_key) inner;

	hash_padded(&inner, key, 0x36, in, len);
	hash_padded(out, key, 0x5c, &inner, sizeof(inner));
}

static struct sym_key branch(enum rp_hash hash, struct sym_key parent, const char *name)
{
	rp_keyed_hash(hash, &parent, &parent, name, strlen(name));
	return parent;
}

void rp_suite_init(struct rp_suite *suite, enum rp_hash hash)
{
	/* The first does say BLAKE2s, though every release hashes with BLAKE2b. */
	static const char *const protocols[RP_HASH_COUNT] = {
		[RP_BLAKE2B] = "Rosenpass v1 mceliece460896 Kyber512 ChaChaPoly1305 BLAKE2s",
		[RP_SHAKE256] = "Rosenpass v1 mceliece460896 Kyber512 ChaChaPoly1305 SHAKE256",
	};
	const struct sym_key root = branch(hash, (struct sym_key){0}, protocols[hash]);
	const struct sym_key extract = branch(hash, root, "chaining key extract");

	*suite = (struct rp_suite){
		.hash = hash,
		.mac = branch(hash, root, "mac"),
		.cookie = branch(hash, root, "cookie"),
		.cookie_value = branch(hash, root, "cookie-value"),
		.cookie_key = branch(hash, root, "cookie-key"),
		.peer_id = branch(hash, root, "peer id"),
		.biscuit_ad = branch(hash, root, "biscuit additional data"),
		.ck_init = branch(hash, root, "chaining key init"),
		.mix = branch(hash, extract, "mix"),
		.handshake_encryption = branch(hash, extract, "handshake encryption"),
		.responder_encryption = branch(hash, extract, "responder handshake encryption"),
		.user = branch(hash, extract, "user"),
	};
}

struct sym_key rp_output_label(const struct rp_suite *suite, const char *path)
{
	const char *part = *path ? path : "rosenpass.eu,wireguard psk";
	struct sym_key label = suite->user;

	for (;;) {
		size_t len = strcspn(part, ",");

		rp_keyed_hash(suite->hash, &label, &label, part, len);
		if (!part[len])
			return label;
		part += len + 1;
	}
}
