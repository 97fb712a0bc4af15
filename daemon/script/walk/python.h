/*
 * CPython's frames. Each thread has a PyThreadState in its interpreter's list, and a linked list of
 * frames. Each run of the eval loop leaves a mark on the native stack: up to 3.11 a CFrame, and
 * from 3.12 a frame that has no code. A position is an offset in the bytecode.
 */
#ifndef DAEMON_SCRIPT_WALK_PYTHON_H
#define DAEMON_SCRIPT_WALK_PYTHON_H

#include "daemon/script/walk/state.h"

/* These are the same in all supported versions. */
enum {
	PYTHON_OBJECT_TYPE = 8,
	PYTHON_OBJECT_SIZE = 16,
	PYTHON_TYPE_NAME = 24,
	PYTHON_BYTES_DATA = 32,
	PYTHON_STRING_STATE = 32,
	PYTHON_FIRST_NATIVE_OWNER = 3,
	PYTHON_REFERENCE_TAGS = 3,
	PYTHON_CODE_UNIT = 2,
};

WALK_INLINE bool python_is_code_type(struct script_walk *walk, __u64 type)
{
	enum { CODE = 'c' | 'o' << 8 | 'd' << 16 | 'e' << 24 };
	__u64 name = 0;

	if (type == walk->at.code_type)
		return type;
	if (!read_memory(walk, &name, sizeof("code"), read_word(walk, type + PYTHON_TYPE_NAME)) ||
	    name != CODE)
		return false;
	walk->at.code_type = type;
	return true;
}

WALK_FUNCTION int python_read_code(struct script_walk *walk)
{
	if (!walk)
		return false;

	const struct op_python_layout *layout = &walk->process.python;

	if (!load_struct(walk, walk->code.address, layout->code_line_table + 8) ||
	    !python_is_code_type(walk, field(walk, PYTHON_OBJECT_TYPE)))
		return false;
	for (__u32 i = 0; i < 16; i++) {
		__u32 offset = (layout->code_argument_count + 7) / 8 * 8 + 8 * i;

		if (offset > layout->code_line_table)
			break;
		mix_into_shape(walk, field(walk, offset));
	}
	walk->code.instructions = walk->code.address + layout->code_instructions;
	walk->code.size = narrow_field(walk, PYTHON_OBJECT_SIZE) * PYTHON_CODE_UNIT;
	walk->objects[OP_PIECE_NAME] = field(walk, layout->code_name);
	walk->objects[OP_PIECE_FILE] = field(walk, layout->code_file);
	walk->objects[OP_PIECE_LINES] = field(walk, layout->code_line_table);
	walk->definition.header.first_line = narrow_field(walk, layout->code_first_line);
	walk->definition.header.line_format = layout->minor_version;

	/* Hide the shim frame that the interpreter puts above a call of __init__. */
	walk->code.is_hidden = !walk->definition.header.first_line &&
			       field(walk, layout->code_name) == field(walk, layout->code_file);
	return true;
}

/* From 3.12, the fixed fields include a number that no other code object has. */
WALK_INLINE bool python_reuses_shapes(const struct script_walk *walk)
{
	return walk->process.python.minor_version < 12;
}

WALK_INLINE bool python_locate_string(struct script_walk *walk, __u64 piece, __u64 string)
{
	enum { KIND_SHIFT = 2, KIND_MASK = 7, IS_COMPACT = 1 << 5, IS_ASCII = 1 << 6 };
	const struct op_python_layout *layout = &walk->process.python;

	if (!load_string(walk, string, PYTHON_STRING_STATE + 8))
		return false;

	__u32 state = narrow_field(walk, PYTHON_STRING_STATE);
	__u32 width = state >> KIND_SHIFT & KIND_MASK;
	__u64 other_size = layout->ascii_size + (layout->minor_version < 12 ? 24 : 16);
	__u64 data = string + (state & IS_ASCII ? layout->ascii_size : other_size);

	/* An instance of a subclass has a pointer in place of its characters. */
	if (!(state & IS_COMPACT))
		data = read_word(walk, string + other_size);
	return (width == 1 || width == 2 || width == 4) &&
	       set_piece(walk, piece, data, field(walk, PYTHON_OBJECT_SIZE) * width, width);
}

WALK_FUNCTION int python_locate(struct script_walk *walk, __u64 piece, __u64 object)
{
	if (!walk)
		return false;
	if (piece != OP_PIECE_LINES)
		return python_locate_string(walk, piece, object);
	return load_struct(walk, object, PYTHON_OBJECT_SIZE + 8) &&
	       set_piece(walk, piece, object + PYTHON_BYTES_DATA, field(walk, PYTHON_OBJECT_SIZE),
			 1);
}

WALK_INLINE void python_find_gil(struct script_walk *walk, __u64 interpreter)
{
	const struct op_python_layout *layout = &walk->process.python;

	walk->stack.header.global_lock =
		layout->runtime_gil ? walk->process.globals + layout->runtime_gil :
				      read_word(walk, interpreter + layout->interpreter_gil);
}

/* In 3.11, a run of the eval loop ends at the frame that was current when it began. */
WALK_INLINE void python_enter_cframe(struct script_walk *walk, __u64 cframe)
{
	const struct op_python_layout *layout = &walk->process.python;
	__u64 outer = read_word(walk, cframe + layout->cframe_previous);

	walk->at.cframe = outer ? cframe : 0;
	walk->at.outer_frame = outer ? read_word(walk, outer + layout->cframe_frame) : 0;
}

/* A thread may have a state in each interpreter, and one without frames is of no use. */
WALK_FUNCTION int python_try_state(struct script_walk *walk, __u64 state)
{
	if (!walk)
		return false;

	const struct op_python_layout *layout = &walk->process.python;

	if (!is_pointer(state) ||
	    walk->thread.pointer - read_word(walk, state + layout->thread_id) >= THREAD_DATA_REACH)
		return false;

	__u64 cframe = layout->thread_cframe ? read_word(walk, state + layout->thread_cframe) : 0;
	__u64 frame = read_word(walk, layout->thread_frame ? state + layout->thread_frame :
							     cframe + layout->cframe_frame);

	/* From 3.15, each state holds an empty frame at which its list ends. */
	if (!frame ||
	    (layout->minor_version >= 15 && !read_word(walk, frame + layout->frame_previous)))
		return false;
	if (layout->minor_version == 11)
		python_enter_cframe(walk, cframe);
	else
		walk->at.cframe = cframe;
	python_find_gil(walk, read_word(walk, state + layout->thread_interpreter));
	walk->at.frame = frame;
	walk->at.is_searching = false;
	walk->thread.hint = state;
	return true;
}

WALK_INLINE void python_begin(struct script_walk *walk)
{
	const struct op_python_layout *layout = &walk->process.python;

	if (python_try_state(walk, walk->thread.hint))
		return;
	walk->at.is_searching = true;
	walk->at.interpreter =
		read_word(walk, walk->process.globals + layout->runtime_interpreters_head);
}

WALK_INLINE enum walk_progress python_search(struct script_walk *walk)
{
	const struct op_python_layout *layout = &walk->process.python;
	__u64 interpreter = walk->at.interpreter;

	if (walk->at.candidate) {
		python_try_state(walk, walk->at.candidate);
		walk->at.candidate = read_word(walk, walk->at.candidate + layout->thread_next);
		return WALK_GOES_ON;
	}
	if (!interpreter)
		return end_walk(walk, OP_SCRIPT_WHOLE);
	python_find_gil(walk, interpreter);
	walk->at.candidate = read_word(walk, interpreter + layout->interpreter_threads_head);
	walk->at.interpreter = read_word(walk, interpreter + layout->interpreter_next);
	return WALK_GOES_ON;
}

/*
 * In 3.10 each frame has its own call of the eval loop. The root CFrame is not on the native stack,
 * so it cannot be an anchor.
 */
WALK_INLINE enum walk_progress python_3_10_step(struct script_walk *walk)
{
	const struct op_python_layout *layout = &walk->process.python;
	__u64 outer = read_word(walk, walk->at.cframe + layout->cframe_previous);

	if (outer) {
		add_anchor(walk, walk->at.cframe);
		walk->at.cframe = outer;
	}
	if (!walk->at.frame)
		return outer ? WALK_GOES_ON : end_walk(walk, OP_SCRIPT_WHOLE);
	if (!load_struct(walk, walk->at.frame, layout->frame_instruction + 4))
		return end_walk(walk, OP_SCRIPT_FAILED);

	__s32 instruction = (__s32)narrow_field(walk, layout->frame_instruction);

	walk->at.frame = field(walk, layout->frame_previous);
	if (!identify_code(walk, field(walk, layout->frame_code)))
		return end_walk(walk, OP_SCRIPT_FAILED);
	add_frame(walk, instruction < 0 ? OP_NO_POSITION : (__u32)instruction * PYTHON_CODE_UNIT);
	mark_entry(walk);
	return WALK_GOES_ON;
}

/* A frame that has not started yet points just before its first instruction. */
WALK_INLINE enum walk_progress python_take_frame(struct script_walk *walk)
{
	const struct op_python_layout *layout = &walk->process.python;
	__u64 instruction = field(walk, layout->frame_instruction);

	if (!identify_code(walk, field(walk, layout->frame_code) & ~(__u64)PYTHON_REFERENCE_TAGS))
		return end_walk(walk, OP_SCRIPT_FAILED);

	__u32 position = position_of(walk, instruction);

	if (position == OP_NO_POSITION && instruction + PYTHON_CODE_UNIT != walk->code.instructions)
		return end_walk(walk, OP_SCRIPT_FAILED);
	add_frame(walk, position);
	return WALK_GOES_ON;
}

WALK_INLINE enum walk_progress python_3_11_step(struct script_walk *walk)
{
	const struct op_python_layout *layout = &walk->process.python;

	if (!walk->at.cframe)
		return end_walk(walk, walk->at.frame ? OP_SCRIPT_FAILED : OP_SCRIPT_WHOLE);
	if (walk->at.frame == walk->at.outer_frame) {
		if (mark_entry(walk))
			add_anchor(walk, walk->at.cframe);
		python_enter_cframe(walk,
				    read_word(walk, walk->at.cframe + layout->cframe_previous));
		return WALK_GOES_ON;
	}
	if (!load_frame(walk, walk->at.frame, layout->frame_instruction + 8))
		return end_walk(walk, OP_SCRIPT_FAILED);
	walk->at.frame = field(walk, layout->frame_previous);
	return python_take_frame(walk);
}

WALK_INLINE enum walk_progress python_3_12_step(struct script_walk *walk)
{
	const struct op_python_layout *layout = &walk->process.python;
	__u64 frame = walk->at.frame;

	/*
	 * The list must end with an entry frame, since native code called the outermost function.
	 */
	if (!frame)
		return end_walk(walk, walk->at.last_frame ? OP_SCRIPT_FAILED : OP_SCRIPT_WHOLE);
	if (!load_frame(walk, frame, layout->frame_owner + 1))
		return end_walk(walk, OP_SCRIPT_FAILED);
	walk->at.frame = field(walk, layout->frame_previous);
	if ((__u8)narrow_field(walk, layout->frame_owner) < PYTHON_FIRST_NATIVE_OWNER)
		return python_take_frame(walk);
	if (mark_entry(walk))
		add_anchor(walk, frame);
	return WALK_GOES_ON;
}

WALK_FUNCTION int python_step(struct script_walk *walk)
{
	if (!walk)
		return WALK_HAS_ENDED;
	if (walk->at.is_searching)
		return python_search(walk);
	if (walk->process.python.minor_version == 10)
		return python_3_10_step(walk);
	if (walk->process.python.minor_version == 11)
		return python_3_11_step(walk);
	return python_3_12_step(walk);
}

#endif
