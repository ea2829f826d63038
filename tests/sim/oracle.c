#include "tests/sim/oracle.h"

#include "crypto/kdf.h"
#include "crypto/kem/mlkem.h"
#include "crypto/vector/batch.h"
#include "tests/sim/sim.h"
#include "tests/support/test.h"

#include <string.h>

#define KEY_LIFETIME_NS (180 * NS_PER_S)
#define ANY_PEER SIZE_MAX /* A keepalive has no address. */

static struct sim_host *running;
static struct layers {
	bool has[LAYER_COUNT];
} last_sealed;

void oracle_enter(struct sim_host *host)
{
	running = host;
	last_sealed = (struct layers){0};
}

bool oracle_last_sealed(enum layer layer)
{
	return last_sealed.has[layer];
}

static bool same(const struct sym_key *a, const struct sym_key *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}

void oracle_note_key(struct sim_host *host, size_t peer, const struct sym_key *key)
{
	struct witness *w = &host->witness;

	if (key) {
		w->keys[w->key_count++ % WITNESS_RING_LEN] =
			(struct seen_key){*key, peer, host->sim->now_ns + KEY_LIFETIME_NS,
					  host->peers[peer].psk != 0};
		return;
	}
	for (size_t i = 0; i < WITNESS_RING_LEN; i++)
		if (w->keys[i].peer == peer)
			w->keys[i].expires_ns = 0;
}

typeof(kdf3) __real_kdf3, __wrap_kdf3;
typeof(kdf2) __real_kdf2, __wrap_kdf2;
typeof(aead_seal_batch) __real_aead_seal_batch, __wrap_aead_seal_batch;
typeof(aead_open_batch) __real_aead_open_batch, __wrap_aead_open_batch;

typeof(kdf1) __real_kdf1, __wrap_kdf1;
typeof(mlkem_encaps) __real_mlkem_encaps, __wrap_mlkem_encaps;
typeof(mlkem_decaps) __real_mlkem_decaps, __wrap_mlkem_decaps;

static void note_kem_secret(struct sym_key *shared)
{
	shared->bytes[0] ^= running->witness.spoils_kem;
	running->witness.kem_secret = *shared;
}

bool __wrap_mlkem_encaps(struct sym_key *shared, struct mlkem_ciphertext *ct,
			 const struct mlkem_public *public, const struct sym_key *m)
{
	assert_true(__real_mlkem_encaps(shared, ct, public, m));
	note_kem_secret(shared);
	return true;
}

void __wrap_mlkem_decaps(struct sym_key *shared, const struct mlkem_ciphertext *ct,
			 const struct mlkem_secret *secret)
{
	__real_mlkem_decaps(shared, ct, secret);
	note_kem_secret(shared);
}

void __wrap_kdf1(struct sym_key *first, const struct sym_key *key, const void *in, size_t len)
{
	struct witness *w = &running->witness;
	const bool follows = same(in, &w->kem_secret) || same(key, &w->kem_chain);

	assert_int_equal(len, KEY_LEN);
	__real_kdf1(first, key, in, len);
	if (follows)
		w->kem_chain = *first;
}

/* Only the psk step has three outputs. */
void __wrap_kdf3(struct sym_key *first, struct sym_key *second, struct sym_key *third,
		 const struct sym_key *key, const void *in, size_t len)
{
	assert_int_equal(len, KEY_LEN);
	memcpy(&running->witness.psk, in, KEY_LEN);
	running->witness.is_hybrid = same(key, &running->witness.kem_chain);
	__real_kdf3(first, second, third, key, in, len);
	running->witness.chaining_key = *first;
}

/* Only the session keys are derived from no input. */
void __wrap_kdf2(struct sym_key *first, struct sym_key *second, const struct sym_key *key,
		 const void *in, size_t len)
{
	struct witness *w = &running->witness;

	assert_true(len || same(key, &w->chaining_key));
	__real_kdf2(first, second, key, in, len);
	if (len == 0)
		w->sessions[w->session_count++ % WITNESS_RING_LEN] =
			(struct seen_session){{*first, *second}, w->psk, w->is_hybrid};
}

static const struct seen_session *session_of(const struct sym_key *session_key)
{
	const struct witness *w = &running->witness;

	for (size_t back = 1; back <= MIN(w->session_count, WITNESS_RING_LEN); back++) {
		const struct seen_session *s =
			&w->sessions[(w->session_count - back) % WITNESS_RING_LEN];

		if (same(&s->keys[0], session_key) || same(&s->keys[1], session_key))
			return s;
	}
	fail_msg("a packet has a key that came from no handshake");
	return NULL;
}

static const struct seen_key *find_exchanged(const struct sym_key *psk)
{
	const struct witness *w = &running->witness;

	for (size_t back = 1; back <= MIN(w->key_count, WITNESS_RING_LEN); back++) {
		const struct seen_key *key = &w->keys[(w->key_count - back) % WITNESS_RING_LEN];

		if (same(&key->key, psk))
			return key;
	}
	return NULL;
}

static bool may_be_classical(size_t peer, const struct sym_key *psk)
{
	const struct sim_section *section = &running->peers[peer];
	struct sym_key configured;

	memset(&configured, section->psk, sizeof(configured));
	return section->present && (!section->rosenpass || section->optional) &&
	       same(psk, &configured);
}

static bool is_packet(const struct aead_job *job)
{
	return job->len && !frame_begins(job->data, job->len);
}

/* @address_at is where a packet names its peer. */
static struct layers judge(const struct aead_job *job, size_t address_at)
{
	const struct sim *sim = running->sim;
	const struct seen_session *session = session_of(job->key);
	const struct sym_key *psk = &session->psk;
	const struct seen_key *exchanged = find_exchanged(psk);
	size_t peer = is_packet(job) ? job->data[address_at] : ANY_PEER;

	const struct layers layers = {{
		[LAYER_X25519] = true,
		[LAYER_ML_KEM] = session->is_hybrid,
		[LAYER_ROSENPASS] = exchanged != NULL,
		[LAYER_PRESHARED_KEY] =
			exchanged ? exchanged->had_psk : !secret_is_zero(psk, KEY_LEN),
	}};

	assert_true(session->is_hybrid ||
		    (sim->had_hybrid_false &&
		     (peer == ANY_PEER || running->peers[peer].hybrid != HYBRID_TRUE)));
	if (exchanged) {
		assert_true(sim->now_ns < exchanged->expires_ns);
		assert_true(peer == ANY_PEER || peer == exchanged->peer);
		return layers;
	}
	for (size_t i = 0; i < sim->host_count; i++)
		if ((peer == ANY_PEER || peer == i) && may_be_classical(i, psk))
			return layers;
	fail_msg("host %td moved a packet without an exchanged key at %ju ns", running - sim->hosts,
		 (uintmax_t)sim->now_ns);
	return layers;
}

void __wrap_aead_seal_batch(struct aead_job *jobs, size_t count)
{
	for (const struct aead_job *job = jobs; job < jobs + count; job++) {
		const struct layers layers = judge(job, SIM_DESTINATION_AT);

		if (is_packet(job))
			last_sealed = layers;
	}
	__real_aead_seal_batch(jobs, count);
}

void __wrap_aead_open_batch(struct aead_job *jobs, size_t count)
{
	__real_aead_open_batch(jobs, count);
	for (const struct aead_job *job = jobs; job < jobs + count; job++)
		if (job->authentic)
			judge(job, SIM_SOURCE_AT);
}
