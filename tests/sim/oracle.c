#include "tests/sim/oracle.h"

#include "crypto/kdf.h"
#include "crypto/vector/batch.h"
#include "tests/sim/sim.h"
#include "tests/support/test.h"

#include <string.h>

#define KEY_LIFETIME_NS (180 * NS_PER_S)
#define ANY_PEER SIZE_MAX /* A keepalive has no address. */

static struct sim_host *running;
static enum protection last_sealed;

void oracle_enter(struct sim_host *host)
{
	running = host;
	last_sealed = PROTECTION_NONE;
}

enum protection oracle_last_sealed(void)
{
	return last_sealed;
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
			(struct seen_key){*key, peer, host->sim->now_ns + KEY_LIFETIME_NS};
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

/* Only the psk step has three outputs. */
void __wrap_kdf3(struct sym_key *first, struct sym_key *second, struct sym_key *third,
		 const struct sym_key *key, const void *in, size_t len)
{
	assert_int_equal(len, KEY_LEN);
	memcpy(&running->witness.psk, in, KEY_LEN);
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
			(struct seen_session){{*first, *second}, w->psk};
}

static const struct sym_key *psk_behind(const struct sym_key *session_key)
{
	const struct witness *w = &running->witness;

	for (size_t back = 1; back <= MIN(w->session_count, WITNESS_RING_LEN); back++) {
		const struct seen_session *s =
			&w->sessions[(w->session_count - back) % WITNESS_RING_LEN];

		if (same(&s->keys[0], session_key) || same(&s->keys[1], session_key))
			return &s->psk;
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

/* @address_at is where a packet names its peer. */
static enum protection judge(const struct aead_job *job, size_t address_at)
{
	const struct sim *sim = running->sim;
	const struct sym_key *psk = psk_behind(job->key);
	const struct seen_key *exchanged = find_exchanged(psk);
	size_t peer = job->len ? job->data[address_at] : ANY_PEER;

	if (exchanged) {
		assert_true(sim->now_ns < exchanged->expires_ns);
		assert_true(peer == ANY_PEER || peer == exchanged->peer);
		return PROTECTION_POST_QUANTUM;
	}
	for (size_t i = 0; i < sim->host_count; i++)
		if ((peer == ANY_PEER || peer == i) && may_be_classical(i, psk))
			return PROTECTION_CLASSICAL;
	fail_msg("host %td moved a packet without an exchanged key at %ju ns", running - sim->hosts,
		 (uintmax_t)sim->now_ns);
	return PROTECTION_NONE;
}

void __wrap_aead_seal_batch(struct aead_job *jobs, size_t count)
{
	for (const struct aead_job *job = jobs; job < jobs + count; job++) {
		enum protection protection = judge(job, SIM_DESTINATION_AT);

		if (job->len)
			last_sealed = protection;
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
