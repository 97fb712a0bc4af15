/* Walks one thread's script stack, in any of the languages. Read state.h first. */
#ifndef DAEMON_SCRIPT_WALK_WALK_H
#define DAEMON_SCRIPT_WALK_WALK_H

#include "daemon/script/walk/php.h"
#include "daemon/script/walk/python.h"
#include "daemon/script/walk/ruby.h"

/* A step reads one frame, or tries one place in the search for the thread's state. */
enum { STEPS_IN_A_ROUND = 64, MOST_ROUNDS = 64, MOST_SLOTS_IN_A_STEP = 2 };

/* A walk defines no more functions once it has sent this much. */
enum { MOST_DEFINED_BYTES = 128 * 1024 };

WALK_INLINE bool read_code(struct script_walk *walk)
{
	if (walk->process.language == OP_PYTHON)
		return python_read_code(walk);
	return walk->process.language == OP_RUBY ? ruby_read_code(walk) : php_read_code(walk);
}

WALK_INLINE bool locate_pieces(struct script_walk *walk)
{
	if (walk->process.language == OP_PYTHON)
		return python_locate_pieces(walk);
	return walk->process.language == OP_RUBY ? ruby_locate_pieces(walk) :
						   php_locate_pieces(walk);
}

WALK_INLINE bool reuses_shapes(const struct script_walk *walk)
{
	return walk->process.language != OP_PYTHON || python_reuses_shapes(walk);
}

WALK_INLINE enum walk_progress take_step(struct script_walk *walk)
{
	if (walk->process.language == OP_PYTHON)
		return python_step(walk);
	return walk->process.language == OP_RUBY ? ruby_step(walk) : php_step(walk);
}

/* Adds a piece's size and its end to the hash of the content. Paths differ at their ends. */
WALK_FUNCTION int hash_piece(struct script_walk *walk, __u64 piece)
{
	enum { HASHED_WORDS = 8 };

	if (!walk || piece >= OP_SCRIPT_PIECES)
		return false;

	__u64 words[HASHED_WORDS] = { 0 };
	__u64 size = walk->pieces[piece].size;
	__u64 end = walk->pieces[piece].address + size;
	__u64 hash = mix(walk->code.id.content, size);

	PIN(size);
	if (size > sizeof(words))
		size = sizeof(words);
	if (size && !read_memory(walk, words, size, end - size))
		return false;
	for (int i = 0; size && i < HASHED_WORDS; i++)
		hash = mix(hash, words[i]);
	walk->code.id.content = hash | 1;
	return true;
}

WALK_INLINE bool hash_content(struct script_walk *walk)
{
	return hash_piece(walk, OP_PIECE_NAME) && hash_piece(walk, OP_PIECE_CLASS) &&
	       hash_piece(walk, OP_PIECE_FILE) && hash_piece(walk, OP_PIECE_LINES);
}

/* Returns how many bytes the definition has after this piece, or -1. */
WALK_INLINE int copy_piece(struct script_walk *walk, enum op_script_piece piece, __u64 longest,
			   __u64 used)
{
	__u64 size = walk->pieces[piece].size;
	bool is_cut = size > longest;

	PIN(size);
	PIN(used);
	if (size > longest)
		size = longest;
	if (used > sizeof(walk->definition.bytes) - longest ||
	    (size &&
	     !read_memory(walk, &walk->definition.bytes[used], size, walk->pieces[piece].address)))
		return -1;
	walk->definition.header.pieces[piece] =
		(struct op_script_piece_header){ size, walk->pieces[piece].width, is_cut };
	return (int)(used + size);
}

WALK_FUNCTION int copy_small_piece(struct script_walk *walk, __u64 piece, int used)
{
	if (!walk || piece >= OP_SCRIPT_PIECES)
		return -1;
	return copy_piece(walk, piece, OP_SCRIPT_LONGEST_TEXT, used);
}

WALK_FUNCTION int define_code(struct script_walk *walk)
{
	int used = 0;

	if (!walk)
		return false;
	for (int piece = 0; piece < OP_PIECE_LINES; piece++)
		used = copy_small_piece(walk, piece, used);
	used = copy_piece(walk, OP_PIECE_LINES, OP_SCRIPT_LONGEST_LINES, used);
	if (used < 0)
		return false;
	walk->definition.header.kind = OP_SCRIPT_DEFINITION;
	walk->definition.header.language = walk->process.language;
	walk->definition.header.id = walk->code.id;
	walk->at.defined_bytes += used;
	send_definition(walk, sizeof(walk->definition.header) + used);
	return true;
}

/* The kernel cannot wait for a page. If one is missing, the collector reads the names later. */
WALK_INLINE void describe_code(struct script_walk *walk)
{
	bool is_located = reuses_shapes(walk);

	if (is_located && !(locate_pieces(walk) && hash_content(walk))) {
		walk->code.id.content = 0;
		return;
	}
	if (walk->at.defined_bytes < MOST_DEFINED_BYTES && !is_defined(walk) &&
	    (is_located || locate_pieces(walk)))
		define_code(walk);
}

/* A function that recurs in a stack is read once. */
WALK_FUNCTION int identify_code(struct script_walk *walk, __u64 address)
{
	if (!walk || !address)
		return false;

	struct walk_code *known = &walk->known[mix(0, address) % WALK_KNOWN_CODES];

	if (known->address == address) {
		walk->code = *known;
		return true;
	}
	walk->code = (struct walk_code){ address, .id.shape = mix(walk->process.salt, address) };
	walk->definition.header.line_format = 0;
	__builtin_memset(walk->pieces, 0, sizeof(walk->pieces));
	if (!read_code(walk))
		return false;
	if (!walk->code.is_hidden)
		describe_code(walk);
	*known = walk->code;
	return true;
}

WALK_FUNCTION int take_round(struct script_walk *walk)
{
	if (!walk)
		return WALK_HAS_ENDED;
	for (int step = 0; step < STEPS_IN_A_ROUND; step++) {
		if (!walk->at.frames_left ||
		    walk->stack.header.count > OP_SCRIPT_MOST_SLOTS - MOST_SLOTS_IN_A_STEP)
			return end_walk(walk, OP_SCRIPT_TOO_DEEP);
		if (take_step(walk) == WALK_HAS_ENDED)
			return WALK_HAS_ENDED;
	}
	return WALK_GOES_ON;
}

/* Call this first, once the process is set. */
WALK_INLINE void reset_walk(struct script_walk *walk)
{
	walk->at = (struct walk_cursor){ 0 };
	walk->stack.header = (struct op_script_stack_header){ .kind = OP_SCRIPT_STACK,
							      .salt = walk->process.salt,
							      .outcome = OP_SCRIPT_TOO_DEEP };
	for (int i = 0; i < WALK_KNOWN_CODES; i++)
		walk->known[i].address = 0;
}

/* Fills in walk->stack, and updates the thread's hint. */
WALK_FUNCTION int walk_script_stack(struct script_walk *walk, __u32 most_frames)
{
	if (!walk)
		return 0;
	walk->at.frames_left = most_frames;
	if (walk->process.language == OP_PYTHON)
		python_begin(walk);
	else if (walk->process.language == OP_RUBY)
		ruby_begin(walk);
	else
		php_begin(walk);
	for (int round = 0; round < MOST_ROUNDS; round++) {
		if (take_round(walk) == WALK_HAS_ENDED)
			break;
	}
	return 0;
}

#endif
