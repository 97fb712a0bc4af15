/* A source that makes up a host's past, and feeds it to the real pipeline and recorder. */
#include <inttypes.h>
#include <semaphore.h>

#include "daemon/collect/pipeline.h"
#include "daemon/common/clock.h"
#include "daemon/host/live/live_host.h"
#include "daemon/store/keep_kernel.h"
#include "daemon/store/recorder.h"
#include "libutil/directory.h"
#include "libutil/log.h"
#include "libutil/units.h"
#include "tests/tools/stack_pool.h"

/* No real process has such a pid. */
enum { FIRST_PID = 5000000, CPUS = 64, FREQUENCY = 97 };

/* The live host, but with its wall clock set back. */
static struct {
	struct op_host host;
	uint64_t start; /* on the records' clock */
	uint64_t wall_start;
} past;

struct simulation {
	struct op_source source;
	struct op_settings settings;
	char *session_dir;
	char *host;
	uint64_t span_ns;
	uint64_t quiet_ns;
	uint64_t ago_ns;
	uint64_t samples_each_window;
	uint64_t stack_count;
	uint64_t services;
	uint64_t seed;
	bool begins_on_the_hour;
	bool begins_now;

	OP_VECTOR(struct program) programs;
	struct stack_pool pool;
	struct op_session_dir *dir;
	struct op_recorder *recorder;
	struct op_pipeline *pipeline;
	uint64_t elapsed; /* up to the next window that the source gives */
	uint64_t fed;
	uint64_t peak_size;
};

enum {
	DIRECTORY = OP_OPTION_AFTER_SETTINGS,
	HOST,
	SPAN,
	QUIET,
	AGO,
	SAMPLES,
	STACKS,
	DEPTH,
	SERVICES,
	SEED,
	NO_MERGE,
	WHOLE_HOURS,
	FROM_NOW,
};

static const struct poptOption own_options[] = {
	OP_VALUE("session-dir", 0, DIRECTORY, "DIR", "where to record"),
	OP_VALUE("host", 0, HOST, "NAME", "the host's name"),
	OP_VALUE("span", 0, SPAN, "TIME", "how long it is busy"),
	OP_VALUE("quiet", 0, QUIET, "TIME", "how long after that it takes one sample a window"),
	OP_VALUE("ago", 0, AGO, "TIME", "when all that ended"),
	OP_VALUE("samples", 0, SAMPLES, "N", "in each window (default: 64 CPUs at 97 Hz for 10 s)"),
	OP_VALUE("stacks", 0, STACKS, "N", "distinct stacks"),
	OP_VALUE("depth", 0, DEPTH, "N", "the usual number of frames in a stack"),
	OP_VALUE("services", 0, SERVICES, "N", "processes, each with its name and its cgroup"),
	OP_VALUE("seed", 0, SEED, "N", "for the choice of stacks"),
	OP_FLAG("whole-hours", 0, WHOLE_HOURS, "begin on the hour"),
	OP_FLAG("from-now", 0, FROM_NOW, "go into the future, so that real recordings grow old"),
	OP_FLAG("no-merge", 0, NO_MERGE, "leave old windows as they are"),
	OP_VALUE("window", 0, OP_OPTION_WINDOW, "TIME", "as for oprofiled"),
	OP_VALUE("keep", 0, OP_OPTION_KEEP, "TIME", "as for oprofiled"),
	OP_VALUE("max-size", 0, OP_OPTION_MAX_SIZE, "SIZE", "as for oprofiled"),
	OP_FLAG("help", '?', OP_OPTION_HELP, "print this help"),
	POPT_TABLEEND
};

static int handle_option(void *state, int id, const char *value, struct op_error *err)
{
	struct simulation *simulation = state;

	switch (id) {
	case DIRECTORY:
		op_replace_string(&simulation->session_dir, value);
		return 0;
	case HOST:
		op_replace_string(&simulation->host, value);
		return 0;
	case SPAN:
		return op_parse_time(value, &simulation->span_ns, err);
	case QUIET:
		return op_parse_time(value, &simulation->quiet_ns, err);
	case AGO:
		return op_parse_time(value, &simulation->ago_ns, err);
	case SAMPLES:
		return op_parse_number(value, 1, UINT32_MAX, &simulation->samples_each_window, err);
	case STACKS:
		return op_parse_number(value, 1, UINT32_MAX, &simulation->stack_count, err);
	case DEPTH:
		return op_parse_number(value, 8, 100, &simulation->pool.usual_depth, err);
	case SERVICES:
		return op_parse_number(value, 1, UINT16_MAX, &simulation->services, err);
	case SEED:
		return op_parse_number(value, 0, UINT64_MAX, &simulation->seed, err);
	case WHOLE_HOURS:
		simulation->begins_on_the_hour = true;
		return 0;
	case FROM_NOW:
		simulation->begins_now = true;
		return 0;
	case NO_MERGE:
		simulation->settings.bounds.merges = false;
		return 0;
	default:
		return op_settings_apply(&simulation->settings, id, value, err);
	}
}

static uint64_t wall_time(const struct op_host *host, uint64_t time)
{
	(void)host;
	return past.wall_start + (time - past.start);
}

static void start_service(const struct simulation *simulation, uint32_t service,
			  op_record_handler *handle, void *context)
{
	const struct program *program =
		&simulation->programs.items[service % simulation->programs.count];
	auto_free char *comm = op_format("service-%u", service);
	auto_free char *cgroup = op_format("/system.slice/%s.service", comm);
	const struct op_mapping_record mapping = {
		.start = PROGRAM_BASE,
		.end = PROGRAM_BASE + OP_GIB,
		.path = program->path,
		.build_id = program->id,
	};
	const struct op_record records[] = {
		{ OP_RECORD_FORK, .parent = { FIRST_PID - 1, FIRST_PID - 1 } },
		{ OP_RECORD_EXEC, .comm = comm },
		{ OP_RECORD_MAPPING, .mapping = mapping },
		{ OP_RECORD_CGROUP, .cgroup = { FIRST_PID + service, cgroup } },
	};

	for (size_t i = 0; i < OP_COUNT_OF(records); i++) {
		struct op_record record = records[i];

		record.pid = record.tid = (int32_t)(FIRST_PID + service);
		record.time = past.start;
		handle(context, &record);
	}
}

static void give_sample(struct simulation *simulation, uint64_t time, op_record_handler *handle,
			void *context)
{
	const struct pooled_stack *stack = stack_pool_draw(&simulation->pool);
	const uint64_t *chain = &simulation->pool.addresses.items[stack->first];
	struct op_record record = {
		.time = time,
		.cpu = (int)(simulation->fed++ % CPUS),
		.pid = (int32_t)(FIRST_PID + stack->service),
		.tid = (int32_t)(FIRST_PID + stack->service),
		.sample = { .address = chain[0],
			    .period = OP_SECOND / FREQUENCY,
			    .cgroup = FIRST_PID + stack->service,
			    .has_true_chain = true,
			    .user_chain = { chain, stack->length } },
	};

	handle(context, &record);
}

static bool has_ended(const struct simulation *simulation)
{
	return simulation->elapsed >= simulation->span_ns + simulation->quiet_ns;
}

/* Gives the records of one window. */
static uint64_t give_window(struct op_source *source, op_record_handler *handle, void *context)
{
	struct simulation *simulation = (struct simulation *)source;
	struct op_batch_sink sink = op_recorder_batch_sink(simulation->recorder);
	uint64_t length = simulation->settings.window_ns;
	uint64_t at = simulation->elapsed;
	uint64_t count = at < simulation->span_ns ? simulation->samples_each_window : 1;

	if (has_ended(simulation))
		return past.start + simulation->span_ns + simulation->quiet_ns;
	for (uint32_t service = 0; at == 0 && service < simulation->services; service++)
		start_service(simulation, service, handle, context);
	for (uint64_t i = 0; i < count; i++)
		give_sample(simulation, past.start + at + length / count * i, handle, context);
	while (sink.is_behind(sink.context))
		usleep(100);
	simulation->elapsed += length;
	return past.start + simulation->elapsed;
}

static void wake(void *context, int token, const struct op_error *err)
{
	(void)token;
	(void)err;
	sem_post(context);
}

static void measure_size(struct simulation *simulation)
{
	sem_t written;

	sem_init(&written, 0, 0);
	op_recorder_request(
		simulation->recorder,
		&(struct op_recorder_request){ OP_RECORDER_SYNC, NULL, wake, &written, 0 });
	sem_wait(&written);
	sem_destroy(&written);

	uint64_t size = op_tree_size(simulation->dir->fd, ".");

	simulation->peak_size = OP_MAX(simulation->peak_size, size);
}

static void feed_windows(struct simulation *simulation)
{
	while (!has_ended(simulation)) {
		bool is_on_the_hour =
			simulation->elapsed % OP_HOUR < simulation->settings.window_ns;

		op_pipeline_step(simulation->pipeline);
		if (simulation->settings.bounds.max_size && is_on_the_hour)
			measure_size(simulation);
	}
	op_pipeline_stop(simulation->pipeline);
	measure_size(simulation);
}

static int record(struct simulation *simulation, struct op_notices *notices, struct op_error *err)
{
	struct op_event event = { .name = "cpu-clock",
				  .description = "CPU time, in nanoseconds",
				  .type = PERF_TYPE_SOFTWARE,
				  .frequency = FREQUENCY,
				  .kernel = true,
				  .user = true };
	const struct op_run run = { .separation = OP_SEPARATE_LIBRARY | OP_SEPARATE_KERNEL,
				    .cpu_count = CPUS,
				    .window_ns = simulation->settings.window_ns,
				    .host = simulation->host,
				    .cpu_name = "Simulated",
				    .command_line = "simulate",
				    .events = { &event, 1, 1 } };

	simulation->recorder = op_recorder_create(&past.host, simulation->dir, OP_CURRENT_SESSION,
						  &run, simulation->settings.bounds, notices, err);
	if (!simulation->recorder)
		return -1;

	const struct op_pipeline_options options = {
		.source = &simulation->source,
		.host = &past.host,
		.images = op_recorder_image_sink(simulation->recorder),
		.batches = op_recorder_batch_sink(simulation->recorder),
		.notices = notices,
		.target = OP_TARGET_COMMAND,
		.kernel = op_ignore_kernel(),
		.events = &run.events,
		.window_ns = run.window_ns,
	};

	simulation->pipeline = op_pipeline_create(&options, err);
	if (!simulation->pipeline)
		return -1;
	op_pipeline_start(simulation->pipeline,
			  &(struct op_pids){ &(int32_t){ FIRST_PID - 1 }, 1, 1 }, past.start);
	feed_windows(simulation);
	return op_recorder_finish(simulation->recorder, 0, err);
}

static int simulate(struct simulation *simulation, const struct op_words *paths,
		    struct op_error *err)
{
	op_auto(op_notices_deinit) struct op_notices notices = OP_NOTICES_INIT;
	uint64_t length = simulation->begins_on_the_hour ? OP_HOUR : simulation->settings.window_ns;

	if (!paths->count)
		return op_fail(err, "name a program; see --help");
	op_each (path, paths) {
		if (program_read(op_vector_add(&simulation->programs), *path, err) < 0)
			return -1;
	}
	stack_pool_fill(&simulation->pool, simulation->stack_count, (uint32_t)simulation->services,
			simulation->programs.items, simulation->programs.count, simulation->seed);
	past.host = op_live_host("");
	past.host.wall_time = wall_time;
	past.start = op_record_clock();

	uint64_t back = simulation->begins_now ?
				0 :
				simulation->ago_ns + simulation->quiet_ns + simulation->span_ns;

	past.wall_start = (op_clock_ns(CLOCK_REALTIME) - back) / length * length;
	simulation->dir = op_session_dir_open(simulation->session_dir, NULL, err);

	int result = simulation->dir ? record(simulation, &notices, err) : -1;

	op_pipeline_destroy(simulation->pipeline);
	op_recorder_destroy(simulation->recorder);
	op_session_dir_close(simulation->dir);
	printf("{\"samples\": %" PRIu64 ", \"start\": %" PRIu64 ", \"peak_size\": %" PRIu64 "}\n",
	       simulation->fed, past.wall_start / OP_SECOND, simulation->peak_size);
	return result;
}

int main(int argc, char **argv)
{
	static const struct poptOption options[] = { OP_GROUP("Options", own_options),
						     POPT_TABLEEND };
	static const struct op_command command = {
		.usage = "[OPTIONS] PROGRAM...",
		.summary = "Record a made-up past, with stacks through these programs' functions.",
		.options = options,
		.epilogue = "Example:\n  simulate --span=7d --samples=600 /usr/bin/python3\n",
		.handle = handle_option,
	};
	struct simulation simulation = {
		.source = { .read = give_window,
			    .slack_ns = OP_NEVER_LOSES,
			    .longest_chain = PERF_MAX_STACK_DEPTH },
		.settings = { .window_ns = 10 * OP_SECOND, .bounds.merges = true },
		.session_dir = op_strdup(OP_LOCAL_SESSION_DIR),
		.host = op_strdup("simulated"),
		.span_ns = OP_HOUR,
		.samples_each_window = (uint64_t)CPUS * FREQUENCY * 10,
		.stack_count = 100000,
		.services = 40,
		.pool.usual_depth = 24,
	};
	auto_words struct op_words paths = { 0 };
	struct op_error err;
	enum op_parse_result parsed =
		op_command_parse(&command, argc, argv, &simulation, &paths, &err);
	bool failed = parsed == OP_PARSE_FAILED ||
		      (parsed == OP_PARSE_RUN && simulate(&simulation, &paths, &err) < 0);

	if (failed)
		op_log("%s", err.message);
	op_each (program, &simulation.programs)
		program_deinit(program);
	op_vector_deinit(&simulation.programs);
	stack_pool_deinit(&simulation.pool);
	free(simulation.session_dir);
	free(simulation.host);
	return failed;
}
