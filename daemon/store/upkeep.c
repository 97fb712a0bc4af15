#include "daemon/store/upkeep.h"

#include "daemon/machine/images/live_image.h"
#include "libop/session/write/image_sweep.h"
#include "libop/session/write/reserve.h"
#include "libop/session/write/stack_table.h"
#include "libop/store/image_store.h"
#include "libutil/directory.h"
#include "libutil/log.h"

/* A segment is dropped whole, so each may take only a small part of --keep or --max-size. */
enum { PARTS_OF_KEEP = 8, PARTS_OF_SIZE = 16 };
#define LARGEST_PART (32 * OP_MIB)

#define RETRY_MERGE_AFTER (10 * OP_MINUTE)

/* This is longer, so that one unreadable segment does not hold up those after it. */
#define RETRY_SEGMENT_AFTER (6 * OP_HOUR)

static const struct {
	uint64_t age;
	uint64_t resolution;
} levels[] = { { 48 * OP_HOUR, OP_HOUR }, { OP_HOUR, OP_MINUTE } };

static uint64_t part_size(const struct op_upkeep *upkeep)
{
	uint64_t max_size = upkeep->bounds.max_size;

	return max_size ? OP_MIN(max_size / PARTS_OF_SIZE, LARGEST_PART) : LARGEST_PART;
}

static uint64_t part_span(const struct op_upkeep *upkeep)
{
	return upkeep->bounds.keep_ns ? upkeep->bounds.keep_ns / PARTS_OF_KEEP : UINT64_MAX;
}

void op_upkeep_begin(struct op_upkeep *upkeep, struct op_session_writer *session)
{
	op_table_clear(&upkeep->notes);
	upkeep->image_space_added = 0;
	upkeep->image_space = upkeep->bounds.max_size;
	op_session_writer_limit_segments(session, part_span(upkeep), part_size(upkeep));
}

void op_upkeep_deinit(struct op_upkeep *upkeep)
{
	op_table_deinit(&upkeep->notes);
}

/* A closed segment is measured once. The open one is measured each time, and has not ended. */
static struct op_segment_note *note_on(struct op_upkeep *upkeep, struct op_session_writer *session,
				       const struct op_segment_info *info)
{
	uint64_t number = info->number;
	struct op_segment_note *note = op_table_get(&upkeep->notes, &number);
	uint64_t wall = upkeep->now.wall_ns;

	if (note->is_known)
		return note;
	note->stack_table_size =
		op_stack_table_disk_space(op_session_writer_fd(session), info->stack_table);
	if (!info->next_sequence) {
		note->ended_at = (int64_t)upkeep->now.steady_ns;
		note->size = op_session_writer_open_space(session);
		return note;
	}
	note->is_known = true;
	note->size =
		op_tree_size(op_session_writer_fd(session), op_segment_name(info->number).text);
	if (!note->ended_at)
		note->ended_at =
			(int64_t)(upkeep->now.steady_ns - (wall - OP_MIN(info->end_ns, wall)));
	return note;
}

static uint64_t age_of(const struct op_upkeep *upkeep, const struct op_segment_note *note)
{
	return (uint64_t)OP_MAX((int64_t)upkeep->now.steady_ns - note->ended_at, 0);
}

static void forget(struct op_upkeep *upkeep, uint64_t number)
{
	struct op_segment_note *note = op_table_find(&upkeep->notes, &number);

	if (note)
		op_table_remove(&upkeep->notes, note);
}

void op_upkeep_sweep_images(struct op_upkeep *upkeep, struct op_session_writer *session)
{
	op_auto(op_string_pool_deinit) struct op_string_pool in_use = { 0 };

	op_live_images_list_pinned(&in_use);
	upkeep->sweeps++;
	upkeep->image_space_added = op_image_store_space_added();
	upkeep->image_space = op_sweep_images_while_recording(
		upkeep->dir, op_session_writer_fd(session), &in_use);
}

static uint64_t image_space(const struct op_upkeep *upkeep)
{
	return upkeep->image_space + op_image_store_space_added() - upkeep->image_space_added;
}

static bool drop_oldest(struct op_upkeep *upkeep, struct op_session_writer *session, size_t count,
			const char *option)
{
	const struct op_manifest *manifest = op_session_writer_manifest(session);
	struct op_segment_info all = manifest->segments.items[0];
	struct op_error err;

	all.samples = 0;
	for (size_t i = 0; i < count; i++) {
		all.samples += manifest->segments.items[i].samples;
		all.end_ns = OP_MAX(all.end_ns, manifest->segments.items[i].end_ns);
		forget(upkeep, manifest->segments.items[i].number);
	}
	if (op_session_writer_drop(session, count, &err) < 0) {
		op_notify(upkeep->notices, OP_NOTE, "old samples cannot be dropped: %s",
			  err.message);
		return false;
	}
	op_log("dropped the %s from %s to %s, for %s", op_show_samples(all.samples).text,
	       op_show_date(all.start_ns).text, op_show_date(all.end_ns).text, option);
	op_upkeep_sweep_images(upkeep, session);
	return true;
}

static void enforce_age(struct op_upkeep *upkeep, struct op_session_writer *session)
{
	size_t count = 0;

	op_each (info, &op_session_writer_manifest(session)->segments) {
		if (!info->next_sequence ||
		    age_of(upkeep, note_on(upkeep, session, info)) < upkeep->bounds.keep_ns)
			break;
		count++;
	}
	if (count)
		drop_oldest(upkeep, session, count, "--keep");
}

/* A shared stack table counts under the last segment before end that uses it. */
static uint64_t size_with_stacks(struct op_upkeep *upkeep, struct op_session_writer *session,
				 const struct op_segment_info *info,
				 const struct op_segment_info *end)
{
	const struct op_segment_note *note = note_on(upkeep, session, info);
	bool is_last_user = info + 1 == end || info[1].stack_table != info->stack_table;

	return note->size + (is_last_user ? note->stack_table_size : 0);
}

static uint64_t sample_space(struct op_upkeep *upkeep, struct op_session_writer *session)
{
	const struct op_manifest *manifest = op_session_writer_manifest(session);
	const struct op_segment_info *end = manifest->segments.items + manifest->segments.count;
	uint64_t space = op_tree_size(op_session_writer_fd(session), OP_MANIFEST_FILE) +
			 op_tree_size(op_session_writer_fd(session), OP_RESERVE_DIR);

	op_each (info, &manifest->segments)
		space += size_with_stacks(upkeep, session, info, end);
	return space;
}

/* Drops segments until there is room for the wanted bytes, the next window and a merge. */
static void enforce_size(struct op_upkeep *upkeep, struct op_session_writer *session,
			 uint64_t wanted)
{
	const struct op_manifest *manifest = op_session_writer_manifest(session);
	uint64_t max_size = upkeep->bounds.max_size;
	uint64_t limit = max_size - 2 * part_size(upkeep) - wanted;

	/* Symbols are no use without samples, so samples keep this much whatever images take. */
	uint64_t least = max_size / 4;

	for (bool is_swept = false;; is_swept = true) {
		uint64_t space = sample_space(upkeep, session);

		if (space + image_space(upkeep) <= limit)
			return;
		if (!is_swept && (upkeep->image_space_added != op_image_store_space_added() ||
				  !upkeep->sweeps || upkeep->image_space == max_size)) {
			op_upkeep_sweep_images(upkeep, session);
			continue;
		}
		if (space <= least || !manifest->segments.count ||
		    !manifest->segments.items[0].next_sequence)
			break;
		if (!drop_oldest(upkeep, session, 1, "--max-size"))
			return;
	}
	if (sample_space(upkeep, session) + image_space(upkeep) > max_size)
		op_notify(upkeep->notices, OP_NOTE,
			  "--max-size=%s is too small for the symbols of what is running and the "
			  "latest samples, which are kept nonetheless; raise it",
			  op_show_size(max_size).text);
}

bool op_upkeep_make_room(struct op_upkeep *upkeep, struct op_session_writer *session, uint64_t size)
{
	if (!upkeep->bounds.max_size)
		return true;
	if (!session || size > upkeep->bounds.max_size / 4)
		return false;
	if (image_space(upkeep) + size > upkeep->bounds.max_size / 2)
		op_upkeep_sweep_images(upkeep, session);
	if (image_space(upkeep) + size > upkeep->bounds.max_size / 2)
		return false;
	if (upkeep->now.wall_ns)
		enforce_size(upkeep, session, size);
	return true;
}

static bool may_merge(const struct op_upkeep *upkeep, const struct op_segment_note *note)
{
	return !note->cannot_be_merged && upkeep->now.steady_ns >= note->merge_again_at;
}

/* The resolution that a segment should have now. It changes once its whole hour is old enough. */
static uint64_t due_resolution(struct op_upkeep *upkeep, struct op_session_writer *session,
			       const struct op_segment_info *info)
{
	const struct op_segment_note *note = note_on(upkeep, session, info);
	uint64_t hour_end = (info->start_ns / OP_HOUR + 1) * OP_HOUR;
	uint64_t rest_of_hour = hour_end - OP_MIN(info->end_ns, hour_end);

	for (size_t i = 0;
	     info->next_sequence && may_merge(upkeep, note) && i < OP_COUNT_OF(levels); i++) {
		if (age_of(upkeep, note) >= levels[i].age + rest_of_hour)
			return OP_MAX(levels[i].resolution, info->resolution_ns);
	}
	return info->resolution_ns;
}

/* How many segments from the first can be merged: they share a run and an hour, and fit a part. */
static size_t group_size(struct op_upkeep *upkeep, struct op_session_writer *session,
			 const struct op_segment_info *first, const struct op_segment_info *end)
{
	uint64_t size_before = 0;
	const struct op_segment_info *next = first + 1;

	for (; next < end; next++) {
		size_before += size_with_stacks(upkeep, session, next - 1, end);

		const struct op_segment_note *note = note_on(upkeep, session, next);
		uint64_t size = size_before + note->size + note->stack_table_size;

		if (!note->is_known || !may_merge(upkeep, note) || next->run != first->run ||
		    next->start_ns / OP_HOUR != first->start_ns / OP_HOUR ||
		    size > part_size(upkeep) || next->end_ns - first->start_ns > part_span(upkeep))
			break;
	}
	return (size_t)(next - first);
}

static void postpone_merging(struct op_upkeep *upkeep, const struct op_error *err)
{
	op_notify(upkeep->notices, OP_NOTE, "old windows cannot be merged for now: %s",
		  err->message);
	upkeep->merge_again_at = upkeep->now.steady_ns + RETRY_MERGE_AFTER;
}

/*
 * If a group fails, its first segment is tried alone, to find the one at fault. A segment is given
 * up only if it is damaged, or has data of a later opscope that merging would drop.
 */
static void merge(struct op_upkeep *upkeep, struct op_session_writer *session, size_t first,
		  size_t count, uint64_t resolution)
{
	const struct op_manifest *manifest = op_session_writer_manifest(session);
	int64_t ended_at =
		note_on(upkeep, session, &manifest->segments.items[first + count - 1])->ended_at;
	size_t after = manifest->segments.count - first - count;
	auto_free uint32_t *numbers = op_alloc(count, sizeof(*numbers));
	struct op_error err;

	for (size_t i = 0; i < count; i++)
		numbers[i] = manifest->segments.items[first + i].number;
	if (op_session_writer_merge(session, first, count, resolution, upkeep->dir->images_fd,
				    &err) == 0) {
		for (size_t i = 0; i < count; i++)
			forget(upkeep, numbers[i]);
		for (size_t i = first; i < manifest->segments.count - after; i++)
			note_on(upkeep, session, &manifest->segments.items[i])->ended_at = ended_at;

		/* The segment before may now be the last to use a table that the sources grew. */
		if (first)
			note_on(upkeep, session, &manifest->segments.items[first - 1])->is_known =
				false;
	} else if (err.kind == OP_ERROR_NO_RESOURCES) {
		postpone_merging(upkeep, &err);
	} else if (count > 1) {
		merge(upkeep, session, first, 1, resolution);
	} else if (!op_error_is_data_loss(&err) && err.kind != OP_ERROR_UNSUPPORTED) {
		postpone_merging(upkeep, &err);
		note_on(upkeep, session, &manifest->segments.items[first])->merge_again_at =
			upkeep->now.steady_ns + RETRY_SEGMENT_AFTER;
	} else {
		op_log("the windows from %s are not merged: %s",
		       op_show_date(manifest->segments.items[first].start_ns).text, err.message);
		note_on(upkeep, session, &manifest->segments.items[first])->cannot_be_merged = true;
	}
}

/* It merges one group in each call, so that the next window does not wait long. */
static void merge_oldest(struct op_upkeep *upkeep, struct op_session_writer *session)
{
	const struct op_manifest *manifest = op_session_writer_manifest(session);
	const struct op_segment_info *end = manifest->segments.items + manifest->segments.count;

	op_each (info, &manifest->segments) {
		uint64_t resolution = due_resolution(upkeep, session, info);

		if (resolution > info->resolution_ns) {
			merge(upkeep, session, (size_t)(info - manifest->segments.items),
			      group_size(upkeep, session, info, end), resolution);
			return;
		}
	}
}

/* The open segment may turn out to have ended now, so its note must never be older than this. */
static void note_open_segment(struct op_upkeep *upkeep, struct op_session_writer *session)
{
	const struct op_manifest *manifest = op_session_writer_manifest(session);
	size_t count = manifest->segments.count;

	if (count && op_session_writer_is_writing(session))
		note_on(upkeep, session, &manifest->segments.items[count - 1]);
}

void op_upkeep_run(struct op_upkeep *upkeep, struct op_session_writer *session,
		   struct op_upkeep_time now)
{
	upkeep->now = now;
	note_open_segment(upkeep, session);
	if (upkeep->bounds.keep_ns)
		enforce_age(upkeep, session);
	if (upkeep->bounds.max_size)
		enforce_size(upkeep, session, 0);
	if (upkeep->bounds.merges && now.steady_ns >= upkeep->merge_again_at &&
	    op_session_writer_is_writing(session))
		merge_oldest(upkeep, session);
}
