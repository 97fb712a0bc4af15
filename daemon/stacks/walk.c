#include "daemon/stacks/walk.h"

#include "libutil/file.h"

struct op_frame_cfi op_walk_find_cfi(struct op_walk *walk)
{
	const struct op_frame *frame = op_walk_last_frame(walk);
	struct op_live_image *image = frame->place.image;

	if (!image->traits->is_mapped_elf)
		return (struct op_frame_cfi){ .state = OP_CFI_FOUND };

	struct op_unwind_slot *slot = image->draining.unwind_table;

	if (!slot)
		slot = op_unwind_tables_request(walk->tables, walk->task, &frame->place);
	slot->used_at = walk->time;
	if (!slot->lookup.is_done) {
		walk->must_wait |= !slot->is_overdue;
		return (struct op_frame_cfi){ .state = OP_CFI_LOADING };
	}
	if (!slot->table)
		return (struct op_frame_cfi){ .state = OP_CFI_UNREADABLE };

	/* A return address points past its call, perhaps into the next function. */
	uint64_t offset = frame->place.offset - frame->is_return_address;

	return (struct op_frame_cfi){ OP_CFI_FOUND, slot->table,
				      op_unwind_table_step(slot->table, offset) };
}

bool op_walk_is_at_root(const struct op_walk *walk, const struct op_step *step)
{
	if (!step || step->kind != OP_STEP_NEAR_ENTRY)
		return step && step->kind == OP_STEP_ROOT;

	const char *path = op_walk_last_frame(walk)->place.image->path;

	/* Only the program and the dynamic loader are started at their entry points. */
	return strcmp(path, walk->task->process->application ?: "") == 0 ||
	       op_after_prefix(op_base_name(path), "ld-") ||
	       op_after_prefix(op_base_name(path), "ld.so");
}
