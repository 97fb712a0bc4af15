#include "libop/session/write/merge.h"

#include "libop/session/read/jit_moments.h"
#include "libop/session/read/window_reader.h"
#include "libop/session/write/segment_writer.h"

/* A merged window ends early at this many entries, nodes and links, to bound the memory. */
enum { LARGEST_MERGED_WINDOW = 192 * 1024 };

struct merger {
	struct op_merge_job *job;
	struct op_segment_writer *writer;
	struct op_stack_table stacks;
	struct op_jit_moments moments;

	struct op_window window;
	uint64_t first_sequence; /* 0 while the window is empty */
	uint64_t last_sequence;
};

/*
 * The factor by which the bounds on memory are raised. Where the same stacks recur, as on a large
 * server, holding all of them at once saves most of the disk space. Where few come twice, as in a
 * compiler, it would only cost memory.
 */
static unsigned limit_factor(const struct op_window *window)
{
	enum { WORTHWHILE_REPEATS = 3, RAISED = 4 };

	return window->ledger.counts[OP_STORED] >= WORTHWHILE_REPEATS * window->entries.count ?
		       RAISED :
		       1;
}

static int finish_segment(struct merger *merger, struct op_error *err)
{
	if (!merger->writer)
		return 0;
	op_segment_writer_add_totals(merger->writer, merger->stacks.number);

	int result = op_segment_writer_sync(merger->writer, err);

	op_segment_writer_destroy(op_take(&merger->writer));
	op_stack_table_deinit(&merger->stacks);
	return result;
}

static int begin_segment(struct merger *merger, struct op_error *err)
{
	struct op_merge_job *job = merger->job;

	op_vector_push(&job->results, ((struct op_segment_info){
					      .number = job->next_number,
					      .run = job->run->number,
					      .first_sequence = merger->first_sequence,
					      .start_ns = merger->window.start_ns,
					      .resolution_ns = job->resolution_ns,
					      .stack_table = job->next_number,
				      }));
	op_stack_table_init(&merger->stacks, job->session_fd, job->next_number, job->ownership);
	merger->writer =
		op_segment_writer_create(job->next_number++, job->run, &merger->stacks, err);
	return merger->writer ? 0 : -1;
}

static int write_window(struct merger *merger, struct op_error *err)
{
	struct op_merge_job *job = merger->job;
	const struct op_window *window = &merger->window;

	if (!merger->first_sequence)
		return 0;
	if ((!merger->writer && begin_segment(merger, err) < 0) ||
	    op_segment_writer_add(merger->writer, window, merger->first_sequence,
				  merger->last_sequence, err) < 0)
		return -1;

	struct op_segment_info *info = &job->results.items[job->results.count - 1];

	info->start_ns = OP_MIN(info->start_ns, window->start_ns);
	op_segment_info_count(info, merger->last_sequence, window->end_ns, &window->ledger);
	merger->first_sequence = 0;
	return op_segment_writer_is_full(merger->writer, limit_factor(window)) ?
		       finish_segment(merger, err) :
		       0;
}

/* Whether the next window can be added to the one being built. Its moments must stay in range. */
static bool belongs(const struct merger *merger, const struct op_window_info *next)
{
	const struct op_window *window = &merger->window;
	uint64_t resolution = merger->job->resolution_ns;
	size_t items = window->entries.count + window->nodes.count + window->links.count;

	return merger->first_sequence && strcmp(next->mark, window->mark) == 0 &&
	       next->start_ns / resolution == window->start_ns / resolution &&
	       (next->monotonic_start - window->monotonic_start) / OP_MILLISECOND <
		       OP_LAST_MOMENT / 2 &&
	       items < (size_t)limit_factor(window) * LARGEST_MERGED_WINDOW;
}

static int add_window(struct merger *merger, struct op_window_reader *reader,
		      const struct op_window_info *info, struct op_error *err)
{
	bool continues = belongs(merger, info);

	if (!continues) {
		if (write_window(merger, err) < 0)
			return -1;
		op_jit_moments_begin(&merger->moments, info->monotonic_start);
		merger->first_sequence = info->first_sequence;
	}
	merger->last_sequence = info->last_sequence;
	return continues ? op_window_reader_add(reader, &merger->window, err) :
			   op_window_reader_next(reader, &merger->window, err);
}

static int add_segment(struct merger *merger, const struct op_segment_info *info,
		       struct op_error *err)
{
	auto_segment struct op_segment *segment =
		op_segment_open(merger->job->session_fd, info->number, merger->job->run, err);
	op_auto(op_window_reader_deinit) struct op_window_reader reader = { 0 };
	uint64_t samples = 0;

	if (!segment || op_window_reader_init(&reader, segment, NULL, NULL, err) < 0)
		return -1;
	reader.moments = &merger->moments;
	op_each (window, &segment->windows) {
		samples += window->ledger.counts[OP_STORED];
		if (add_window(merger, &reader, window, err) < 0)
			return -1;
	}
	if (segment->damaged_blocks || reader.unreadable || samples != info->samples)
		return op_fail_damaged(err, "segment %u is damaged", info->number);
	return 0;
}

int op_merge_segments(struct op_merge_job *job, struct op_error *err)
{
	struct merger merger = { .job = job, .moments.images_fd = job->images_fd };
	int result = 0;

	for (size_t i = 0; i < job->source_count && result == 0; i++)
		result = add_segment(&merger, &job->sources[i], err);
	if (result == 0)
		result = write_window(&merger, err) < 0 ? -1 : finish_segment(&merger, err);
	op_segment_writer_destroy(merger.writer);
	op_stack_table_deinit(&merger.stacks);
	op_jit_moments_deinit(&merger.moments);
	op_window_deinit(&merger.window);
	return result;
}
