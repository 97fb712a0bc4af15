/* Takes segments out of a session: old ones, merged ones, and those that were never completed. */
#include "libop/session/format/segment_files.h"
#include "libop/session/write/merge.h"
#include "libop/session/write/writer.h"
#include "libop/session/write/writer_private.h"
#include "libutil/directory.h"
#include "libutil/file.h"

#define DOOMED_SEGMENT ".removed"

/* It is renamed first, so that a reader never takes a half-removed segment for a damaged one. */
void op_remove_segment(const struct op_session_writer *writer, const char *name)
{
	op_remove_tree(writer->fd, DOOMED_SEGMENT);
	if (renameat(writer->fd, name, writer->fd, DOOMED_SEGMENT) == 0)
		op_remove_tree(writer->fd, DOOMED_SEGMENT);
}

/* For a segment that was never completed. Its stack table goes too, unless it had earlier users. */
void op_remove_unlisted_segment(const struct op_session_writer *writer,
				const struct op_segment_info *info)
{
	op_remove_segment(writer, op_segment_name(info->number).text);
	if (info->stack_table == info->number)
		op_stack_table_remove(writer->fd, info->stack_table);
}

struct listed_number {
	uint64_t key;
};

/*
 * Removes the segments that the manifest does not list, the oldest first, and then the stack tables
 * that no listed segment uses. In this order, a segment that is still there has its stacks.
 */
void op_remove_litter(const struct op_session_writer *writer)
{
	auto_words struct op_words names = { 0 };
	OP_TABLE(struct listed_number) segments = { 0 };
	OP_TABLE(struct listed_number) tables = { 0 };
	uint32_t number;

	op_each (info, &writer->manifest.segments) {
		op_table_get(&segments, &(uint64_t){ info->number });
		op_table_get(&tables, &(uint64_t){ info->stack_table });
	}
	op_remove_tree(writer->fd, DOOMED_SEGMENT);
	op_list_directory(writer->fd, ".", &names);
	op_words_sort(&names);
	op_each (name, &names) {
		if (op_segment_number(*name, &number) &&
		    !op_table_find(&segments, &(uint64_t){ number }))
			op_remove_segment(writer, *name);
	}
	op_each (name, &names) {
		if (op_stack_table_number(*name, &number) &&
		    !op_table_find(&tables, &(uint64_t){ number }))
			op_stack_table_remove(writer->fd, number);
	}
	op_table_deinit(&segments);
	op_table_deinit(&tables);
}

/* Writes a copy of the manifest with another list of segments, and adopts it if that succeeds. */
static int commit(struct op_session_writer *writer, struct op_manifest *changed,
		  struct op_error *err)
{
	if (op_manifest_write(writer->fd, changed, &writer->ownership, err) < 0) {
		op_vector_deinit(&changed->segments);
		return -1;
	}
	op_vector_deinit(&writer->manifest.segments);
	writer->manifest = *changed;
	op_remove_litter(writer);
	return 0;
}

/* The change reaches the disk when the manifest is next written. */
static void forget_runs_without_segments(struct op_manifest *manifest)
{
	size_t gone = 0;

	while (gone + 1 < manifest->runs.count &&
	       (!manifest->segments.count ||
		manifest->runs.items[gone].number < manifest->segments.items[0].run))
		op_run_deinit(&manifest->runs.items[gone++]);
	manifest->runs.count -= gone;
	memmove(manifest->runs.items, manifest->runs.items + gone,
		manifest->runs.count * sizeof(*manifest->runs.items));
}

int op_session_writer_drop(struct op_session_writer *writer, size_t count, struct op_error *err)
{
	const struct op_segment_info *segments = writer->manifest.segments.items;
	struct op_manifest changed = writer->manifest;

	memset(&changed.segments, 0, sizeof(changed.segments));
	for (size_t i = count; i < writer->manifest.segments.count; i++)
		op_vector_push(&changed.segments, segments[i]);
	for (size_t i = 0; i < count; i++) {
		changed.dropped_samples += segments[i].samples;
		changed.dropped_until_ns = segments[i].end_ns;
	}

	/* On a full disk there is no room for a new manifest until a segment has been removed. */
	if (!op_session_writer_is_writing(writer) && op_session_writer_save_run(writer, err) < 0 &&
	    op_is_disk_full(err->code)) {
		op_remove_segment(writer, op_segment_name(segments[0].number).text);
		if (!op_manifest_uses_stack_table(&changed, segments[0].stack_table))
			op_stack_table_remove(writer->fd, segments[0].stack_table);
	}
	if (commit(writer, &changed, err) < 0)
		return -1;
	forget_runs_without_segments(&writer->manifest);
	return 0;
}

int op_session_writer_merge(struct op_session_writer *writer, size_t first, size_t count,
			    uint64_t resolution_ns, int images_fd, struct op_error *err)
{
	struct op_manifest *manifest = &writer->manifest;
	const struct op_segment_info *segments = manifest->segments.items;
	struct op_merge_job job = {
		.session_fd = writer->fd,
		.images_fd = images_fd,
		.ownership = &writer->ownership,
		.run = op_manifest_run(manifest, segments[first].run),
		.sources = segments + first,
		.source_count = count,
		.resolution_ns = resolution_ns,
		.next_number = manifest->next_segment,
	};
	int result = op_merge_segments(&job, err);

	manifest->next_segment = job.next_number;
	if (result < 0) {
		op_each (info, &job.results)
			op_remove_unlisted_segment(writer, info);
		op_vector_deinit(&job.results);
		return -1;
	}

	struct op_manifest changed = *manifest;

	memset(&changed.segments, 0, sizeof(changed.segments));
	for (size_t i = 0; i < first; i++)
		op_vector_push(&changed.segments, segments[i]);
	op_each (info, &job.results)
		op_vector_push(&changed.segments, *info);
	for (size_t i = first + count; i < manifest->segments.count; i++)
		op_vector_push(&changed.segments, segments[i]);
	op_vector_deinit(&job.results);
	return commit(writer, &changed, err);
}
