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
	PHP_OPCODE_LINE = 24,
	PHP_OPCODE_SIZE = 32,
};

enum { PHP_INTERNAL_FUNCTION = 1, PHP_USER_FUNCTION = 2, PHP_EVAL_CODE = 4 };
enum { PHP_TYPE_MASK = 0xf, PHP_STRING = 6, PHP_CALL_IS_ENTRY = 1 << 17 };

/* Until they are located, the pieces hold the addresses of their strings, and of the class. */
WALK_FUNCTION int php_read_code(struct script_walk *walk)
{
	if (!walk)
		return false;

	const struct op_php_layout *layout = &walk->process.php;

	if (!load_struct(walk, walk->code.address, layout->function_first_line + 8))
		return false;

	__u8 type = field(walk, 0);

	walk->code.instructions = field(walk, layout->function_opcodes);
	walk->code.size = narrow_field(walk, layout->function_opcode_count) * PHP_OPCODE_SIZE;
	walk->pieces[OP_PIECE_NAME].address = field(walk, PHP_FUNCTION_NAME);
	walk->pieces[OP_PIECE_CLASS].address = field(walk, PHP_FUNCTION_SCOPE);
	walk->pieces[OP_PIECE_FILE].address = field(walk, layout->function_file);
	walk->definition.header.first_line = narrow_field(walk, layout->function_first_line);

	/* Each closure has a copy of its function, so that address is left out. */
	walk->code.id.shape = mix(walk->process.salt, walk->code.instructions);
	mix_into_shape(walk, field(walk, PHP_FUNCTION_NAME));
	mix_into_shape(walk, field(walk, PHP_FUNCTION_SCOPE));
	mix_into_shape(walk, field(walk, layout->function_file));
	mix_into_shape(walk, field(walk, layout->function_first_line));
	return type == PHP_USER_FUNCTION || type == PHP_EVAL_CODE;
}

WALK_INLINE bool php_locate_string(struct script_walk *walk, enum op_script_piece piece,
				   __u64 string)
{
	return load_struct(walk, string, PHP_STRING_BYTES) &&
	       (narrow_field(walk, PHP_STRING_TYPE) & PHP_TYPE_MASK) == PHP_STRING &&
	       set_piece(walk, piece, string + PHP_STRING_BYTES, field(walk, PHP_STRING_LENGTH), 0);
}

WALK_FUNCTION int php_locate_pieces(struct script_walk *walk)
{
	if (!walk)
		return false;

	__u64 name = walk->pieces[OP_PIECE_NAME].address;
	__u64 scope = walk->pieces[OP_PIECE_CLASS].address;

	if (name && !php_locate_string(walk, OP_PIECE_NAME, name))
		return false;
	if (name && scope &&
	    !php_locate_string(walk, OP_PIECE_CLASS, read_word(walk, scope + PHP_CLASS_NAME)))
		return false;
	return php_locate_string(walk, OP_PIECE_FILE, walk->pieces[OP_PIECE_FILE].address);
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

/* The running function has its opcode in a register, and stores that only now and then. */
WALK_INLINE __u32 php_find_line(struct script_walk *walk, __u64 stored, bool is_innermost)
{
	__u64 opcode = walk->thread.instruction_register;

	if (!is_innermost || !php_is_opcode(walk, opcode))
		opcode = stored;
	if (!php_is_opcode(walk, opcode))
		return OP_NO_POSITION;
	return (__u32)read_word(walk, opcode + PHP_OPCODE_LINE);
}

/* A fiber begins with an empty function, whose caller is on another native stack. */
WALK_INLINE bool php_is_start_of_fiber(struct script_walk *walk, __u64 function)
{
	return !read_word(walk, function + PHP_FUNCTION_NAME) &&
	       !read_word(walk, function + walk->process.php.function_handler);
}

WALK_FUNCTION int php_step(struct script_walk *walk)
{
	if (!walk)
		return WALK_HAS_ENDED;
	if (!walk->at.frame)
		return end_walk(walk, OP_SCRIPT_WHOLE);
	if (!load_struct(walk, walk->at.frame, PHP_FRAME_PREVIOUS + 8))
		return end_walk(walk, OP_SCRIPT_FAILED);

	__u64 opcode = field(walk, PHP_FRAME_OPCODE);
	__u64 function = field(walk, PHP_FRAME_FUNCTION);
	__u32 call_info = narrow_field(walk, PHP_FRAME_CALL_INFO);
	bool is_innermost = walk->at.is_innermost;

	walk->at.frame = field(walk, PHP_FRAME_PREVIOUS);
	walk->at.is_innermost = false;

	/* This stands for the generators that have passed control on with "yield from". */
	if (!function) {
		add_slot(walk, (struct op_script_slot){ .kind = OP_SLOT_GAP });
		return WALK_GOES_ON;
	}
	if ((__u8)read_word(walk, function) == PHP_INTERNAL_FUNCTION)
		return php_is_start_of_fiber(walk, function) ? end_walk(walk, OP_SCRIPT_WHOLE) :
							       WALK_GOES_ON;
	if (!identify_code(walk, function))
		return end_walk(walk, OP_SCRIPT_FAILED);
	add_frame(walk, php_find_line(walk, opcode, is_innermost));
	if (call_info & PHP_CALL_IS_ENTRY)
		mark_entry(walk);
	return WALK_GOES_ON;
}

#endif
