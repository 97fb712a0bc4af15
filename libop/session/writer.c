#include "libop/session/writer.h"

#include "libop/session/segment.h"
#include "libop/session/segment_writer.h"
#include "libutil/file.h"
#include "libutil/units.h"

struct op_session_writer {
	int fd;
	struct op_ownership ownership;
	struct op_manifest manifest;
	struct op_segment_writer *segment;
	struct op_segment_info progress; /* of the open segment, which is the manifest's last */
	struct op_ledger unwritten;
};

static void count_window(struct op_segment_info *info, uint64_t last_sequence, uint64_t end_ns,
			 const struct op_ledger *ledger)
{
	info->next_sequence = last_sequence + 1;
	info->end_ns = OP_MAX(info->end_ns, end_ns);
	info->samples += ledger->counts[OP_STORED];
}

/* A killed writer leaves its last segment open, with the totals only in its index. */
static void close_abandoned_segment(struct op_session_writer *writer)
{
	struct op_manifest *manifest = &writer->manifest;
	struct op_error ignored;

	op_each (info, &manifest->segments) {
		if (info->next_sequence)
			continue;

		auto_segment struct op_segment *segment = op_segment_open(
			writer->fd, info->number, op_manifest_run(manifest, info->run), &ignored);

		info->next_sequence = info->first_sequence;
		info->end_ns = info->start_ns;
		for (size_t i = 0; segment && i < segment->windows.count; i++) {
			const struct op_window_info *window = &segment->windows.items[i];

			count_window(info, window->last_sequence, window->end_ns, &window->ledger);
		}
		manifest->next_sequence = OP_MAX(manifest->next_sequence, info->next_sequence);
	}
}

static int begin_run(struct op_session_writer *writer, const struct op_run *run,
		     struct op_error *err)
{
	struct op_manifest *manifest = &writer->manifest;

	if (op_manifest_read(writer->fd, manifest, err) < 0) {
		if (err->code != ENOENT || op_manifest_init(manifest, err) < 0)
			return -1;
	}
	close_abandoned_segment(writer);

	struct op_run copy = op_run_copy(run);

	copy.number = manifest->runs.count ? op_session_writer_run(writer)->number + 1 : 1;
	op_vector_push(&manifest->runs, copy);
	return op_session_writer_save_run(writer, err);
}

struct op_session_writer *op_session_writer_open(int samples_fd, const char *name,
						 const struct op_run *run,
						 const struct op_ownership *ownership,
						 struct op_error *err)
{
	struct op_session_writer *writer = op_new(struct op_session_writer);

	writer->ownership = *ownership;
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
	op_segment_writer_destroy(writer->segment);
	op_manifest_deinit(&writer->manifest);
	op_close(&writer->fd);
	free(writer);
}

struct op_run *op_session_writer_run(struct op_session_writer *writer)
{
	return &writer->manifest.runs.items[writer->manifest.runs.count - 1];
}

int op_session_writer_save_run(struct op_session_writer *writer, struct op_error *err)
{
	return op_manifest_write(writer->fd, &writer->manifest, &writer->ownership, err);
}

int op_session_writer_sync(struct op_session_writer *writer, struct op_error *err)
{
	return writer->segment ? op_segment_writer_sync(writer->segment, err) : 0;
}

/* Changes the manifest in memory only. */
static int close_segment(struct op_session_writer *writer, struct op_error *err)
{
	struct op_manifest *manifest = &writer->manifest;

	if (!writer->segment)
		return 0;

	int result = op_segment_writer_sync(writer->segment, err);

	op_segment_writer_destroy(op_take(&writer->segment));
	manifest->next_sequence = writer->progress.next_sequence;
	if (writer->progress.next_sequence == writer->progress.first_sequence) {
		/* It holds no window. The next segment takes its number, and its place on disk. */
		manifest->next_segment = writer->progress.number;
	} else {
		manifest->segments.items[manifest->segments.count - 1] = writer->progress;
	}
	return result;
}

static int open_segment(struct op_session_writer *writer, uint64_t start_ns, struct op_error *err)
{
	struct op_manifest *manifest = &writer->manifest;
	const struct op_run *run = op_session_writer_run(writer);
	struct op_segment_info info = {
		.number = manifest->next_segment,
		.run = run->number,
		.first_sequence = manifest->next_sequence,
		.start_ns = start_ns,
	};
	size_t count = manifest->segments.count;

	if (count && manifest->segments.items[count - 1].number == info.number)
		manifest->segments.count--;
	writer->segment =
		op_segment_writer_create(writer->fd, info.number, run, &writer->ownership, err);
	if (!writer->segment)
		return -1;
	manifest->next_segment++;
	op_vector_push(&manifest->segments, info);
	writer->progress = info;
	writer->progress.next_sequence = info.first_sequence;
	return op_session_writer_save_run(writer, err);
}

static bool needs_new_segment(const struct op_session_writer *writer, uint64_t start_ns)
{
	/* Spans are aligned, so that a segment's windows can later merge into whole minutes. */
	return !writer->segment || op_segment_writer_is_full(writer->segment) ||
	       start_ns < writer->progress.start_ns ||
	       start_ns / OP_SEGMENT_SPAN != writer->progress.start_ns / OP_SEGMENT_SPAN;
}

static int write_window(struct op_session_writer *writer, const struct op_window *window,
			struct op_error *err)
{
	if (needs_new_segment(writer, window->start_ns) &&
	    (close_segment(writer, err) < 0 || open_segment(writer, window->start_ns, err) < 0))
		return -1;

	uint64_t sequence = writer->progress.next_sequence;

	if (op_segment_writer_add(writer->segment, window, sequence, sequence, err) < 0)
		return -1;
	count_window(&writer->progress, sequence, window->end_ns, &window->ledger);
	return 0;
}

int op_session_writer_add(struct op_session_writer *writer, const struct op_window *window,
			  struct op_error *err)
{
	struct op_window with_debts = *window;
	struct op_error ignored;

	op_ledger_add(&with_debts.ledger, &writer->unwritten);
	if (op_ledger_is_empty(&with_debts.ledger))
		return 0;
	if (write_window(writer, &with_debts, err) == 0) {
		writer->unwritten = (struct op_ledger){ 0 };
		return 0;
	}
	/* The index may end in half a block now, so nothing more can follow it. */
	close_segment(writer, &ignored);
	writer->unwritten = with_debts.ledger;
	writer->unwritten.counts[OP_UNWRITTEN] += writer->unwritten.counts[OP_STORED];
	writer->unwritten.counts[OP_STORED] = 0;
	return -1;
}

int op_session_writer_finish(struct op_session_writer *writer, uint64_t end_ns,
			     struct op_error *err)
{
	const struct op_window empty = { .start_ns = end_ns, .end_ns = end_ns };

	if (op_session_writer_add(writer, &empty, err) < 0 || close_segment(writer, err) < 0)
		return -1;
	op_session_writer_run(writer)->end_ns = end_ns;
	return op_session_writer_save_run(writer, err);
}
