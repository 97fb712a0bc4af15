#include "libop/session/recovery.h"

#include "libutil/file.h"

void op_segment_info_complete(struct op_segment_info *info, const struct op_segment *segment)
{
	info->next_sequence = info->first_sequence;
	info->end_ns = info->start_ns;
	for (size_t i = 0; segment && i < segment->windows.count; i++) {
		const struct op_window_info *window = &segment->windows.items[i];

		op_segment_info_count(info, window->last_sequence, window->end_ns, &window->ledger);
	}
}

static int find_segment(int session_fd, uint32_t number, struct op_manifest *manifest,
			struct op_error *err)
{
	auto_segment struct op_segment *segment = op_segment_open(session_fd, number, NULL, err);

	manifest->next_segment = OP_MAX(manifest->next_segment, number + 1);
	if (!segment)
		return err->code && err->code != ENOENT ? -1 : 0;
	if (!segment->windows.count)
		return 0;

	struct op_segment_info *info = op_vector_add(&manifest->segments);

	info->number = number;
	info->run = segment->run.number;
	info->first_sequence = segment->windows.items[0].first_sequence;
	info->start_ns = segment->windows.items[0].start_ns;
	op_segment_info_complete(info, segment);
	if (!op_manifest_run(manifest, info->run))
		op_vector_push(&manifest->runs, op_run_copy(&segment->run));
	return 0;
}

static int compare_segments(const void *left, const void *right)
{
	const struct op_segment_info *a = left;
	const struct op_segment_info *b = right;

	return OP_COMPARE(a->first_sequence, b->first_sequence) ?: OP_COMPARE(a->number, b->number);
}

static int compare_runs(const void *left, const void *right)
{
	return OP_COMPARE(((const struct op_run *)left)->number,
			  ((const struct op_run *)right)->number);
}

/*
 * A merge that was cut off leaves windows in two segments. The older come first, and are removed
 * from the first on: so whichever starts earliest is of the set that is whole.
 */
static void drop_overlaps(struct op_manifest *manifest)
{
	uint64_t next_sequence = 1;
	size_t kept = 0;

	op_vector_sort(&manifest->segments, compare_segments);
	op_each (info, &manifest->segments) {
		if (info->first_sequence < next_sequence)
			continue;
		next_sequence = info->next_sequence;
		manifest->segments.items[kept++] = *info;
	}
	manifest->segments.count = kept;
	manifest->next_sequence = OP_MAX(manifest->next_sequence, next_sequence);
}

static int rebuild(int session_fd, struct op_manifest *manifest, struct op_error *err)
{
	auto_words struct op_words names = { 0 };
	uint32_t number;

	manifest->segments.count = 0;
	if (op_list_directory(session_fd, ".", &names) < 0)
		return op_fail_os(err, errno, "cannot list its segments");
	op_each (name, &names) {
		if (op_segment_number(*name, &number) &&
		    find_segment(session_fd, number, manifest, err) < 0)
			return -1;
	}
	if (!manifest->segments.count)
		return op_fail(err, "its manifest is damaged, and no segment can be read");
	drop_overlaps(manifest);
	op_vector_sort(&manifest->runs, compare_runs);
	op_each (run, &manifest->runs) {
		op_each (info, &manifest->segments) {
			if (info->run == run->number)
				run->end_ns = OP_MAX(run->end_ns, info->end_ns);
		}
	}
	op_vector_push(
		&manifest->runs.items[manifest->runs.count - 1].notices,
		((struct op_notice){ OP_WARNING,
				     op_strdup("the manifest was damaged, and was made anew from "
					       "the segments; earlier notices may be missing") }));
	return 0;
}

int op_manifest_load(int session_fd, struct op_manifest *manifest, struct op_error *err)
{
	if (op_manifest_read(session_fd, manifest, err) == 0)
		return 0;
	return err->code ? -1 : rebuild(session_fd, manifest, err);
}
