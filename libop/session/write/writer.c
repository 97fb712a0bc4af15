#include "libop/session/write/writer.h"

#include "libop/session/format/segment_files.h"
#include "libop/session/read/recovery.h"
#include "libop/session/write/reserve.h"
#include "libop/session/write/writer_private.h"
#include "libutil/file.h"
#include "libutil/units.h"

/*
 * Segments share a stack table for at most this long, so that stacks which no longer occur are
 * eventually deleted.
 */
#define STACK_TABLE_SPAN OP_HOUR

/* The most bytes that a window without samples adds to an index. */
enum { LOSS_WINDOW_SIZE = 160 };

/* A killed writer leaves its last segment open, with the totals only in its index. */
static int close_abandoned_segment(struct op_session_writer *writer, struct op_error *err)
{
	struct op_manifest *manifest = &writer->manifest;

	op_each (info, &manifest->segments) {
		if (info->next_sequence)
			continue;

		auto_segment struct op_segment *segment = op_segment_open(
			writer->fd, info->number, op_manifest_run(manifest, info->run), err);

		if (!segment && !op_error_is_data_loss(err))
			return -1;
		op_segment_info_complete(info, segment);
		manifest->next_sequence = OP_MAX(manifest->next_sequence, info->next_sequence);
	}
	return 0;
}

static int begin_run(struct op_session_writer *writer, const struct op_run *run,
		     struct op_error *err)
{
	struct op_manifest *manifest = &writer->manifest;

	if (op_manifest_load(writer->fd, manifest, err) < 0 &&
	    (err->kind != OP_ERROR_NOT_FOUND || op_manifest_init(manifest, err) < 0))
		return -1;
	if (op_manifest_ensure_uuid(manifest, err) < 0 ||
	    close_abandoned_segment(writer, err) < 0 ||
	    op_manifest_adopt_unlisted(writer->fd, manifest, err) < 0)
		return -1;
	op_reserve_remove(writer->fd);

	struct op_run copy = op_run_copy(run);

	copy.number = manifest->runs.count ? op_session_writer_run(writer)->number + 1 : 1;
	op_vector_push(&manifest->runs, copy);
	if (op_manifest_check_rewritable(manifest, err) < 0 ||
	    op_session_writer_save_run(writer, err) < 0)
		return -1;
	op_remove_litter(writer);
	return 0;
}

struct op_session_writer *op_session_writer_open(int samples_fd, const char *name,
						 const struct op_run *run,
						 const struct op_ownership *ownership,
						 struct op_error *err)
{
	struct op_session_writer *writer = op_new(struct op_session_writer);

	writer->ownership = *ownership;
	op_session_writer_limit_segments(writer, UINT64_MAX, UINT64_MAX);
	writer->fd = op_private_directory(samples_fd, name, ownership);
	if (writer->fd < 0)
		op_error_set(err, errno, "cannot create its directory");
	if (writer->fd < 0 || begin_run(writer, run, err) < 0) {
		op_session_writer_destroy(writer);
		return NULL;
	}
	return writer;
}

void op_session_writer_destroy(struct op_session_writer *writer)
{
	if (!writer)
		return;
	if (writer->wants_reserve)
		op_reserve_remove(writer->fd);
	op_segment_writer_destroy(writer->segment);
	op_stack_table_deinit(&writer->stacks);
	op_manifest_deinit(&writer->manifest);
	op_close(&writer->fd);
	free(writer);
}

struct op_run *op_session_writer_run(struct op_session_writer *writer)
{
	return op_manifest_last_run(&writer->manifest);
}

void op_session_writer_mark_excerpt(struct op_session_writer *writer)
{
	writer->manifest.is_excerpt = true;
}

int op_session_writer_save_run(struct op_session_writer *writer, struct op_error *err)
{
	return op_manifest_write(writer->fd, &writer->manifest, &writer->ownership, err);
}

int op_session_writer_sync(struct op_session_writer *writer, struct op_error *err)
{
	return writer->segment ? op_segment_writer_sync(writer->segment, err) : 0;
}

static int fill_reserve(struct op_session_writer *writer, struct op_error *err)
{
	auto_buffer struct op_buffer manifest = { 0 };

	op_manifest_encode(&writer->manifest, &manifest);
	writer->has_reserve = op_reserve_fill(writer->fd, manifest.count, &writer->ownership) == 0;
	return writer->has_reserve ? 0 : op_fail_os(err, errno, "cannot write samples");
}

void op_session_writer_keep_reserve(struct op_session_writer *writer)
{
	struct op_error ignored;

	writer->wants_reserve = true;
	fill_reserve(writer, &ignored);
}

/* Falls back on the reserve. It is used when writing begins to fail, and at the end of the run. */
static int save_run_from_reserve(struct op_session_writer *writer, struct op_error *err)
{
	auto_buffer struct op_buffer manifest = { 0 };

	if (op_session_writer_save_run(writer, err) == 0)
		return 0;
	op_manifest_encode(&writer->manifest, &manifest);
	writer->has_reserve = false;
	return op_reserve_write_manifest(writer->fd, &manifest, &writer->ownership);
}

/* Changes the manifest in memory only. A segment that holds no window is removed. */
static int close_segment(struct op_session_writer *writer, struct op_error *err)
{
	struct op_manifest *manifest = &writer->manifest;

	if (!writer->segment)
		return 0;

	int result = op_segment_writer_sync(writer->segment, err);

	op_segment_writer_destroy(op_take(&writer->segment));
	writer->outage.room = 0;
	manifest->next_sequence = writer->progress.next_sequence;
	if (writer->progress.next_sequence == writer->progress.first_sequence) {
		manifest->segments.count--;
		op_remove_unlisted_segment(writer, &writer->progress);
	} else {
		manifest->segments.items[manifest->segments.count - 1] = writer->progress;
	}
	return result;
}

/* Puts the segment that has just been created into the manifest, in memory. */
static void list_open_segment(struct op_session_writer *writer, uint32_t number, uint64_t start_ns)
{
	writer->progress = (struct op_segment_info){
		.number = number,
		.run = op_session_writer_run(writer)->number,
		.first_sequence = writer->manifest.next_sequence,
		.start_ns = start_ns,
		.stack_table = writer->stacks.number,
	};
	op_vector_push(&writer->manifest.segments, writer->progress);
	writer->progress.next_sequence = writer->progress.first_sequence;
}

static void begin_stack_table(struct op_session_writer *writer, uint32_t number, uint64_t start_ns)
{
	op_stack_table_deinit(&writer->stacks);
	op_stack_table_init(&writer->stacks, writer->fd, number, &writer->ownership);
	writer->stacks_start_ns = start_ns;
}

/*
 * Whether a segment that starts at this time should go on with the current stack table. A table is
 * removed only with the last segment that uses it, so it must keep to the limits of one segment.
 */
static bool should_share_stacks(const struct op_session_writer *writer, uint64_t start_ns)
{
	const struct op_stack_table *stacks = &writer->stacks;
	uint64_t longest_span = OP_MIN(STACK_TABLE_SPAN, writer->longest_span);

	return stacks->nodes.count && !op_stack_table_is_full(stacks, 1) &&
	       op_manifest_uses_stack_table(&writer->manifest, stacks->number) &&
	       stacks->files.space < writer->largest_space / 2 &&
	       start_ns >= writer->stacks_start_ns &&
	       start_ns - writer->stacks_start_ns + OP_SEGMENT_SPAN <= longest_span;
}

static int open_segment(struct op_session_writer *writer, uint64_t start_ns, struct op_error *err)
{
	uint32_t number = writer->manifest.next_segment++;

	if (!should_share_stacks(writer, start_ns))
		begin_stack_table(writer, number, start_ns);
	writer->segment = op_segment_writer_create(number, op_session_writer_run(writer),
						   &writer->stacks, err);
	if (!writer->segment)
		return -1;
	list_open_segment(writer, number, start_ns);

	/* The manifest has grown, so the reserve must be filled again with larger drafts. */
	if (writer->manifest.segments.count > 1)
		writer->has_reserve = false;
	return op_session_writer_save_run(writer, err);
}

static int open_reserved_segment(struct op_session_writer *writer, struct op_error *err)
{
	uint32_t number = writer->manifest.next_segment++;
	int fd = op_reserve_take_segment(writer->fd, op_segment_name(number).text);

	writer->has_reserve = false;
	if (fd < 0)
		return op_fail_os(err, errno, "cannot create a segment");
	begin_stack_table(writer, number, writer->outage.told_until_ns);
	writer->segment = op_segment_writer_create_in(fd, op_session_writer_run(writer),
						      &writer->stacks, err);
	if (!writer->segment) {
		op_remove_segment(writer, op_segment_name(number).text);
		return -1;
	}
	list_open_segment(writer, number, writer->outage.told_until_ns);
	writer->outage.room = OP_RESERVED_FOR_WINDOWS / LOSS_WINDOW_SIZE;
	return save_run_from_reserve(writer, err);
}

static bool needs_new_segment(const struct op_session_writer *writer, uint64_t start_ns)
{
	/* Spans are aligned, so that a segment's windows can later merge into whole minutes. */
	return !writer->segment || op_segment_writer_is_full(writer->segment, 1) ||
	       start_ns < writer->progress.start_ns ||
	       start_ns - writer->progress.start_ns >= writer->longest_span ||
	       op_segment_writer_space(writer->segment) + writer->stacks.files.space >=
		       writer->largest_space ||
	       start_ns / OP_SEGMENT_SPAN != writer->progress.start_ns / OP_SEGMENT_SPAN;
}

static int change_segment(struct op_session_writer *writer, uint64_t start_ns, struct op_error *err)
{
	if (writer->segment)
		op_segment_writer_add_totals(writer->segment, writer->progress.number);
	return close_segment(writer, err) < 0 ? -1 : open_segment(writer, start_ns, err);
}

static int append_window(struct op_session_writer *writer, const struct op_window *window,
			 struct op_error *err)
{
	uint64_t sequence = writer->progress.next_sequence;

	if (op_segment_writer_add(writer->segment, window, sequence, sequence, err) < 0)
		return -1;
	op_segment_info_count(&writer->progress, sequence, window->end_ns, &window->ledger);
	writer->unwritten = (struct op_ledger){ 0 };
	return 0;
}

static int write_window(struct op_session_writer *writer, const struct op_window *window,
			struct op_error *err)
{
	struct op_error ignored;

	/* A failure would close the reserved segment, so first there must be a new reserve. */
	if (writer->wants_reserve && !writer->has_reserve && fill_reserve(writer, err) < 0 &&
	    writer->outage.room)
		return -1;
	if ((needs_new_segment(writer, window->start_ns) &&
	     change_segment(writer, window->start_ns, err) < 0) ||
	    append_window(writer, window, err) < 0) {
		/* Any file may now end in half a block, so nothing more can be appended to it. */
		close_segment(writer, &ignored);
		op_stack_table_deinit(&writer->stacks);
		return -1;
	}
	return 0;
}

void op_session_writer_count_unwritten(struct op_session_writer *writer,
				       const struct op_ledger *ledger)
{
	op_ledger_add(&writer->unwritten, ledger);
	writer->unwritten.counts[OP_UNWRITTEN] += writer->unwritten.counts[OP_STORED];
	writer->unwritten.counts[OP_STORED] = 0;
}

int op_session_writer_add(struct op_session_writer *writer, const struct op_window *window,
			  struct op_error *err)
{
	struct op_window with_debts = *window;
	struct op_outage *outage = &writer->outage;

	op_ledger_add(&with_debts.ledger, &writer->unwritten);
	if (op_ledger_is_empty(&with_debts.ledger) && !window->links.count)
		return 0;
	if (write_window(writer, &with_debts, err) == 0) {
		*outage = (struct op_outage){ 0 };
		return 0;
	}
	if (!outage->start_ns)
		outage->start_ns = outage->told_until_ns = window->start_ns;
	outage->end_ns = OP_MAX(window->end_ns, outage->end_ns);
	op_session_writer_count_unwritten(writer, &window->ledger);
	return -1;
}

/*
 * The reserve is small and an outage may last for months, so each loss record must cover at least a
 * quarter as long as the outage before it. A dump gets a record at once, unless few are left.
 */
static bool is_loss_due(const struct op_outage *outage, enum op_urgency urgency)
{
	enum { GROWTH = 4, KEPT_FROM_REQUESTS = 100 };

	if (urgency == OP_LAST_CHANCE ||
	    (urgency == OP_ASKED_FOR && outage->room > KEPT_FROM_REQUESTS))
		return true;
	return outage->room > 1 && outage->end_ns - outage->told_until_ns >=
					   (outage->told_until_ns - outage->start_ns) / GROWTH;
}

void op_session_writer_tell_loss(struct op_session_writer *writer, enum op_urgency urgency)
{
	struct op_outage *outage = &writer->outage;
	const struct op_window loss = { .start_ns = outage->told_until_ns,
					.end_ns = outage->end_ns,
					.ledger = writer->unwritten };
	struct op_error ignored;

	if (op_ledger_is_empty(&writer->unwritten))
		return;
	if (!writer->segment && open_reserved_segment(writer, &ignored) < 0) {
		close_segment(writer, &ignored);
		return;
	}
	if (!is_loss_due(outage, urgency))
		return;
	if (append_window(writer, &loss, &ignored) < 0) {
		close_segment(writer, &ignored);
		return;
	}
	outage->told_until_ns = outage->end_ns;
	outage->room--;
}

void op_session_writer_limit_segments(struct op_session_writer *writer, uint64_t span_ns,
				      uint64_t space)
{
	writer->longest_span = span_ns;
	writer->largest_space = space;
}

int op_session_writer_fd(const struct op_session_writer *writer)
{
	return writer->fd;
}

const struct op_manifest *op_session_writer_manifest(const struct op_session_writer *writer)
{
	return &writer->manifest;
}

bool op_session_writer_is_writing(const struct op_session_writer *writer)
{
	return writer->segment && !writer->outage.start_ns;
}

uint64_t op_session_writer_open_space(const struct op_session_writer *writer)
{
	return writer->segment ? op_segment_writer_space(writer->segment) : 0;
}

void op_session_writer_cancel(struct op_session_writer *writer)
{
	struct op_error ignored;

	if (writer->progress.run)
		return;
	op_run_deinit(op_session_writer_run(writer));
	writer->manifest.runs.count--;
	op_session_writer_save_run(writer, &ignored);
}

int op_session_writer_finish(struct op_session_writer *writer, uint64_t end_ns,
			     struct op_error *err)
{
	const struct op_window empty = { .start_ns = end_ns, .end_ns = end_ns };

	struct op_error later;
	int result = op_session_writer_add(writer, &empty, err);

	op_session_writer_tell_loss(writer, OP_LAST_CHANCE);
	if (close_segment(writer, result < 0 ? &later : err) < 0)
		result = -1;

	/* A run whose losses could not be recorded must not look complete. */
	if (op_ledger_is_empty(&writer->unwritten))
		op_session_writer_run(writer)->end_ns = end_ns;
	return save_run_from_reserve(writer, result < 0 ? &later : err) < 0 ? -1 : result;
}
