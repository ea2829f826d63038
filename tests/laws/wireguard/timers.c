/* Law K2: the timers of the WireGuard paper's section 6, run beside the device. Every datagram must
 * leave at the very nanosecond that the model says. */
#include "tests/laws/wireguard/common.h"

enum {
	RETRY,
	KEEPALIVE,
	DEAD,
	PERSIST,
	TIMERS
};

/* What is sent is known by its length. */
enum {
	INITIATION = 148,
	RESPONSE = 92,
	EMPTY = 32,
	DATA = 128
};

struct model {
	uint64_t now_ns, jitter_ns, interval_ns;
	uint64_t due_ns[TIMERS];
	unsigned attempts, staged;
	bool again, last_minute, empty_staged;
	uint64_t last_sent_ns, answerable_until_ns;
	uint64_t current_born_ns, next_born_ns;
	bool initiator;

	struct {
		size_t len;
		uint64_t at_ns;
	} sent[RIG_RECORDS_MAX];
	size_t sent_count;
};

static bool younger(const struct model *m, uint64_t then_ns, unsigned seconds)
{
	return then_ns != TIME_NEVER && m->now_ns - then_ns < SECONDS(seconds);
}

static void arm_persist(struct model *m)
{
	if (m->interval_ns)
		m->due_ns[PERSIST] = m->now_ns + m->interval_ns;
}

static void emit(struct model *m, size_t len)
{
	LAW_CHECK(m->sent_count < RIG_RECORDS_MAX);
	m->sent[m->sent_count].len = len;
	m->sent[m->sent_count++].at_ns = m->now_ns;
	m->due_ns[KEEPALIVE] = TIME_NEVER;
	arm_persist(m);
}

static void received(struct model *m)
{
	m->due_ns[DEAD] = TIME_NEVER;
	arm_persist(m);
}

static void initiate(struct model *m)
{
	if (younger(m, m->last_sent_ns, 5))
		return;
	m->last_sent_ns = m->now_ns;
	emit(m, INITIATION);
	m->answerable_until_ns = m->due_ns[RETRY] = m->now_ns + SECONDS(5) + m->jitter_ns;
}

static void request(struct model *m)
{
	m->attempts = 0;
	initiate(m);
}

static void flush(struct model *m)
{
	if (!m->staged && !m->empty_staged)
		return;
	if (!younger(m, m->current_born_ns, 180)) {
		request(m);
		return;
	}
	if (!m->staged)
		emit(m, EMPTY);
	if (m->staged && m->due_ns[DEAD] == TIME_NEVER)
		m->due_ns[DEAD] = m->now_ns + SECONDS(15) + m->jitter_ns;
	for (; m->staged; m->staged--)
		emit(m, DATA);
	m->empty_staged = false;
	if (m->initiator && !younger(m, m->current_born_ns, 120))
		request(m);
}

static void keepalive(struct model *m)
{
	m->empty_staged = true;
	flush(m);
}

static void complete(struct model *m, uint64_t born_ns, bool initiator)
{
	m->current_born_ns = born_ns;
	m->initiator = initiator;
	m->next_born_ns = m->due_ns[RETRY] = TIME_NEVER;
	m->attempts = 0;
	m->last_minute = false;
}

static void fire(struct model *m, size_t timer)
{
	m->due_ns[timer] = TIME_NEVER;
	if (timer == RETRY && m->attempts <= 18) {
		m->attempts++;
		initiate(m);
	} else if (timer == RETRY) {
		m->due_ns[KEEPALIVE] = TIME_NEVER;
		m->staged = 0;
		m->empty_staged = false;
	} else if (timer == KEEPALIVE) {
		keepalive(m);
		if (m->again)
			m->due_ns[KEEPALIVE] = m->now_ns + SECONDS(10);
		m->again = false;
	} else if (timer == DEAD) {
		if (younger(m, m->next_born_ns, 180) && m->due_ns[RETRY] == TIME_NEVER)
			m->last_sent_ns =
				TIME_NEVER; /* Beyond the paper: responses do not hold this up. */
		request(m);
	} else if (m->interval_ns) {
		keepalive(m);
	}
}

static void pass(struct model *m, struct rig *rig, uint64_t duration_ns)
{
	rig_advance(rig, duration_ns);
	for (;;) {
		size_t first = 0;

		for (size_t timer = 1; timer < TIMERS; timer++)
			first = m->due_ns[timer] < m->due_ns[first] ? timer : first;
		if (m->due_ns[first] > rig->now.ns)
			break;
		m->now_ns = m->due_ns[first];
		fire(m, first);
	}
	m->now_ns = rig->now.ns;
}

static void peer_initiates(struct model *m, struct remote *remote)
{
	pass(m, remote->rig, MILLIS(20));
	LAW_CHECK(remote_initiates(remote) == WG_OK);
	if (!younger(m, m->next_born_ns, 180)) /* Beyond the paper: a repeated call is no answer. */
		received(m);
	emit(m, RESPONSE);
	m->last_sent_ns = m->next_born_ns = m->now_ns;
	if (m->due_ns[RETRY] != TIME_NEVER) /* Beyond the paper: the retries must not end here. */
		m->due_ns[RETRY] = m->now_ns + SECONDS(5) + m->jitter_ns;
}

static void peer_responds(struct model *m, struct remote *remote)
{
	const struct record *initiation = rig_last_sent(remote->rig);

	while (initiation->len != INITIATION)
		initiation--;
	LAW_CHECK(remote_responds(remote, initiation) == WG_OK);
	m->answerable_until_ns = 0;
	received(m);
	complete(m, m->now_ns, true);
	keepalive(m);
}

/* The peer uses the newest session. */
static void peer_sends(struct model *m, struct remote *remote, bool data)
{
	bool confirms = m->next_born_ns != TIME_NEVER;

	if (!younger(m, confirms ? m->next_born_ns : m->current_born_ns, 180))
		return;
	LAW_CHECK(remote_sends(remote, &remote->session, data ? 84 : 0) == WG_OK);
	if (confirms) {
		complete(m, m->next_born_ns, false);
		flush(m);
	}
	if (!m->last_minute && m->initiator && !younger(m, m->current_born_ns, 165)) {
		m->last_minute = true;
		request(m);
	}
	received(m);
	if (data && m->due_ns[KEEPALIVE] != TIME_NEVER)
		m->again = true;
	else if (data)
		m->due_ns[KEEPALIVE] = m->now_ns + SECONDS(10);
}

static void set_interval(struct model *m, struct remote *remote, uint16_t interval_s)
{
	wg_peer_set_keepalive(remote->peer, interval_s, &remote->rig->now);
	if (interval_s && !m->interval_ns)
		m->due_ns[PERSIST] = m->now_ns;
	m->interval_ns = SECONDS(interval_s);
	pass(m, remote->rig, 0);
}

/* Often to within a nanosecond of an age at which the session's behaviour changes. */
static uint64_t draw_pause(const struct model *m)
{
	static const unsigned ages_s[] = {5, 10, 15, 120, 165, 180};
	uint64_t age = SECONDS(ages_s[law_below(ARRAY_LEN(ages_s))]) - law_below(2);

	if (law_bool() && m->current_born_ns != TIME_NEVER && m->current_born_ns + age > m->now_ns)
		return m->current_born_ns + age - m->now_ns;
	return law_below(8) ? draw_around(SECONDS(5)) : age;
}

static void check_sent(const struct model *m, const struct rig *rig)
{
	LAW_CHECK(rig->sent.count == m->sent_count);
	for (size_t i = 0; i < m->sent_count; i++)
		LAW_CHECK(rig->sent.at[i].len == m->sent[i].len &&
			  rig->sent.at[i].at_ns == m->sent[i].at_ns);
}

LAW(K2, every_datagram_leaves_when_the_model_says, 100)
{
	static const uint16_t intervals_s[] = {0, 0, 0, 4, 25};
	OWNED_RIG rig = rig_new(law_rng());
	struct remote *remote = any_remote(rig);
	struct model m = {
		.now_ns = rig->now.ns,
		.jitter_ns = rig->jitter_ns,
		.due_ns = {TIME_NEVER, TIME_NEVER, TIME_NEVER, TIME_NEVER},
		.last_sent_ns = TIME_NEVER,
		.current_born_ns = TIME_NEVER,
		.next_born_ns = TIME_NEVER,
	};

	for (size_t step = 0; step < 30; step++) {
		size_t event = law_below(12);

		if (law_bool())
			pass(&m, rig, draw_pause(&m));
		if (m.now_ns < m.answerable_until_ns && law_bool()) {
			peer_responds(&m, remote);
		} else if (event < 4) {
			LAW_CHECK(remote_is_sent(remote, 84) == WG_OK);
			m.staged++;
			flush(&m);
		} else if (event < 10) {
			peer_sends(&m, remote, event < 8);
		} else if (event == 10) {
			peer_initiates(&m, remote);
		} else {
			set_interval(&m, remote, intervals_s[law_below(ARRAY_LEN(intervals_s))]);
		}
		check_sent(&m, rig);
	}

	/* Left alone, the tunnel falls silent for good. */
	set_interval(&m, remote, 0);
	pass(&m, rig, SECONDS(300));
	check_sent(&m, rig);
	LAW_CHECK(wg_device_deadline_ns(rig->device) == TIME_NEVER);
}
