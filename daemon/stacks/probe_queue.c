#include "daemon/stacks/probe_queue.h"

#include "daemon/stacks/probe.h"
#include "libutil/errand.h"

/* The job of the errand that reads the file. If that hangs, it outlives its probe. */
struct inspection {
	const struct op_host *host;
	struct op_live_image *image;
	struct op_image_user user;
	bool was_read;
	struct op_runtime *runtime;
};

struct op_queued_probe {
	struct op_lookup lookup;
	struct inspection inspection;
};

static void destroy_probe(struct op_queued_probe *probe)
{
	op_live_image_release(probe->inspection.image);
	free(probe->inspection.runtime);
	free(probe);
}

void op_probe_queue_deinit(struct op_probe_queue *queue)
{
	op_each (probe, &queue->pending)
		destroy_probe(*probe);
	op_vector_deinit(&queue->pending);
}

static void inspect_file(void *job)
{
	struct inspection *inspection = job;
	struct op_error ignored;
	auto_close int fd = op_live_image_open(inspection->image, inspection->host,
					       &inspection->user, &ignored);

	inspection->was_read = fd >= 0;
	if (fd >= 0)
		inspection->runtime =
			op_runtime_probe(fd, op_language_by_file_name(inspection->image->path));
}

static void destroy_inspection(void *job)
{
	auto_free struct inspection *inspection = job;

	op_live_image_release(inspection->image);
	free(inspection->runtime);
}

static void run_probe(struct op_lookup *lookup)
{
	struct op_queued_probe *probe = (struct op_queued_probe *)lookup;
	struct inspection *inspection = op_new(struct inspection);
	const struct op_errand errand = { inspect_file, destroy_inspection, inspection,
					  .path = probe->inspection.image->path };
	struct op_error ignored;

	*inspection = probe->inspection;
	op_live_image_hold(inspection->image);
	if (op_errand_run(&errand, &ignored) < 0)
		return;
	probe->inspection.was_read = inspection->was_read;
	probe->inspection.runtime = op_take(&inspection->runtime);
	destroy_inspection(inspection);
}

void op_probe_queue_add(struct op_probe_queue *queue, const struct op_task *task,
			const struct op_mapping *mapping)
{
	struct op_queued_probe *probe = op_new(struct op_queued_probe);

	probe->lookup.run = run_probe;
	probe->inspection = (struct inspection){ queue->host, op_live_image_hold(mapping->image),
						 .user = op_task_as_user(task, mapping) };
	mapping->image->draining.probe_state = OP_PROBE_RUNNING;
	op_vector_push(&queue->pending, probe);
	op_lookup_start(queue->thread, &probe->lookup);
}

void op_probe_queue_collect(struct op_probe_queue *queue)
{
	size_t done = 0;

	/* Probes finish in the order in which they were started. */
	for (; done < queue->pending.count; done++) {
		struct op_queued_probe *probe = queue->pending.items[done];

		if (!probe->lookup.is_done)
			break;
		probe->inspection.image->draining.runtime = op_take(&probe->inspection.runtime);
		probe->inspection.image->draining.probe_state =
			probe->inspection.was_read ? OP_PROBE_DONE : OP_PROBE_UNDECIDED;
		destroy_probe(probe);
	}
	op_vector_drop_first(&queue->pending, done);
}
