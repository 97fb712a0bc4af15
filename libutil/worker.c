#include "libutil/worker.h"

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

#include "libutil/vector.h"

struct queued_job {
	op_job *run;
	void *argument;
};

struct job_queue {
	OP_VECTOR_FIELDS(struct queued_job);
};

struct op_worker {
	pthread_t thread;
	void *context;
	pthread_mutex_t lock;
	pthread_cond_t has_work;
	pthread_cond_t is_idle;
	struct job_queue queue;
	size_t backlog;
	bool stopping;
};

static void *run_jobs(void *argument)
{
	struct op_worker *worker = argument;

	pthread_mutex_lock(&worker->lock);
	while (worker->queue.count || !worker->stopping) {
		struct job_queue batch = worker->queue;

		if (!batch.count) {
			pthread_cond_broadcast(&worker->is_idle);
			pthread_cond_wait(&worker->has_work, &worker->lock);
			continue;
		}
		worker->queue = (struct job_queue){ 0 };
		pthread_mutex_unlock(&worker->lock);
		op_each (job, &batch)
			job->run(worker->context, job->argument);
		pthread_mutex_lock(&worker->lock);
		worker->backlog -= batch.count;
		op_vector_deinit(&batch);
	}
	pthread_mutex_unlock(&worker->lock);
	return NULL;
}

struct op_worker *op_worker_create(const char *name, void *context, struct op_error *err)
{
	struct op_worker *worker = op_new(struct op_worker);
	sigset_t all;
	sigset_t previous;

	worker->context = context;
	pthread_mutex_init(&worker->lock, NULL);
	pthread_cond_init(&worker->has_work, NULL);
	pthread_cond_init(&worker->is_idle, NULL);

	sigfillset(&all);

	/* Do not block these two, or a crash would bypass a sanitizer's signal handler. */
	sigdelset(&all, SIGBUS);
	sigdelset(&all, SIGSEGV);
	pthread_sigmask(SIG_BLOCK, &all, &previous);
	int failure = pthread_create(&worker->thread, NULL, run_jobs, worker);
	pthread_sigmask(SIG_SETMASK, &previous, NULL);

	if (failure) {
		op_error_set(err, failure, "cannot start a thread");
		free(worker);
		return NULL;
	}
	pthread_setname_np(worker->thread, name);
	return worker;
}

void op_worker_destroy(struct op_worker *worker)
{
	if (!worker)
		return;
	pthread_mutex_lock(&worker->lock);
	worker->stopping = true;
	pthread_cond_signal(&worker->has_work);
	pthread_mutex_unlock(&worker->lock);
	pthread_join(worker->thread, NULL);
	pthread_cond_destroy(&worker->has_work);
	pthread_cond_destroy(&worker->is_idle);
	pthread_mutex_destroy(&worker->lock);
	free(worker);
}

void op_worker_submit(struct op_worker *worker, op_job *job, void *argument)
{
	pthread_mutex_lock(&worker->lock);
	op_vector_push(&worker->queue, ((struct queued_job){ job, argument }));
	worker->backlog++;
	pthread_mutex_unlock(&worker->lock);
	pthread_cond_signal(&worker->has_work);
}

void op_worker_wait(struct op_worker *worker)
{
	pthread_mutex_lock(&worker->lock);
	while (worker->backlog)
		pthread_cond_wait(&worker->is_idle, &worker->lock);
	pthread_mutex_unlock(&worker->lock);
}

size_t op_worker_backlog(struct op_worker *worker)
{
	pthread_mutex_lock(&worker->lock);
	size_t backlog = worker->backlog;
	pthread_mutex_unlock(&worker->lock);
	return backlog;
}
