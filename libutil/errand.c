#include "libutil/errand.h"

#include <pthread.h>

#include "libutil/path.h"
#include "libutil/units.h"
#include "libutil/vector.h"
#include "libutil/worker.h"

#define DEFAULT_TIMEOUT (3 * OP_SECOND)

enum { MAX_STUCK = 64 };

enum run_state { WAITING_TO_START, UNDER_WAY, DONE, ABANDONED };

/* One errand in progress. The caller frees it, or the helper thread if it was abandoned. */
struct run {
	struct op_errand errand;
	char *directory;
	struct op_worker *helper;
	clockid_t cpu_clock; /* the helper thread's, valid once the errand has started */
	enum run_state state;
};

/* Helper threads last as long as the process, because a stuck one cannot be joined. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t one_is_done;
static OP_VECTOR(struct op_worker *) idle_helpers;
static OP_VECTOR(struct run *) stuck_runs;

static void destroy_run(struct run *run)
{
	free(run->directory);
	free(run);
}

static void forget_stuck_run(const struct run *run)
{
	op_each (slot, &stuck_runs) {
		if (*slot == run) {
			*slot = stuck_runs.items[--stuck_runs.count];
			return;
		}
	}
}

static void run_on_helper(void *context, void *argument)
{
	struct run *run = argument;

	(void)context;
	pthread_mutex_lock(&lock);
	pthread_getcpuclockid(pthread_self(), &run->cpu_clock);
	run->state = UNDER_WAY;
	pthread_mutex_unlock(&lock);

	run->errand.run(run->errand.job);

	pthread_mutex_lock(&lock);
	if (run->state != ABANDONED) {
		run->state = DONE;
		op_vector_push(&idle_helpers, run->helper);
		pthread_mutex_unlock(&lock);

		/* Wake the caller after unlocking, or it would only block again on the lock. */
		pthread_cond_broadcast(&one_is_done);
		return;
	}
	pthread_mutex_unlock(&lock);

	/* Destroy the job outside the lock, since closing its files may block again. */
	run->errand.destroy(run->errand.job);

	pthread_mutex_lock(&lock);
	forget_stuck_run(run);
	op_vector_push(&idle_helpers, run->helper);
	pthread_mutex_unlock(&lock);
	destroy_run(run);
}

static int fail_as_stuck(struct op_error *err)
{
	return op_fail_as(err, OP_ERROR_NO_RESOURCES, "its file system does not answer");
}

/* The caller holds the lock. */
static int find_helper(struct run *run, struct op_error *err)
{
	op_each (stuck, &stuck_runs) {
		if (strcmp((*stuck)->directory, run->directory) == 0)
			return fail_as_stuck(err);
	}
	if (stuck_runs.count >= MAX_STUCK)
		return op_fail_as(err, OP_ERROR_NO_RESOURCES,
				  "%d other files are on file systems that do not answer",
				  MAX_STUCK);
	run->helper = idle_helpers.count ? idle_helpers.items[--idle_helpers.count] :
					   op_worker_create("errands", NULL, err);
	return run->helper ? 0 : -1;
}

/*
 * The caller holds the lock. Returns false if the helper thread used no CPU time for the errand's
 * whole timeout.
 */
static bool wait_for_run(struct run *run)
{
	enum { POLLS = 4 };
	uint64_t interval = (run->errand.patience_ns ?: DEFAULT_TIMEOUT) / POLLS;
	uint64_t cpu_ns = 0;

	for (int idle_polls = 0; idle_polls < POLLS;) {
		struct timespec until = op_ns_timespec(op_clock_ns(CLOCK_MONOTONIC) + interval);
		uint64_t before = cpu_ns;
		int code = 0;

		while (run->state != DONE && !code)
			code = pthread_cond_timedwait(&one_is_done, &lock, &until);
		if (run->state == DONE)
			return true;
		if (run->state == WAITING_TO_START)
			continue;
		cpu_ns = op_clock_ns(run->cpu_clock);
		idle_polls = cpu_ns == before ? idle_polls + 1 : 0;
	}
	return false;
}

static void init_condition(void)
{
	pthread_condattr_t monotonic;

	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&one_is_done, &monotonic);
}

static struct run *create_run(const struct op_errand *errand)
{
	struct run *run = op_new(struct run);
	size_t directory_length = (size_t)(op_base_name(errand->path) - errand->path);

	run->errand = *errand;
	run->directory = op_strndup(errand->path, directory_length ?: strlen(errand->path));
	return run;
}

int op_errand_run(const struct op_errand *errand, struct op_error *err)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct run *run = create_run(errand);

	pthread_once(&once, init_condition);
	pthread_mutex_lock(&lock);
	int result = find_helper(run, err);
	pthread_mutex_unlock(&lock);

	if (result < 0) {
		destroy_run(run);
		errand->destroy(errand->job);
		return -1;
	}
	op_worker_submit(run->helper, run_on_helper, run);

	pthread_mutex_lock(&lock);
	bool is_done = wait_for_run(run);

	if (!is_done) {
		run->state = ABANDONED;
		op_vector_push(&stuck_runs, run);
	}
	pthread_mutex_unlock(&lock);

	if (!is_done)
		return fail_as_stuck(err);
	destroy_run(run);
	return 0;
}
