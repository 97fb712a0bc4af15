#include "daemon/stacks/loops.h"

#include "daemon/stacks/jit_frames.h"

struct anchors {
	const struct op_script_slot *next;
	const struct op_script_slot *end;
};

/* Moves on to the next anchor. False if there is none. */
static bool has_anchor(struct anchors *anchors)
{
	while (anchors->next < anchors->end && anchors->next->kind != OP_SLOT_ANCHOR)
		anchors->next++;
	return anchors->next < anchors->end;
}

/* Takes the anchors below the end of a frame. Returns whether one is inside it. */
static bool take_anchors(struct anchors *anchors, uint64_t start, uint64_t end)
{
	bool is_inside = false;

	for (; has_anchor(anchors) && anchors->next->address < end; anchors->next++)
		is_inside |= anchors->next->address >= start;
	return is_inside;
}

static bool is_in_loop_function(const struct op_interpreter *interpreter,
				const struct op_frame *frame)
{
	return frame->place.image == interpreter->image &&
	       op_runtime_is_in_loop(&interpreter->runtime,
				     frame->place.offset - frame->is_return_address);
}

/* In a build whose loop calls JIT code instead, the loop has a frame of its own. */
static bool has_taken_over_loop(const struct op_stack *stack,
				const struct op_interpreter *interpreter, size_t index)
{
	const struct op_frame *frame = &stack->frames[index];

	return interpreter->runtime.language->jumps_to_jit_code &&
	       op_is_in_opcode_cache(frame->place) && index + 1 < stack->count &&
	       frame[1].place.image == interpreter->image &&
	       !is_in_loop_function(interpreter, &frame[1]);
}

/* The script frames stand for all that the interpreter does to run them, JIT code too. */
static size_t innermost_of_loop(const struct op_stack *stack,
				const struct op_interpreter *interpreter, size_t index)
{
	const struct op_language *language = interpreter->runtime.language;

	if (language->has_inner_loop && index &&
	    stack->frames[index - 1].place.image == interpreter->image)
		index--;
	while (index && stack->frames[index - 1].place.image->kind == OP_IMAGE_ANONYMOUS)
		index--;
	return index;
}

/* An anchor also finds code of the loop that no symbol covers, but it takes stack pointers. */
void op_find_loops(struct op_loops *loops, const struct op_stack *stack,
		   const struct op_interpreter *interpreter, const struct op_script_stack *script)
{
	struct anchors anchors = { 0 };

	if (script)
		anchors = (struct anchors){ script->slots, script->slots + script->header.count };

	bool has_anchors = has_anchor(&anchors);

	loops->frames.count = loops->beyond = 0;
	for (size_t i = 0; i < stack->count; i++) {
		const struct op_frame *frame = &stack->frames[i];
		uint64_t end = i + 1 < stack->count ? frame[1].stack_pointer : 0;
		bool is_loop;

		if (has_anchors && frame->stack_pointer && end) {
			is_loop = take_anchors(&anchors, frame->stack_pointer, end) &&
				  frame->place.image == interpreter->image;
		} else {
			is_loop = is_in_loop_function(interpreter, frame) ||
				  has_taken_over_loop(stack, interpreter, i);
			anchors.next += is_loop && has_anchor(&anchors);
		}
		if (is_loop)
			op_vector_push(&loops->frames, innermost_of_loop(stack, interpreter, i));
	}
	for (; stack->root != OP_ROOT_WHOLE && has_anchor(&anchors); anchors.next++)
		loops->beyond++;
	loops->are_all_known = has_anchors || stack->root == OP_ROOT_WHOLE;
}

void op_assume_loop(struct op_loops *loops, const struct op_stack *stack,
		    const struct op_interpreter *interpreter)
{
	for (size_t i = 0; i < stack->count && !loops->frames.count; i++) {
		if (stack->frames[i].place.image == interpreter->image)
			op_vector_push(&loops->frames, i);
	}
}
