#include "daemon/engine/core/worker.h"

#include "crypto/init.h"
#include "daemon/sandbox/sandbox.h"

#include <sys/resource.h>
#include <unistd.h>

/* McEliece is the deepest user of the stack. */
#define STACK_LEN (1024 * 1024)
#define STACK_IN_USE_LEN (288 * 1024)

/* Where both threads share a processor, packets go first. */
#define NICENESS 5

static struct rp_job *next_job(struct worker *worker)
{
	pthread_mutex_lock(&worker->lock);
	while (!worker->waiting && !worker->stopping)
		pthread_cond_wait(&worker->wake, &worker->lock);

	struct rp_job *job = worker->waiting;

	worker->waiting = NULL;
	pthread_mutex_unlock(&worker->lock);
	return job;
}

static void *work(void *context)
{
	struct worker *worker = context;

	setpriority(PRIO_PROCESS, (id_t)gettid(), getpriority(PRIO_PROCESS, 0) + NICENESS);
	sandbox_lock_stack(STACK_IN_USE_LEN);
	pthread_mutex_lock(&worker->lock);
	worker->started = true;
	pthread_cond_signal(&worker->wake);
	pthread_mutex_unlock(&worker->lock);

	for (struct rp_job *job; (job = next_job(worker));) {
		rp_job_run(job, crypto_rng());
		pthread_mutex_lock(&worker->lock);
		worker->finished = job;
		pthread_mutex_unlock(&worker->lock);
		ev_async_send(worker->loop, &worker->done);
	}
	return NULL;
}

static void collect(struct ev_loop *loop, ev_async *watcher, int events)
{
	struct worker *worker = CONTAINER_OF(watcher, struct worker, done);

	(void)loop, (void)events;
	pthread_mutex_lock(&worker->lock);

	struct rp_job *job = worker->finished;

	worker->finished = NULL;
	pthread_mutex_unlock(&worker->lock);
	if (job) {
		worker->busy = false;
		worker->on_done(worker, job);
	}
}

int worker_start(struct worker *worker, struct ev_loop *loop)
{
	pthread_attr_t attributes;

	worker->loop = loop;
	pthread_mutex_init(&worker->lock, NULL);
	pthread_cond_init(&worker->wake, NULL);
	ev_async_init(&worker->done, collect);
	ev_async_start(loop, &worker->done);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_LEN);

	int error = pthread_create(&worker->thread, &attributes, work, worker);

	pthread_attr_destroy(&attributes);
	/* A thread's start makes system calls that the filter, which comes next, would refuse. */
	pthread_mutex_lock(&worker->lock);
	while (!error && !worker->started)
		pthread_cond_wait(&worker->wake, &worker->lock);
	pthread_mutex_unlock(&worker->lock);
	return -error;
}

void worker_stop(struct worker *worker)
{
	pthread_mutex_lock(&worker->lock);
	worker->stopping = true;
	pthread_cond_signal(&worker->wake);
	pthread_mutex_unlock(&worker->lock);
	pthread_join(worker->thread, NULL);
	collect(worker->loop, &worker->done, 0);
	ev_async_stop(worker->loop, &worker->done);
}

void worker_run(struct worker *worker, struct rp_job *job)
{
	worker->busy = true;
	pthread_mutex_lock(&worker->lock);
	worker->waiting = job;
	pthread_mutex_unlock(&worker->lock);
	pthread_cond_signal(&worker->wake);
}
