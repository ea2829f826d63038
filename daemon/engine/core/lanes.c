#include "daemon/engine/core/lanes.h"

#include "base/time/now.h"
#include "crypto/secret.h"
#include "daemon/sandbox/sandbox.h"

#define STACK_LEN (512 * 1024)
#define STACK_IN_USE_LEN (96 * 1024)

/* A helper is judged each time that it has been awake for so long. If it was at work for less than
 * this share of it, then it was waiting for a core or for the other lanes, and is no help. */
#define TRIAL_NS (10 * NS_PER_MS)
#define USEFUL_PERCENT 70
#define REST_NS NS_PER_S

static uint64_t own_cpu_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

static void judge(struct helper *helper)
{
	const uint64_t now_ns = instant_now().ns;

	helper->awake_ns += now_ns - helper->mark_ns;
	helper->mark_ns = now_ns;
	if (helper->awake_ns < TRIAL_NS)
		return;

	const uint64_t cpu_ns = own_cpu_ns();

	if (helper->lanes->may_rest &&
	    cpu_ns - helper->cpu_mark_ns <
		    helper->spun_ns + helper->awake_ns * USEFUL_PERCENT / 100)
		helper->rest_until_ns = now_ns + REST_NS;
	helper->cpu_mark_ns = cpu_ns;
	helper->awake_ns = helper->spun_ns = 0;
}

/* Each function from here to help() needs the lock. */

static void wake_helpers(struct lanes *lanes, size_t count, bool even_resting)
{
	const uint64_t now_ns = instant_now().ns;

	for (struct helper *h = lanes->helpers; count && h < lanes->helpers + lanes->helper_count;
	     h++) {
		if (!h->is_asleep || (!even_resting && now_ns < h->rest_until_ns))
			continue;
		h->is_asleep = false;
		h->mark_ns = now_ns;
		pthread_cond_signal(&h->wake);
		count--;
	}
}

static void note_source(struct lanes *lanes, unsigned source, bool has_more)
{
	lanes->hot_sources = (lanes->hot_sources & ~(1U << source)) | (unsigned)has_more << source;
	if (has_more && !lanes->holds)
		wake_helpers(lanes, 1, false);
}

static void begin_work(struct lanes *lanes)
{
	lanes->busy_count++;
	lanes_unlock(lanes);
}

static void end_work(struct lanes *lanes)
{
	lanes_lock(lanes);
	if (--lanes->busy_count == 0)
		pthread_cond_signal(&lanes->quiet);
}

static void await_quiet(struct lanes *lanes)
{
	while (lanes->busy_count)
		pthread_cond_wait(&lanes->quiet, &lanes->lock);
}

static void do_chores(struct lanes *lanes)
{
	while (lanes->chore.next < lanes->chore.count) {
		const size_t index = lanes->chore.next++;

		begin_work(lanes);
		lanes->chore.fn(lanes->chore.context, index);
		end_work(lanes);
	}
}

/* The hot sources take turns. */
static void carry_one(struct helper *helper)
{
	struct lanes *lanes = helper->lanes;

	do
		helper->last_source = (helper->last_source + 1) % 32;
	while (!(lanes->hot_sources >> helper->last_source & 1));
	begin_work(lanes);

	const bool has_more = lanes->carry(lanes->owner, 1 + (size_t)(helper - lanes->helpers),
					   helper->last_source, &helper->spun_ns);

	end_work(lanes);
	note_source(lanes, helper->last_source, has_more);
	judge(helper);
}

static void *help(void *context)
{
	struct helper *helper = context;
	struct lanes *lanes = helper->lanes;

	sandbox_lock_stack(STACK_IN_USE_LEN);
	end_work(lanes);
	while (!lanes->is_stopping) {
		if (lanes->chore.next < lanes->chore.count) {
			do_chores(lanes);
		} else if (lanes->hot_sources && !lanes->holds &&
			   helper->mark_ns >= helper->rest_until_ns) {
			carry_one(helper);
		} else {
			/* A chore or a batch may have made a handshake, and spilled its keys. */
			secret_wipe_stack(STACK_IN_USE_LEN / 2);
			for (helper->is_asleep = true; helper->is_asleep;)
				pthread_cond_wait(&helper->wake, &lanes->lock);
		}
	}
	lanes_unlock(lanes);
	return NULL;
}

static void share_out(struct crew *crew, crew_fn *fn, void *context, size_t count)
{
	struct lanes *lanes = CONTAINER_OF(crew, struct lanes, crew);

	lanes_lock(lanes);
	lanes->chore.fn = fn;
	lanes->chore.context = context;
	lanes->chore.count = count;
	lanes->chore.next = 0;
	wake_helpers(lanes, count - 1, true);
	do_chores(lanes);
	await_quiet(lanes);
	lanes_unlock(lanes);
}

/* A thread's start makes system calls that the filter would refuse, so this waits for them all. */
int lanes_start(struct lanes *lanes, size_t count)
{
	pthread_attr_t attributes;
	int error = 0;

	lanes->crew.run = share_out;
	pthread_mutex_init(&lanes->lock, NULL);
	pthread_cond_init(&lanes->quiet, NULL);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_LEN);
	lanes_lock(lanes);
	while (!error && lanes->helper_count + 1 < count) {
		struct helper *helper = &lanes->helpers[lanes->helper_count];

		helper->lanes = lanes;
		pthread_cond_init(&helper->wake, NULL);
		error = pthread_create(&helper->thread, &attributes, help, helper);
		lanes->helper_count += !error;
		lanes->busy_count += !error;
	}
	await_quiet(lanes);
	lanes_unlock(lanes);
	pthread_attr_destroy(&attributes);
	return -error;
}

void lanes_stop(struct lanes *lanes)
{
	if (!lanes->helper_count)
		return;
	lanes_lock(lanes);
	lanes->is_stopping = true;
	wake_helpers(lanes, lanes->helper_count, true);
	lanes_unlock(lanes);
	for (size_t i = 0; i < lanes->helper_count; i++)
		pthread_join(lanes->helpers[i].thread, NULL);
	lanes->helper_count = 0;
}

void lanes_carry(struct lanes *lanes, unsigned source)
{
	uint64_t spun_ns = 0;
	const bool has_more = lanes->carry(lanes->owner, 0, source, &spun_ns);

	lanes_lock(lanes);
	note_source(lanes, source, has_more);
	lanes_unlock(lanes);
}

void lanes_hold(struct lanes *lanes)
{
	lanes_lock(lanes);
	lanes->holds++;
	await_quiet(lanes);
	lanes_unlock(lanes);
}

void lanes_release(struct lanes *lanes)
{
	lanes_lock(lanes);
	if (--lanes->holds == 0 && lanes->hot_sources)
		wake_helpers(lanes, 1, false);
	lanes_unlock(lanes);
}
