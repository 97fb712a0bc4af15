/*
 * PHP's frames, in a build without thread safety. A global points to the current zend_execute_data,
 * and each of those to its caller's. Functions that are written in C are left to the native stack.
 * A position is a line.
 */
#ifndef DAEMON_SCRIPT_WALK_PHP_H
#define DAEMON_SCRIPT_WALK_PHP_H

#include "daemon/script/walk/state.h"

/* These are the same in all supported versions. */
enum {
	PHP_FRAME_OPCODE = 0,
	PHP_FRAME_FUNCTION = 24,
	PHP_FRAME_CALL_INFO = 40,
	PHP_FRAME_PREVIOUS = 48,
	PHP_FUNCTION_NAME = 8,
	PHP_FUNCTION_SCOPE = 16,
	PHP_CLASS_NAME = 8,
	PHP_STRING_TYPE = 4,
	PHP_STRING_LENGTH = 16,
	PHP_STRING_BYTES = 24,
	PHP_GENERATOR_FRAME = 56,
	PHP_OPCODE_LINE = 24,
	PHP_OPCODE_SIZE = 32,
};

enum { PHP_INTERNAL_FUNCTION = 1, PHP_USER_FUNCTION = 2, PHP_EVAL_CODE = 4 };
enum { PHP_TYPE_MASK = 0xf, PHP_STRING = 6 };
enum { PHP_CALL_IS_ENTRY = 1 << 17, PHP_CALL_IS_GENERATOR = 1 << 24 };

WALK_FUNCTION int php_read_code(struct script_walk *walk)
{
	if (!walk)
		return false;

	const struct op_php_layout *layout = &walk->process.php;

	/* The struct of an internal function is smaller, so the larger read may fail. */
	if (!load_struct(walk, walk->code.address, layout->function_first_line + 8) &&
	    !(load_struct(walk, walk->code.address, layout->function_handler + 8) &&
	      (__u8)field(walk, 0) == PHP_INTERNAL_FUNCTION))
		return false;

	__u8 type = field(walk, 0);

	if (type == PHP_INTERNAL_FUNCTION) {
		walk->code.is_hidden = true;
		walk->code.instructions = field(walk, layout->function_handler);
		return true;
	}
	walk->code.instructions = field(walk, layout->function_opcodes);
	walk->code.size = narrow_field(walk, layout->function_opcode_count) * PHP_OPCODE_SIZE;
	walk->objects[OP_PIECE_NAME] = field(walk, PHP_FUNCTION_NAME);
	walk->objects[OP_PIECE_CLASS] =
		field(walk, PHP_FUNCTION_NAME) ? field(walk, PHP_FUNCTION_SCOPE) : 0;
	walk->objects[OP_PIECE_FILE] = field(walk, layout->function_file);
	walk->definition.header.first_line = narrow_field(walk, layout->function_first_line);

	/* Each closure has its own copy of the function struct, so hash the opcodes' address. */
	walk->code.id.shape = mix(walk->process.salt, walk->code.instructions);
	mix_into_shape(walk, field(walk, PHP_FUNCTION_NAME));
	mix_into_shape(walk, field(walk, PHP_FUNCTION_SCOPE));
	mix_into_shape(walk, field(walk, layout->function_file));
	mix_into_shape(walk, field(walk, layout->function_first_line));
	return type == PHP_USER_FUNCTION || type == PHP_EVAL_CODE;
}

WALK_FUNCTION int php_locate(struct script_walk *walk, __u64 piece, __u64 object)
{
	if (!walk)
		return false;

	__u64 string = piece == OP_PIECE_CLASS ? read_word(walk, object + PHP_CLASS_NAME) : object;

	return load_string(walk, string, PHP_STRING_BYTES) &&
	       (narrow_field(walk, PHP_STRING_TYPE) & PHP_TYPE_MASK) == PHP_STRING &&
	       set_piece(walk, piece, string + PHP_STRING_BYTES, field(walk, PHP_STRING_LENGTH), 0);
}

WALK_INLINE void php_begin(struct script_walk *walk)
{
	walk->at.frame = read_word(walk, walk->process.globals + walk->process.php.globals_frame);
	walk->at.is_innermost = true;
}

WALK_INLINE bool php_is_opcode(const struct script_walk *walk, __u64 address)
{
	return position_of(walk, address) % PHP_OPCODE_SIZE == 0;
}

/* The running function keeps its current opcode in a register, and stores it only at times. */
WALK_INLINE __u32 php_find_line(struct script_walk *walk, __u64 stored, bool is_innermost)
{
	__u64 opcode = walk->thread.instruction_register;

	if (!is_innermost || !php_is_opcode(walk, opcode))
		opcode = stored;
	if (!php_is_opcode(walk, opcode))
		return OP_NO_POSITION;
	return (__u32)read_word(walk, opcode + PHP_OPCODE_LINE);
}

/* Adds the frame that has just been loaded into walk->words. */
WALK_INLINE enum walk_progress php_take_frame(struct script_walk *walk, __u64 frame)
{
	__u64 opcode = field(walk, PHP_FRAME_OPCODE);
	bool is_innermost = walk->at.is_innermost;

	walk->at.is_innermost = false;
	walk->at.outer_frame = frame;
	if (!identify_code(walk, field(walk, PHP_FRAME_FUNCTION)))
		return end_walk(walk, OP_SCRIPT_FAILED);

	/*
	 * A fiber begins with a function that has no code. Its caller is on another native stack.
	 */
	if (walk->code.is_hidden && !walk->code.instructions)
		return end_walk(walk, OP_SCRIPT_WHOLE);
	add_frame(walk, php_find_line(walk, opcode, is_innermost));
	return WALK_GOES_ON;
}

/*
 * Generators that have passed control on with "yield from" are not in the list of frames. The
 * outermost has a placeholder there, and each points to the next inner one. So for each frame, a
 * search starts from the outside.
 */
WALK_INLINE enum walk_progress php_step_through_generators(struct script_walk *walk)
{
	__u64 generator = walk->at.candidate;
	__u64 inner = read_word(walk, generator + walk->process.php.generator_inner);

	walk->at.candidate = inner;
	if (!inner) {
		add_slot(walk, (struct op_script_slot){ .kind = OP_SLOT_GAP });
		return WALK_GOES_ON;
	}
	if (read_word(walk, inner + PHP_GENERATOR_FRAME) != walk->at.outer_frame)
		return WALK_GOES_ON;

	__u64 frame = read_word(walk, generator + PHP_GENERATOR_FRAME);

	walk->at.candidate = generator == walk->at.generator ? 0 : walk->at.generator;
	if (!load_struct(walk, frame, PHP_FRAME_PREVIOUS + 8))
		return end_walk(walk, OP_SCRIPT_FAILED);
	return php_take_frame(walk, frame);
}

WALK_FUNCTION int php_step(struct script_walk *walk)
{
	if (!walk)
		return WALK_HAS_ENDED;
	if (walk->at.candidate)
		return php_step_through_generators(walk);

	__u64 frame = walk->at.frame;

	if (!frame)
		return end_walk(walk, OP_SCRIPT_WHOLE);
	if (!load_frame(walk, frame, PHP_FRAME_PREVIOUS + 8))
		return end_walk(walk, OP_SCRIPT_FAILED);

	__u32 call_info = narrow_field(walk, PHP_FRAME_CALL_INFO);

	walk->at.frame = field(walk, PHP_FRAME_PREVIOUS);
	if (!field(walk, PHP_FRAME_FUNCTION)) {
		walk->at.generator = frame - walk->process.php.generator_placeholder;
		walk->at.candidate = walk->at.generator;
		return WALK_GOES_ON;
	}

	/* A generator becomes the current frame a moment before it is given its caller. */
	if ((call_info & PHP_CALL_IS_GENERATOR) && !walk->at.frame)
		return end_walk(walk, OP_SCRIPT_FAILED);
	if (php_take_frame(walk, frame) == WALK_HAS_ENDED)
		return WALK_HAS_ENDED;
	if ((call_info & PHP_CALL_IS_ENTRY) && !walk->code.is_hidden)
		mark_entry(walk);
	return WALK_GOES_ON;
}

#endif
