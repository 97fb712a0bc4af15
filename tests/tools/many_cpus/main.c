/*
 * many-cpus DIR CPUS REPLAYS COMMAND...
 *
 * Samples the command with stacks, and replays those records from many simulated CPUs through the
 * collector's rings, merge and pipeline. REPLAYS is a comma list. Each is recorded into DIR/INDEX,
 * and prints a line of JSON:
 *
 *   paced:HZ:SECONDS       another thread takes the samples in real time, and may have to drop some
 *   flat-out:HELPERS:ROUNDS  the rings are filled and read in turn, and only the reading is timed
 */
#include <inttypes.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "daemon/collect/lookahead.h"
#include "daemon/collect/pipeline.h"
#include "daemon/common/clock.h"
#include "daemon/host/live/live_host.h"
#include "daemon/store/keep_kernel.h"
#include "daemon/store/recorder.h"
#include "libutil/file.h"
#include "tests/tools/many_cpus/cpus.h"

enum { ALWAYS_ON_RATE = 97, SAMPLES_IN_A_ROUND = 4, WARMING_ROUNDS = 5 };

struct replay {
	struct cpus *cpus;
	struct op_session_dir *dir;
	struct op_recorder *recorder;
	struct op_pipeline *pipeline;

	/* These are for the thread that takes paced samples. */
	uint64_t rate;
	uint64_t seconds;
	int wake_fd;
	atomic_bool is_over;
	uint64_t writing_ns; /* its CPU time */
};

static struct op_host host;
static struct op_notices notices = OP_NOTICES_INIT;
static struct op_error error;

static void check(bool is_fine)
{
	if (is_fine)
		return;
	fprintf(stderr, "many-cpus: %s\n", error.message);
	exit(EXIT_FAILURE);
}

static uint64_t take_number(char **rest)
{
	uint64_t number;

	check(op_parse_number(strsep(rest, ":") ?: "", 0, UINT32_MAX, &number, &error) == 0);
	return number;
}

static void start_collector(struct replay *replay, const char *path, unsigned helpers)
{
	const struct op_plan *plan = &replay->cpus->capture->plan;
	op_auto(op_run_deinit) struct op_run run = { .window_ns = 10 * OP_SECOND,
						     .separation = OP_SEPARATE_LIBRARY };
	const char *vmlinux = NULL;

	op_run_describe_machine(&run);
	op_vector_push(&run.events, op_event_copy(plan->events.items));
	check((replay->dir = op_session_dir_open(path, NULL, &error)));
	check((replay->recorder = op_recorder_create(&host, replay->dir, OP_CURRENT_SESSION, &run,
						     (struct op_bounds){ 0 }, &notices, &error)));

	const struct op_pipeline_options options = {
		.source = &replay->cpus->source,
		.host = &host,
		.images = op_recorder_image_sink(replay->recorder),
		.batches = op_recorder_batch_sink(replay->recorder),
		.notices = &notices,
		.target = OP_TARGET_PROCESS,
		.kernel = op_plan_samples_kernel(plan) ?
				  op_keep_kernel(&host, replay->dir, &vmlinux, &notices) :
				  op_ignore_kernel(),
		.events = &plan->events,
		.window_ns = run.window_ns,
		.separation = run.separation,
		.helpers = helpers,
	};

	check((replay->pipeline = op_pipeline_create(&options, &error)));
	op_pipeline_start(replay->pipeline, &(struct op_pids){ 0 }, op_record_clock());

	/* The processes are there before sampling starts. */
	op_pipeline_drain(replay->pipeline);
}

static void stop_collector(struct replay *replay)
{
	op_pipeline_stop(replay->pipeline);
	check(op_recorder_finish(replay->recorder, 0, &error) == 0);
	op_pipeline_destroy(replay->pipeline);
	op_recorder_destroy(replay->recorder);
	op_session_dir_close(replay->dir);
}

/* Real CPUs would not wait for this thread, so after a stall of its own it does not catch up. */
static void take_paced_samples(void *context, void *unused)
{
	struct replay *replay = context;
	struct cpus *cpus = replay->cpus;
	const struct timespec tick = op_ns_timespec(OP_MILLISECOND / 2);
	uint64_t interval = OP_SECOND / (replay->rate * cpus->count);
	uint64_t due_at = op_record_clock();

	(void)unused;
	while (cpus->taken < replay->seconds * replay->rate * cpus->count) {
		uint64_t now = op_record_clock();
		bool wakes = false;

		for (due_at = OP_MAX(due_at, now - OP_SECOND / replay->rate); due_at <= now;
		     due_at += interval)
			wakes |= cpus_take_sample(cpus);
		if (wakes)
			eventfd_write(replay->wake_fd, 1);
		nanosleep(&tick, NULL);
	}
	replay->writing_ns = op_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	replay->is_over = true;
	eventfd_write(replay->wake_fd, 1);
}

static void replay_paced(struct replay *replay, const char *path)
{
	unsigned helpers = op_helpers_needed(replay->cpus->count, replay->rate);
	auto_close int wake_fd = eventfd(0, EFD_NONBLOCK);
	struct op_worker *kernel = op_worker_create("kernel", replay, &error);
	eventfd_t count;

	check(kernel);
	start_collector(replay, path, helpers);

	uint64_t began_at = op_record_clock();
	uint64_t used_before = op_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	struct pollfd polled[] = { { wake_fd, POLLIN, 0 },
				   { op_pipeline_fd(replay->pipeline), POLLIN, 0 } };

	replay->wake_fd = wake_fd;
	op_worker_submit(kernel, take_paced_samples, NULL);
	while (!replay->is_over) {
		poll(polled, OP_COUNT_OF(polled), 1000);
		op_pipeline_step(replay->pipeline);
		eventfd_read(wake_fd, &count);
	}

	uint64_t elapsed = op_record_clock() - began_at;

	op_worker_destroy(kernel);
	stop_collector(replay);
	printf("\"helpers\": %u, \"elapsed_ns\": %" PRIu64 ", \"cpu_ns\": %" PRIu64, helpers,
	       elapsed, op_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - used_before - replay->writing_ns);
}

static uint64_t time_round(struct replay *replay)
{
	for (size_t i = 0; i < SAMPLES_IN_A_ROUND * replay->cpus->count; i++)
		cpus_take_sample(replay->cpus);

	uint64_t began_at = op_record_clock();

	op_pipeline_step(replay->pipeline);
	return op_record_clock() - began_at;
}

static void replay_flat_out(struct replay *replay, const char *path, unsigned helpers,
			    uint64_t rounds)
{
	uint64_t elapsed = 0;

	replay->cpus->source.slack_ns = OP_NEVER_LOSES;
	start_collector(replay, path, helpers);
	for (int i = 0; i < WARMING_ROUNDS; i++)
		time_round(replay);
	for (uint64_t i = 0; i < rounds; i++)
		elapsed += time_round(replay);
	stop_collector(replay);
	printf("\"helpers\": %u, \"elapsed_ns\": %" PRIu64 ", \"timed\": %" PRIu64, helpers,
	       elapsed, rounds * SAMPLES_IN_A_ROUND * replay->cpus->count);
}

static void replay_one(const struct capture *capture, const char *path, size_t cpu_count,
		       char *text)
{
	bool is_paced = strcmp(strsep(&text, ":"), "paced") == 0;
	uint64_t first = take_number(&text);
	uint64_t second = take_number(&text);
	struct replay replay = { .rate = is_paced ? first : ALWAYS_ON_RATE, .seconds = second };

	replay.cpus = cpus_create(capture, cpu_count, replay.rate);
	printf("{");
	if (is_paced)
		replay_paced(&replay, path);
	else
		replay_flat_out(&replay, path, (unsigned)first, second);
	printf(", \"taken\": %" PRIu64 ", \"lost\": %" PRIu64 ", \"ring_bytes\": %" PRIu64 "}\n",
	       replay.cpus->taken, replay.cpus->lost,
	       op_ring_set_memory(&replay.cpus->rings, cpu_count));
	cpus_destroy(replay.cpus);
}

int main(int argc, char **argv)
{
	static struct capture capture;
	auto_words struct op_words replays = { 0 };

	op_error_set(&error, 0, "usage: many-cpus DIR CPUS REPLAYS COMMAND...");
	check(argc > 4);

	const struct op_words command = { .items = argv + 4, .count = (size_t)argc - 4 };
	size_t cpu_count = (size_t)take_number(&(char *){ argv[2] });

	host = op_live_host("");
	op_words_add_list(&replays, argv[3]);
	check(capture_command(&capture, &command, &notices, &error) == 0);
	for (size_t i = 0; i < replays.count; i++) {
		auto_free char *path = op_format("%s/%zu", argv[1], i);

		replay_one(&capture, path, cpu_count, replays.items[i]);
	}
	capture_deinit(&capture);
	return 0;
}
