#include "daemon/import/import.h"

#include <sys/stat.h>

#include "daemon/collect/pipeline.h"
#include "daemon/common/next_command.h"
#include "daemon/import/recorded_host.h"
#include "daemon/store/keep_kernel.h"
#include "daemon/store/recorder.h"
#include "daemon/store/rotation.h"
#include "libop/session/read/diagnosis.h"
#include "libop/session/write/image_sweep.h"
#include "libutil/log.h"
#include "libutil/progress.h"
#include "libutil/units.h"

#define WINDOW OP_SECOND
#define SEPARATION (OP_SEPARATE_LIBRARY | OP_SEPARATE_KERNEL | OP_KEEP_THREADS)

/* It is static because an errand that is stuck may outlive the import, and uses the host. */
static struct import {
	const struct op_perf_import *request;
	struct op_notices notices;
	struct op_file_source source;
	struct op_origin_of_recording origin;
	struct op_recorded_host host;
	struct op_session_dir *dir;
	struct op_recorder *recorder;
	struct op_pipeline *pipeline;
} the_import = { .notices = OP_NOTICES_INIT };

/* perf enables its events at the exec only if it starts the command itself. */
static enum op_target_kind target_of(const struct op_perf_description *description)
{
	op_each (attribute, &description->attributes) {
		if (attribute->attr.enable_on_exec)
			return OP_TARGET_COMMAND;
	}
	return description->attributes.items[0].attr.sample_type & PERF_SAMPLE_CPU ?
		       OP_TARGET_SYSTEM :
		       OP_TARGET_PROCESS;
}

static int create_recorder(struct import *import, struct op_error *err)
{
	const struct op_perf_description *description = &import->source.description;
	auto_free char *writer =
		op_format(PACKAGE_STRING ", from perf %s", description->perf_version ?: "");
	const struct op_run run = {
		.target = target_of(description),
		.separation = SEPARATION,
		.cpu_count = description->cpu_count,
		.window_ns = WINDOW,
		.start_ns = import->origin.first_wall_ns,
		.writer = op_trim(writer),
		.host = description->host,
		.architecture = description->architecture,
		.kernel_release = description->kernel_release,
		.cpu_name = description->cpu_name ?: "unknown",
		.command_line = description->command_line ?: "perf record",
		.events = import->source.events,
	};

	import->recorder =
		op_recorder_create(&import->host.host, import->dir, OP_UNPUBLISHED_SESSION, &run,
				   (struct op_bounds){ 0 }, &import->notices, err);
	return import->recorder ? 0 : -1;
}

static struct op_kernel_text place_kernel(struct import *import)
{
	const char *vmlinux = NULL;

	if (!import->origin.kallsyms || !import->source.beginning.kernel_address)
		return op_nameless_kernel(&import->origin);
	return op_keep_kernel(&import->host.host, import->dir, &vmlinux, &import->notices);
}

/* perf describes exactly the processes that it profiled, so the pipeline takes them all. */
static int create_pipeline(struct import *import, struct op_error *err)
{
	const struct op_pipeline_options options = {
		.source = &import->source.source,
		.host = &import->host.host,
		.images = op_recorder_image_sink(import->recorder),
		.batches = op_recorder_batch_sink(import->recorder),
		.notices = &import->notices,
		.target = OP_TARGET_SYSTEM,
		.kernel = place_kernel(import),
		.events = &import->source.events,
		.window_ns = WINDOW,
		.separation = SEPARATION,
	};

	import->pipeline = op_pipeline_create(&options, err);
	return import->pipeline ? 0 : -1;
}

static struct op_ledger ledger_of(const struct import *import)
{
	return op_aggregator_totals(op_pipeline_aggregator(import->pipeline)).ledger;
}

static void replay(struct import *import)
{
	const struct op_batch_sink sink = op_recorder_batch_sink(import->recorder);
	const struct timespec pause = op_ns_timespec(OP_MILLISECOND);

	op_pipeline_start(import->pipeline, NULL, import->source.first_time);
	op_progress_begin();
	while (!import->source.has_ended) {
		while (sink.is_behind(sink.context))
			nanosleep(&pause, NULL);
		op_pipeline_step(import->pipeline);
		op_progress("imported %s",
			    op_show_samples(ledger_of(import).counts[OP_STORED]).text);
	}
	op_pipeline_stop(import->pipeline);
	op_progress_end();
}

static void print_summary(const struct import *import)
{
	struct op_ledger ledger = ledger_of(import);
	auto_free char *next_line = op_next_command(import->request->session_dir);
	auto_words struct op_words losses = { 0 };

	op_describe_losses(&ledger, &losses);
	op_each (loss, &losses)
		op_log("while perf recorded, %s", *loss);
	op_log("imported %s of %s; next: %s", op_show_samples(ledger.counts[OP_STORED]).text,
	       op_show_time(import->source.time - import->source.first_time).text, next_line);
}

static int convert(struct import *import, FILE *file, struct op_error *err)
{
	const struct op_perf_import *request = import->request;
	struct stat status = { 0 };
	bool is_file = fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode);

	if (S_ISDIR(status.st_mode))
		return op_fail(err,
			       "%s was recorded with --threads, which cannot be imported; record "
			       "without that",
			       request->path);
	if (op_file_source_init(&import->source, file, &import->notices, err) < 0)
		return op_fail_within(err, "%s", file == stdin ? "the input" : request->path);
	op_origin_init(&import->origin, &import->source, &request->search,
		       is_file ? op_timespec_ns(status.st_mtim) : 0);
	op_recorded_host_init(&import->host, &import->origin, &import->source.beginning);
	import->dir = op_session_dir_open(request->session_dir ?: OP_LOCAL_SESSION_DIR, NULL, err);
	if (!import->dir || op_remove_temporary_sessions(import->dir, err) < 0 ||
	    create_recorder(import, err) < 0 || create_pipeline(import, err) < 0)
		return -1;

	const struct op_rotation rotation = op_plan_rotation(import->dir);

	if (op_rotate_sessions(&rotation, err) < 0)
		return -1;
	replay(import);
	if (op_recorder_finish(import->recorder, 0, err) < 0)
		return -1;

	struct op_recorder_health health = op_recorder_health(import->recorder);

	if (health.unwritten) {
		*err = health.failure;
		return -1;
	}
	print_summary(import);
	return 0;
}

int op_import_perf_data(const struct op_perf_import *request, struct op_error *err)
{
	struct import *import = &the_import;
	FILE *file = strcmp(request->path, "-") == 0 ? stdin : fopen(request->path, "re");

	if (!file)
		return op_fail_os(err, errno, "%s", request->path);
	import->request = request;

	int result = convert(import, file, err);
	struct op_error ignored;

	op_pipeline_destroy(import->pipeline);
	op_recorder_destroy(import->recorder);
	if (import->dir && op_remove_temporary_sessions(import->dir, &ignored) == 0)
		op_sweep_images(import->dir);
	op_session_dir_close(import->dir);
	op_recorded_host_deinit(&import->host);
	op_origin_deinit(&import->origin);
	op_file_source_deinit(&import->source);
	op_notices_deinit(&import->notices);
	fclose(file);
	return result;
}
