#include "libutil/errand.h"

#include <pthread.h>

#include "libutil/file.h"
#include "libutil/units.h"
#include "libutil/worker.h"

#define USUAL_PATIENCE (3 * OP_SECOND)

enum { MAX_STUCK = 64 };

enum trip_state { WAITING_TO_START, UNDER_WAY, DONE, ABANDONED };

/* One errand in progress. Its caller frees it, unless it was abandoned. */
struct trip {
	struct op_errand errand;
	char *directory;
	struct op_worker *helper;
	clockid_t cpu_clock; /* of the helper, once it is under way */
	enum trip_state state;
	pthread_cond_t is_done;
};

/* Helpers last as long as the process: one that is stuck cannot be joined. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static OP_VECTOR(struct op_worker *) idle_helpers;
static OP_VECTOR(struct trip *) stuck_trips;

static void destroy_trip(struct trip *trip)
{
	pthread_cond_destroy(&trip->is_done);
	free(trip->directory);
	free(trip);
}

static void forget_stuck_trip(const struct trip *trip)
{
	op_each (slot, &stuck_trips) {
		if (*slot == trip) {
			*slot = stuck_trips.items[--stuck_trips.count];
			return;
		}
	}
}

static void make_trip(void *context, void *argument)
{
	struct trip *trip = argument;

	(void)context;
	pthread_mutex_lock(&lock);
	pthread_getcpuclockid(pthread_self(), &trip->cpu_clock);
	trip->state = UNDER_WAY;
	pthread_mutex_unlock(&lock);

	trip->errand.run(trip->errand.job);

	pthread_mutex_lock(&lock);
	if (trip->state != ABANDONED) {
		trip->state = DONE;
		op_vector_push(&idle_helpers, trip->helper);
		pthread_cond_signal(&trip->is_done);
		pthread_mutex_unlock(&lock);
		return;
	}
	pthread_mutex_unlock(&lock);

	/* Closing its files may block again. */
	trip->errand.destroy(trip->errand.job);

	pthread_mutex_lock(&lock);
	forget_stuck_trip(trip);
	op_vector_push(&idle_helpers, trip->helper);
	pthread_mutex_unlock(&lock);
	destroy_trip(trip);
}

static int fail_as_stuck(struct op_error *err)
{
	return op_fail_as(err, OP_ERROR_NO_RESOURCES, "its file system does not answer");
}

/* Under the lock. */
static int find_helper(struct trip *trip, struct op_error *err)
{
	op_each (stuck, &stuck_trips) {
		if (strcmp((*stuck)->directory, trip->directory) == 0)
			return fail_as_stuck(err);
	}
	if (stuck_trips.count >= MAX_STUCK)
		return op_fail_as(err, OP_ERROR_NO_RESOURCES,
				  "%d other files are on file systems that do not answer",
				  MAX_STUCK);
	trip->helper = idle_helpers.count ? idle_helpers.items[--idle_helpers.count] :
					    op_worker_create("errands", NULL, err);
	return trip->helper ? 0 : -1;
}

/* Under the lock. False if the helper has used no CPU time for as long as the errand allows. */
static bool wait_for_trip(struct trip *trip)
{
	enum { LOOKS = 4 };
	uint64_t interval = (trip->errand.patience_ns ?: USUAL_PATIENCE) / LOOKS;
	uint64_t cpu_ns = 0;

	for (int idle_looks = 0; idle_looks < LOOKS;) {
		struct timespec until = op_ns_timespec(op_clock_ns(CLOCK_MONOTONIC) + interval);
		uint64_t before = cpu_ns;
		int code = 0;

		while (trip->state != DONE && !code)
			code = pthread_cond_timedwait(&trip->is_done, &lock, &until);
		if (trip->state == DONE)
			return true;
		if (trip->state == WAITING_TO_START)
			continue;
		cpu_ns = op_clock_ns(trip->cpu_clock);
		idle_looks = cpu_ns == before ? idle_looks + 1 : 0;
	}
	return false;
}

static struct trip *create_trip(const struct op_errand *errand)
{
	struct trip *trip = op_new(struct trip);
	size_t directory_length = (size_t)(op_base_name(errand->path) - errand->path);
	pthread_condattr_t monotonic;

	trip->errand = *errand;
	trip->directory = op_strndup(errand->path, directory_length ?: strlen(errand->path));
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&trip->is_done, &monotonic);
	return trip;
}

int op_errand_run(const struct op_errand *errand, struct op_error *err)
{
	struct trip *trip = create_trip(errand);

	pthread_mutex_lock(&lock);
	int result = find_helper(trip, err);
	pthread_mutex_unlock(&lock);

	if (result < 0) {
		destroy_trip(trip);
		errand->destroy(errand->job);
		return -1;
	}
	op_worker_submit(trip->helper, make_trip, trip);

	pthread_mutex_lock(&lock);
	bool is_done = wait_for_trip(trip);

	if (!is_done) {
		trip->state = ABANDONED;
		op_vector_push(&stuck_trips, trip);
	}
	pthread_mutex_unlock(&lock);

	if (!is_done)
		return fail_as_stuck(err);
	destroy_trip(trip);
	return 0;
}
