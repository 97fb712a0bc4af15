/*
 * CRuby's frames. A thread-local variable points to the running fiber's execution context, whose
 * control frames are an array. Methods that are written in C are left to the native stack. A
 * position is the index of a word in the instruction sequence.
 */
#ifndef DAEMON_SCRIPT_WALK_RUBY_H
#define DAEMON_SCRIPT_WALK_RUBY_H

#include "daemon/script/walk/state.h"

/* These are the same in all supported versions. */
enum {
	RUBY_CONTEXT_STACK = 0,
	RUBY_CONTEXT_STACK_WORDS = 8,
	RUBY_CONTEXT_FRAME = 16,
	RUBY_FRAME_PC = 0,
	RUBY_FRAME_ISEQ = 16,
	RUBY_FRAME_ENVIRONMENT = 32,
	RUBY_ISEQ_BODY = 16,
	RUBY_BODY_WORDS = 4,
	RUBY_BODY_INSTRUCTIONS = 8,
	RUBY_STRING_LENGTH = 16,
	RUBY_STRING_POINTER = 24,
	RUBY_ARRAY_ITEMS = 16,
	RUBY_ARRAY_POINTER = 32,
};

/* In the first word of an object. */
enum {
	RUBY_TYPE_MASK = 0x1f,
	RUBY_STRING = 0x05,
	RUBY_ARRAY = 0x07,
	RUBY_INTERNAL_TYPE_MASK = 0xf01f,
	RUBY_ISEQ = 0x701a,
	RUBY_STRING_IS_ON_HEAP = 1 << 13,
	RUBY_ARRAY_IS_EMBEDDED = 1 << 13,
};

/* In the first word of a frame's environment. */
enum {
	RUBY_FRAME_MAGIC_MASK = 0x7fff0001,
	RUBY_FRAME_IS_DUMMY = 0x79990001,
	RUBY_FRAME_IS_ENTRY = 0x20,
	RUBY_FRAME_IS_NATIVE = 0x80,
};

WALK_INLINE __u64 ruby_index_size(__u64 positions)
{
	if (positions <= RUBY_INDEX_FIXED_POSITIONS)
		return (positions + RUBY_INDEX_POSITIONS_IN_WORD - 1) /
		       RUBY_INDEX_POSITIONS_IN_WORD * 8;

	__u64 blocks = (positions - RUBY_INDEX_FIXED_POSITIONS + RUBY_INDEX_BLOCK_POSITIONS - 1) /
		       RUBY_INDEX_BLOCK_POSITIONS;

	return RUBY_INDEX_FIXED_SIZE + blocks * RUBY_INDEX_BLOCK_SIZE;
}

WALK_FUNCTION int ruby_read_code(struct script_walk *walk)
{
	if (!walk)
		return false;

	const struct op_ruby_layout *layout = &walk->process.ruby;

	if (!load_struct(walk, walk->code.address, RUBY_ISEQ_BODY + 8) ||
	    (field(walk, 0) & RUBY_INTERNAL_TYPE_MASK) != RUBY_ISEQ ||
	    !load_struct(walk, field(walk, RUBY_ISEQ_BODY), layout->body_line_index + 8))
		return false;

	__u64 words = narrow_field(walk, RUBY_BODY_WORDS);
	__u64 entries = narrow_field(walk, layout->body_line_count);
	__u32 first_line = narrow_field(walk, layout->body_first_line);

	walk->code.instructions = field(walk, RUBY_BODY_INSTRUCTIONS);
	walk->code.size = words * 8;
	walk->objects[OP_PIECE_NAME] = field(walk, layout->body_label);
	walk->objects[OP_PIECE_FILE] = field(walk, layout->body_path);
	walk->definition.header.first_line = first_line >> (layout->first_line_is_fixnum & 1);
	mix_into_shape(walk, walk->code.instructions);
	mix_into_shape(walk, words << 32 | first_line);
	mix_into_shape(walk, field(walk, layout->body_label));
	mix_into_shape(walk, field(walk, layout->body_path));
	mix_into_shape(walk, field(walk, layout->body_line_entries));
	return set_piece(walk, OP_PIECE_LINES, field(walk, layout->body_line_entries),
			 entries * layout->line_entry_size, layout->line_entry_size) &&
	       set_piece(walk, OP_PIECE_LINE_INDEX, field(walk, layout->body_line_index),
			 entries > 1 ? ruby_index_size(words) : 0, 1);
}

WALK_INLINE bool ruby_locate_string(struct script_walk *walk, __u64 piece, __u64 string)
{
	enum { LENGTH_SHIFT = 14, LENGTH_MASK = 31 };
	const struct op_ruby_layout *layout = &walk->process.ruby;

	if (!load_string(walk, string, RUBY_STRING_POINTER + 8) ||
	    (field(walk, 0) & RUBY_TYPE_MASK) != RUBY_STRING)
		return false;
	if (field(walk, 0) & RUBY_STRING_IS_ON_HEAP)
		return set_piece(walk, piece, field(walk, RUBY_STRING_POINTER),
				 field(walk, RUBY_STRING_LENGTH), 0);
	return set_piece(walk, piece, string + layout->embedded_bytes,
			 layout->embedded_length ? field(walk, layout->embedded_length) :
						   field(walk, 0) >> LENGTH_SHIFT & LENGTH_MASK,
			 0);
}

/*
 * A path is a string, or an array of the path as it was given and the real one, which may be nil.
 */
WALK_INLINE __u64 ruby_choose_path(struct script_walk *walk, __u64 path)
{
	if (!load_struct(walk, path, RUBY_ARRAY_POINTER + 8) ||
	    (field(walk, 0) & RUBY_TYPE_MASK) != RUBY_ARRAY)
		return path;

	__u64 items = field(walk, 0) & RUBY_ARRAY_IS_EMBEDDED ? path + RUBY_ARRAY_ITEMS :
								field(walk, RUBY_ARRAY_POINTER);

	if (!load_struct(walk, items, 16))
		return 0;
	return is_pointer(field(walk, 8)) ? field(walk, 8) : field(walk, 0);
}

WALK_FUNCTION int ruby_locate(struct script_walk *walk, __u64 piece, __u64 object)
{
	return walk &&
	       ruby_locate_string(walk, piece,
				  piece == OP_PIECE_FILE ? ruby_choose_path(walk, object) : object);
}

/*
 * Stripped builds have no symbol for the thread-local variable. We recognize it by its value: an
 * execution context whose thread points back to that context.
 */
WALK_FUNCTION int ruby_try_variable(struct script_walk *walk, __u64 variable)
{
	if (!walk)
		return false;

	const struct op_ruby_layout *layout = &walk->process.ruby;
	__u64 context = read_word(walk, variable);

	if (!load_struct(walk, context, layout->context_thread + 8) ||
	    !is_pointer(field(walk, layout->context_thread)) ||
	    read_word(walk, field(walk, layout->context_thread) + layout->thread_context) !=
		    context)
		return false;

	__u64 stack = field(walk, RUBY_CONTEXT_STACK);
	__u64 end = stack + field(walk, RUBY_CONTEXT_STACK_WORDS) * 8;
	__u64 frame = field(walk, RUBY_CONTEXT_FRAME);

	if (frame <= stack || frame > end || (end - frame) % layout->frame_size)
		return false;
	walk->at.frame = frame;
	walk->at.outer_frame = end;
	walk->at.is_searching = false;
	walk->thread.hint = variable;
	return true;
}

/* How far an address is from the thread pointer, on the side where the thread's variables are. */
WALK_INLINE __u64 ruby_distance(const struct script_walk *walk, __u64 address)
{
	return walk->thread.has_data_above ? address - walk->thread.pointer :
					     walk->thread.pointer - address;
}

WALK_INLINE void ruby_begin(struct script_walk *walk)
{
	walk->at.is_searching = true;
	walk->at.candidate = walk->thread.pointer;
	if (ruby_distance(walk, walk->thread.hint) < THREAD_DATA_REACH)
		ruby_try_variable(walk, walk->thread.hint);
}

WALK_INLINE enum walk_progress ruby_search(struct script_walk *walk)
{
	walk->at.candidate += walk->thread.has_data_above ? 8 : -8;
	if (ruby_distance(walk, walk->at.candidate) >= THREAD_DATA_REACH)
		return end_walk(walk, OP_SCRIPT_WHOLE);
	ruby_try_variable(walk, walk->at.candidate);
	return WALK_GOES_ON;
}

WALK_FUNCTION int ruby_step(struct script_walk *walk)
{
	if (!walk)
		return WALK_HAS_ENDED;
	if (walk->at.is_searching)
		return ruby_search(walk);
	if (walk->at.frame >= walk->at.outer_frame)
		return end_walk(walk, OP_SCRIPT_WHOLE);
	if (!load_frame(walk, walk->at.frame, RUBY_FRAME_ENVIRONMENT + 8))
		return end_walk(walk, OP_SCRIPT_FAILED);

	__u64 pc = field(walk, RUBY_FRAME_PC);
	__u64 iseq = field(walk, RUBY_FRAME_ISEQ);

	walk->at.frame += walk->process.ruby.frame_size;
	if (!iseq)
		return WALK_GOES_ON;

	__u64 flags = load_frame(walk, field(walk, RUBY_FRAME_ENVIRONMENT), 8) ? field(walk, 0) : 0;

	if (!(flags & 1))
		return end_walk(walk, OP_SCRIPT_FAILED);
	if ((flags & RUBY_FRAME_IS_NATIVE) ||
	    (flags & RUBY_FRAME_MAGIC_MASK) == RUBY_FRAME_IS_DUMMY)
		return WALK_GOES_ON;
	if (!identify_code(walk, iseq))
		return end_walk(walk, OP_SCRIPT_FAILED);

	/*
	 * The pc is past the instruction that runs. JIT code sets it only before it makes a call.
	 */
	__u32 position = position_of(walk, pc == walk->code.instructions ? pc : pc - 8);

	add_frame(walk, position == OP_NO_POSITION ? position : position / 8);
	if (flags & RUBY_FRAME_IS_ENTRY)
		mark_entry(walk);
	return WALK_GOES_ON;
}

#endif
