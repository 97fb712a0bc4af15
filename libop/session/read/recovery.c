#include "libop/session/read/recovery.h"

#include "libop/session/format/segment_files.h"
#include "libutil/directory.h"

#define DAMAGED_SUFFIX ".damaged"

void op_segment_info_complete(struct op_segment_info *info, const struct op_segment *segment)
{
	info->next_sequence = info->first_sequence;
	info->end_ns = info->start_ns;
	for (size_t i = 0; segment && i < segment->windows.count; i++) {
		const struct op_window_info *window = &segment->windows.items[i];

		op_segment_info_count(info, window->last_sequence, window->end_ns, &window->ledger);
	}
}

static void add_segment(struct op_manifest *manifest, uint32_t number,
			const struct op_segment *segment)
{
	struct op_segment_info *info = op_vector_add(&manifest->segments);

	info->number = number;
	info->run = segment->run.number;
	info->stack_table = segment->stacks.table;
	info->first_sequence = segment->windows.items[0].first_sequence;
	info->start_ns = segment->windows.items[0].start_ns;
	op_segment_info_complete(info, segment);
	if (!op_manifest_run(manifest, info->run))
		op_vector_push(&manifest->runs, op_run_copy(&segment->run));
}

static int find_segment(int session_fd, uint32_t number, struct op_manifest *manifest,
			struct op_error *err)
{
	auto_segment struct op_segment *segment = op_segment_open(session_fd, number, NULL, err);

	manifest->next_segment = OP_MAX(manifest->next_segment, number + 1);
	if (!segment)
		return op_error_is_data_loss(err) ? 0 : -1;
	if (segment->windows.count)
		add_segment(manifest, number, segment);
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
 * An interrupted merge leaves some windows in both its sources and its results. The results are
 * complete before any source is removed, and sources are removed in order. So of two segments that
 * overlap, the one that starts first, or else the older one, belongs to a complete set.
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

static void warn(struct op_manifest *manifest, char *text)
{
	op_vector_push(&op_manifest_last_run(manifest)->notices,
		       ((struct op_notice){ OP_WARNING, text }));
}

/* Call after adding segments. It sorts them, and ends each run with its last window. */
static void settle(struct op_manifest *manifest)
{
	drop_overlaps(manifest);
	op_vector_sort(&manifest->runs, compare_runs);
	op_each (run, &manifest->runs) {
		op_each (info, &manifest->segments) {
			if (info->run == run->number)
				run->end_ns = OP_MAX(run->end_ns, info->end_ns);
		}
	}
}

struct segment_numbers {
	OP_VECTOR_FIELDS(uint32_t);
};

static int list_segments(int dir_fd, const char *path, struct segment_numbers *numbers)
{
	auto_words struct op_words names = { 0 };
	uint32_t number;

	if (op_list_directory(dir_fd, path, &names) < 0)
		return -1;
	op_words_sort(&names);
	op_each (name, &names) {
		if (op_segment_number(*name, &number))
			op_vector_push(numbers, number);
	}
	return 0;
}

/* On entry, err says why the manifest could not be read. */
static int rebuild(int session_fd, struct op_manifest *manifest, struct op_error *err)
{
	auto_vector struct segment_numbers numbers = { 0 };
	bool is_missing = err->kind == OP_ERROR_NOT_FOUND;
	const char *state = is_missing ? "missing" : "damaged";

	manifest->segments.count = 0;
	if (list_segments(session_fd, ".", &numbers) < 0)
		return op_fail_os(err, errno, "cannot list its segments");
	if (is_missing && !numbers.count)
		return -1;
	op_each (number, &numbers) {
		if (find_segment(session_fd, *number, manifest, err) < 0)
			return -1;
	}
	if (!manifest->segments.count)
		return op_fail_as(err, OP_ERROR_DAMAGED,
				  "its manifest is %s, and no segment can be read", state);
	settle(manifest);
	warn(manifest,
	     op_format("the manifest was %s, and was made anew from the segments; earlier "
		       "notices may be missing",
		       state));
	return 0;
}

int op_manifest_load(int session_fd, struct op_manifest *manifest, struct op_error *err)
{
	if (op_manifest_read(session_fd, manifest, err) == 0)
		return 0;
	return op_error_is_data_loss(err) ? rebuild(session_fd, manifest, err) : -1;
}

/*
 * Renames an unreadable segment, and returns 1. It returns 0 for one with nothing but an index,
 * which holds no samples to save.
 */
static int set_aside(int session_fd, uint32_t number, struct op_manifest *manifest,
		     struct op_error *err)
{
	struct op_file_name name = op_segment_name(number);
	auto_free char *new_name = op_format("%s" DAMAGED_SUFFIX, name.text);
	auto_words struct op_words files = { 0 };

	if (op_list_directory(session_fd, name.text, &files) < 0)
		return op_fail_os(err, errno, "cannot list segment %s", name.text);
	if (files.count == (size_t)op_words_contain(&files, OP_INDEX_FILE))
		return 0;
	if (renameat(session_fd, name.text, session_fd, new_name) < 0)
		return op_fail_os(err, errno, "cannot rename segment %s", name.text);
	if (manifest->runs.count)
		warn(manifest,
		     op_format("a segment could not be read, and was renamed to %s", new_name));
	return 1;
}

/*
 * Only its unreadable index could say which stack table a segment that was set aside has used. So
 * it gets each table that it may have used, unless a listed segment still needs that.
 */
static void set_aside_stack_tables(int session_fd, uint32_t segment,
				   const struct op_manifest *manifest)
{
	auto_words struct op_words names = { 0 };
	uint32_t table;

	op_list_directory(session_fd, ".", &names);
	op_each (name, &names) {
		if (!op_stack_table_number(*name, &table) || table > segment ||
		    op_manifest_uses_stack_table(manifest, table))
			continue;

		auto_free char *new_path =
			op_format("%s" DAMAGED_SUFFIX "/%s", op_segment_name(segment).text, *name);

		renameat(session_fd, *name, session_fd, new_path);
	}
}

int op_manifest_adopt_unlisted(int session_fd, struct op_manifest *manifest, struct op_error *err)
{
	auto_vector struct segment_numbers numbers = { 0 };
	auto_vector struct segment_numbers renamed = { 0 };
	size_t listed = manifest->segments.count;

	if (list_segments(session_fd, ".", &numbers) < 0)
		return op_fail_os(err, errno, "cannot list its segments");
	op_each (number, &numbers) {
		manifest->next_segment = OP_MAX(manifest->next_segment, *number + 1);
		if (op_manifest_lists_segment(manifest, *number))
			continue;

		auto_segment struct op_segment *segment =
			op_segment_open(session_fd, *number, NULL, err);

		if (!segment && !op_error_is_data_loss(err))
			return -1;
		if (!segment || (!segment->windows.count && segment->damaged_blocks)) {
			int was_renamed = set_aside(session_fd, *number, manifest, err);

			if (was_renamed < 0)
				return -1;
			if (was_renamed)
				op_vector_push(&renamed, *number);
		} else if (segment->windows.count &&
			   segment->windows.items[0].first_sequence >= manifest->next_sequence) {
			add_segment(manifest, *number, segment);
		}
	}
	if (manifest->segments.count > listed) {
		settle(manifest);
		warn(manifest, op_strdup("the manifest was out of date, and the segments that it "
					 "lacked were added to it"));
	}
	op_each (number, &renamed)
		set_aside_stack_tables(session_fd, *number, manifest);
	return 0;
}

bool op_is_session(const char *path)
{
	auto_free char *manifest = op_format("%s/" OP_MANIFEST_FILE, path);
	auto_vector struct segment_numbers numbers = { 0 };

	if (access(manifest, F_OK) == 0 || errno == EACCES)
		return true;
	return list_segments(AT_FDCWD, path, &numbers) == 0 && numbers.count;
}
