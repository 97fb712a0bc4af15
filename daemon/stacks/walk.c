#include "daemon/stacks/walk.h"

#include "libutil/path.h"

void op_walk_wait_for_code(struct op_walk *walk, const struct op_place *place)
{
	op_unwind_tables_request_code(walk->tables, walk->task, place);
	walk->must_wait |= !op_unwind_tables_find(walk->tables, place->image)->is_overdue;
}

enum op_verdict op_walk_check_caller(struct op_walk *walk, uint64_t return_address,
				     enum op_caller_check check)
{
	struct op_place place = op_walk_find_place(walk, return_address, true);

	if (!place.mapping)
		return OP_NOT_CODE;

	struct op_frame_rules rules = op_walk_find_table(walk, &place);

	/* Code that has no file, or none that can be read, gets the benefit of the doubt. */
	if (!rules.table)
		return rules.state == OP_RULES_LOADING ? OP_VERDICT_PENDING : OP_MAY_REACH;

	struct op_frame_place callee = op_walk_last_place(walk);
	bool is_same_image = op_walk_last_frame(walk)->place.image == place.image;
	uint64_t offset = place.offset | (return_address & walk->thumb_bit);
	enum op_verdict verdict =
		check == OP_ANY_CALL ? op_unwind_table_check_return(rules.table, offset) :
				       op_unwind_table_check_call(rules.table, offset,
								  is_same_image ? &callee : NULL);

	if (verdict == OP_VERDICT_PENDING)
		op_walk_wait_for_code(walk, &place);
	return verdict;
}

void op_walk_add_gap(struct op_walk *walk)
{
	const struct op_frame *last = op_walk_last_frame(walk);

	if (last->place.image != walk->gap)
		op_stack_push(walk->stack,
			      (struct op_frame){ .place.image = walk->gap,
						 .stack_pointer = last->stack_pointer });
}

/* The first function of a goroutine has a planted return address, and no call that names it. */
static bool find_first_of_goroutine(struct op_walk *walk, struct op_unwind_table *table,
				    uint64_t return_offset, struct op_frame_place *first)
{
	const struct op_frame *runner = op_walk_last_frame(walk);
	const struct op_frame *closure = runner - 1;

	return walk->stack->count > 1 && closure->place.image == runner->place.image &&
	       op_unwind_table_check_return(table, return_offset) == OP_PLANTED &&
	       op_unwind_table_find_by_closure(
		       table,
		       (struct op_frame_place){ closure->place.offset, closure->is_return_address },
		       op_walk_last_place(walk), first);
}

bool op_walk_add_frame_between(struct op_walk *walk, uint64_t return_address)
{
	const struct op_frame *callee = op_walk_last_frame(walk);
	struct op_frame frame = { op_walk_find_place(walk, return_address, true),
				  .stack_pointer = callee->stack_pointer };
	struct op_frame_place between = { 0 };

	if (!frame.place.image || frame.place.image != callee->place.image)
		return false;

	struct op_unwind_table *table = op_walk_find_table(walk, &frame.place).table;

	if (!table)
		return false;

	size_t misses = op_unwind_table_text(table)->misses;
	bool is_only_one = true;
	bool is_found =
		op_unwind_table_find_between(table, frame.place.offset, op_walk_last_place(walk),
					     &between, &is_only_one) ||
		find_first_of_goroutine(walk, table, frame.place.offset, &between);

	if (op_unwind_table_text(table)->misses != misses)
		op_walk_wait_for_code(walk, &frame.place);
	if (!is_found)
		return false;
	if (!is_only_one)
		op_walk_add_gap(walk);
	frame.place.offset = between.offset;
	frame.is_return_address = between.was_called;
	return op_stack_push(walk->stack, frame);
}

bool op_walk_is_in_first_image(const struct op_walk *walk)
{
	const char *path = op_walk_last_frame(walk)->place.image->path;

	/* Only the program and the dynamic loader are started at their entry points. */
	return strcmp(path, walk->task->process->application ?: "") == 0 ||
	       op_after_prefix(op_base_name(path), "ld-") ||
	       op_after_prefix(op_base_name(path), "ld.so") ||
	       strcmp(op_base_name(path), "libc.so") == 0;
}
