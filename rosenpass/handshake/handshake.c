#include "rosenpass/handshake/handshake.h"

#include <string.h>

/* Each sealed field has a key of its own. */
static const uint8_t zero_nonce[AEAD_NONCE_LEN];

void rp_chain_extract(const struct rp_chain *chain, struct sym_key *out,
		      const struct sym_key *label)
{
	rp_keyed_hash(chain->suite->hash, out, &chain->ck, label, sizeof(*label));
}

static void mix(struct rp_chain *chain, const void *in, size_t len)
{
	rp_chain_extract(chain, &chain->ck, &chain->suite->mix);
	rp_keyed_hash(chain->suite->hash, &chain->ck, &chain->ck, in, len);
}

static void mix_sids(struct rp_chain *chain, const uint8_t *first, const uint8_t *second)
{
	mix(chain, first, RP_SID_LEN);
	mix(chain, second, RP_SID_LEN);
}

/* Writes @len bytes and a tag. */
static void seal_and_mix(struct rp_chain *chain, uint8_t *sealed, const void *plain, size_t len)
{
	WIPED(sym_key) key;

	rp_chain_extract(chain, &key, &chain->suite->handshake_encryption);
	aead_seal(sealed, &key, zero_nonce, plain, len, NULL, 0);
	mix(chain, sealed, len + AEAD_TAG_LEN);
}

static bool open_and_mix(struct rp_chain *chain, void *plain, const uint8_t *sealed, size_t len)
{
	WIPED(sym_key) key;

	rp_chain_extract(chain, &key, &chain->suite->handshake_encryption);
	if (!aead_open(plain, &key, zero_nonce, sealed, len, NULL, 0))
		return false;
	mix(chain, sealed, len + AEAD_TAG_LEN);
	return true;
}

static void mix_kem(struct rp_chain *chain, const void *public, size_t public_len,
		    const struct sym_key *shared, const void *ct, size_t ct_len)
{
	mix(chain, public, public_len);
	mix(chain, shared, sizeof(*shared));
	mix(chain, ct, ct_len);
}

static void encaps_and_mix(struct rp_chain *chain, uint8_t *ct, const struct rp_parties *parties,
			   struct rng *rng)
{
	WIPED(sym_key) shared;

	mceliece_encaps(&shared, ct, parties->form, parties->them->bytes, rng);
	mix_kem(chain, parties->them->bytes, MCELIECE_PUBLIC_LEN, &shared, ct, parties->form);
}

static void decaps_and_mix(struct rp_chain *chain, const uint8_t *ct,
			   const struct rp_parties *parties)
{
	WIPED(sym_key) shared;

	mceliece_decaps(&shared, ct, parties->form, &parties->us->secret);
	mix_kem(chain, parties->us->public->bytes, MCELIECE_PUBLIC_LEN, &shared, ct, parties->form);
}

static void start(struct rp_chain *chain, const struct rp_key *spkr,
		  const struct rp_init_hello *hello)
{
	chain->ck = *rp_key_digest(spkr, chain->suite->hash, RP_DIGEST_CK_INIT);
	mix(chain, hello->sidi, RP_SID_LEN);
	mix(chain, &hello->epki, sizeof(hello->epki));
}

static void mix_initiator(struct rp_chain *chain, const struct rp_key *spki,
			  const struct sym_key *psk)
{
	mix(chain, spki->bytes, MCELIECE_PUBLIC_LEN);
	mix(chain, psk, sizeof(*psk));
}

void rp_init_hello_create(struct rp_chain *chain, struct rp_init_hello *hello,
			  struct kyber_seed *ephemeral, const struct rp_parties *parties,
			  struct rng *rng)
{
	const struct rp_key *spki = parties->us->public;
	const struct sym_key *pidi = rp_key_digest(spki, chain->suite->hash, RP_DIGEST_ID);
	WIPED(kyber_secret) eski;

	rng_fill(rng, ephemeral, sizeof(*ephemeral)); /* IHI3 */
	kyber_generate(&eski, ephemeral);
	hello->epki = eski.public;
	start(chain, parties->them, hello);			  /* IHI1, IHI4 */
	encaps_and_mix(chain, hello->sctr, parties, rng);	  /* IHI5 */
	seal_and_mix(chain, hello->pidi_ct, pidi, sizeof(*pidi)); /* IHI6 */
	mix_initiator(chain, spki, parties->psk);		  /* IHI7 */
	seal_and_mix(chain, hello->auth, NULL, 0);		  /* IHI8 */
}

bool rp_init_hello_identify(struct rp_chain *chain, struct sym_key *pidi,
			    const struct rp_init_hello *hello, const struct rp_parties *parties)
{
	start(chain, parties->us->public, hello);			 /* IHR1, IHR4 */
	decaps_and_mix(chain, hello->sctr, parties);			 /* IHR5 */
	return open_and_mix(chain, pidi, hello->pidi_ct, sizeof(*pidi)); /* IHR6 */
}

bool rp_init_hello_verify(struct rp_chain *chain, const struct rp_init_hello *hello,
			  const struct rp_parties *parties)
{
	mix_initiator(chain, parties->them, parties->psk); /* IHR7 */
	return open_and_mix(chain, NULL, hello->auth, 0);  /* IHR8 */
}

void rp_resp_hello_begin(struct rp_chain *chain, struct rp_resp_hello *resp,
			 const struct rp_init_hello *hello, const struct rp_parties *parties,
			 struct rng *rng)
{
	WIPED(sym_key) m;
	WIPED(sym_key) shared;

	mix_sids(chain, resp->sidr, resp->sidi); /* RHR3 */
	rng_fill(rng, &m, sizeof(m));		 /* RHR4 */
	kyber_encaps(&shared, &resp->ecti, &hello->epki, &m);
	mix_kem(chain, &hello->epki, sizeof(hello->epki), &shared, &resp->ecti, sizeof(resp->ecti));
	encaps_and_mix(chain, resp->scti, parties, rng); /* RHR5 */
}

void rp_resp_hello_finish(struct rp_chain *chain, struct rp_resp_hello *resp)
{
	mix(chain, resp->biscuit, RP_BISCUIT_LEN); /* RHR6 */
	seal_and_mix(chain, resp->auth, NULL, 0);  /* RHR7 */
}

bool rp_resp_hello_consume(struct rp_chain *chain, const struct rp_resp_hello *resp,
			   const struct kyber_seed *ephemeral, const struct rp_parties *parties)
{
	WIPED(kyber_secret) eski;
	WIPED(sym_key) shared;

	mix_sids(chain, resp->sidr, resp->sidi); /* RHI3 */
	kyber_generate(&eski, ephemeral);	 /* RHI4 */
	kyber_decaps(&shared, &resp->ecti, &eski);
	mix_kem(chain, &eski.public, sizeof(eski.public), &shared, &resp->ecti, sizeof(resp->ecti));
	decaps_and_mix(chain, resp->scti, parties);	 /* RHI5 */
	mix(chain, resp->biscuit, RP_BISCUIT_LEN);	 /* RHI6 */
	return open_and_mix(chain, NULL, resp->auth, 0); /* RHI7 */
}

void rp_init_conf_create(struct rp_chain *chain, struct rp_init_conf *conf,
			 const struct rp_resp_hello *resp)
{
	memcpy(conf->sidi, resp->sidi, RP_SID_LEN);
	memcpy(conf->sidr, resp->sidr, RP_SID_LEN);
	memcpy(conf->biscuit, resp->biscuit, RP_BISCUIT_LEN);
	mix_sids(chain, conf->sidi, conf->sidr);  /* ICI3 */
	seal_and_mix(chain, conf->auth, NULL, 0); /* ICI4 */
}

bool rp_init_conf_consume(struct rp_chain *chain, const struct rp_init_conf *conf)
{
	uint8_t resp_auth[AEAD_TAG_LEN];

	mix(chain, conf->biscuit, RP_BISCUIT_LEN);	 /* ICR1 */
	seal_and_mix(chain, resp_auth, NULL, 0);	 /* ICR2 */
	mix_sids(chain, conf->sidi, conf->sidr);	 /* ICR3 */
	return open_and_mix(chain, NULL, conf->auth, 0); /* ICR4 */
}

/* The counter comes first and the zeros last, the other way round from WireGuard. */
static void counter_nonce(uint8_t nonce[AEAD_NONCE_LEN], const struct rp_empty_data *ack)
{
	memset(nonce, 0, AEAD_NONCE_LEN);
	memcpy(nonce, ack->counter, sizeof(ack->counter));
}

void rp_empty_data_seal(struct rp_empty_data *ack, const struct sym_key *txkr)
{
	uint8_t nonce[AEAD_NONCE_LEN];

	counter_nonce(nonce, ack);
	aead_seal(ack->auth, txkr, nonce, NULL, 0, NULL, 0);
}

bool rp_empty_data_open(const struct rp_empty_data *ack, const struct sym_key *txkr)
{
	uint8_t nonce[AEAD_NONCE_LEN];

	counter_nonce(nonce, ack);
	return aead_open(NULL, txkr, nonce, ack->auth, 0, NULL, 0);
}
