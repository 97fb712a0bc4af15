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

WALK_INLINE bool locate_piece(struct script_walk *walk, __u64 piece, __u64 object)
{
	if (walk->process.language == OP_PYTHON)
		return python_locate(walk, piece, object);
	return walk->process.language == OP_RUBY ? ruby_locate(walk, piece, object) :
						   php_locate(walk, piece, object);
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

/* Hashes the last bytes of a text that has just been located, since paths differ at their ends. */
WALK_FUNCTION __u64 hash_text(struct script_walk *walk, __u64 address, __u64 size)
{
	enum { HASHED_WORDS = 12 };

	if (!walk)
		return 0;

	__u64 hash = mix(1, size);
	__u64 skipped = size > HASHED_WORDS * sizeof(__u64) ?
				(size + 7) / 8 * 8 - HASHED_WORDS * sizeof(__u64) :
				0;

	address += skipped;
	size -= skipped;
	if (address - walk->loaded_from > walk->loaded_size ||
	    address + size > walk->loaded_from + walk->loaded_size) {
		PIN(size);
		if (size > sizeof(walk->words) || !read_memory(walk, walk->words, size, address))
			return 0;
		walk->loaded_from = address;
	}
	for (__u64 at = 0; at < HASHED_WORDS * sizeof(__u64) && at < size; at += 8) {
		__u64 word = field(walk, address - walk->loaded_from + at);

		hash = mix(hash, size - at < 8 ? word << (64 - 8 * (size - at)) : word);
	}
	return hash | 1;
}

/* Mixes a name into the content hash. Hashes are cached, since many functions share a file. */
WALK_FUNCTION int hash_piece(struct script_walk *walk, __u64 piece)
{
	if (!walk || piece >= OP_SCRIPT_PIECES)
		return false;

	__u64 object = walk->objects[piece];
	struct walk_text *known = &walk->known_texts[mix(0, object) % WALK_KNOWN_TEXTS];

	if (!object)
		return true;
	if (known->object != object) {
		if (!locate_piece(walk, piece, object))
			return false;
		known->object = object;
		known->hash =
			hash_text(walk, walk->pieces[piece].address, walk->pieces[piece].size);
	}
	walk->code.id.content = mix(walk->code.id.content, known->hash) | 1;
	return known->hash != 0;
}

WALK_INLINE bool hash_names(struct script_walk *walk)
{
	return hash_piece(walk, OP_PIECE_NAME) && hash_piece(walk, OP_PIECE_CLASS) &&
	       hash_piece(walk, OP_PIECE_FILE);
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
	for (int piece = 0; piece < OP_SCRIPT_PIECES; piece++) {
		if (walk->objects[piece] && !locate_piece(walk, piece, walk->objects[piece]))
			return false;
	}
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

/* BPF cannot take a page fault. If a page is missing, the collector reads the names later. */
WALK_INLINE void describe_code(struct script_walk *walk)
{
	if (reuses_shapes(walk) && !hash_names(walk))
		walk->code.id.content = 0;
	else if (walk->at.defined_bytes < MOST_DEFINED_BYTES && !is_defined(walk))
		define_code(walk);
}

/* A function that recurs in a stack is read once. */
WALK_FUNCTION int identify_code(struct script_walk *walk, __u64 address)
{
	if (!walk || !address)
		return false;

	struct walk_code *known = &walk->known_codes[mix(0, address) % WALK_KNOWN_CODES];

	if (known->address == address) {
		walk->code = *known;
		return true;
	}
	walk->code = (struct walk_code){ address, .id.shape = mix(walk->process.salt, address) };
	walk->definition.header.line_format = 0;
	__builtin_memset(walk->objects, 0, sizeof(walk->objects));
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
		walk->known_codes[i].address = 0;
	for (int i = 0; i < WALK_KNOWN_TEXTS; i++)
		walk->known_texts[i].object = 0;
	for (int i = 0; i < WALK_BLOCKS; i++)
		walk->blocks[i].address = 0;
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
