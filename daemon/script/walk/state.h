/*
 * The state of a walk, and what the languages share.
 *
 * The headers in this folder are compiled twice: into a BPF program, which runs as a sample is
 * taken, and into the collector, for threads that are blocked. So they have no loops without a
 * fixed bound, and no indexes without a mask or a check that the kernel's verifier can follow.
 *
 * They read 64-bit little-endian processes. No value that they read can be trusted.
 */
#ifndef DAEMON_SCRIPT_WALK_STATE_H
#define DAEMON_SCRIPT_WALK_STATE_H

#include <stddef.h>

#include "daemon/script/walk/abi.h"

#define WALK_INLINE static inline __attribute__((always_inline))

/* The verifier checks a global function once, and not again for each path that leads to it. */
#ifdef __bpf__
#define WALK_FUNCTION __attribute__((noinline))
#else
#define WALK_FUNCTION static
#endif

/* Keeps the compiler from checking one copy of a value and using another. */
#define PIN(value) __asm__ volatile("" : "+r"(value))

enum { WALK_WORDS = 32 };

/* Each read of user memory costs over 100 ns, so a walk caches what it may need again. */
enum { WALK_KNOWN_CODES = 16, WALK_KNOWN_TEXTS = 32, WALK_BLOCKS = 4, WALK_BLOCK_WORDS = 128 };

/* A thread's own data is this close to its thread pointer. */
enum { THREAD_DATA_REACH = 4096 };

struct walk_code {
	__u64 address;
	struct op_script_code_id id;
	__u64 instructions;
	__u32 size; /* of the instructions, in bytes */
	__u32 is_hidden; /* the runtime's own code, which gets no frame */
};

struct walk_piece {
	__u64 address;
	__u32 size;
	__u32 width;
};

struct walk_text {
	__u64 object;
	__u64 hash;
};

struct walk_block {
	__u64 address;
	__u64 words[WALK_BLOCK_WORDS];
};

/* What is known of the thread before the walk. */
struct walk_thread {
	__u64 pointer; /* its thread pointer, or an address in its struct pthread */
	__u64 has_data_above; /* its thread-local variables are above that address, not below */
	__u64 instruction_register; /* the one that PHP keeps its current opcode in, or 0 */
	__u64 hint; /* where the last walk found the thread's state; may be wrong */
};

struct walk_cursor {
	__u64 is_searching; /* for the thread's state */
	__u64 candidate;
	__u64 interpreter;
	__u64 frame;
	__u64 outer_frame;
	__u64 cframe;
	__u64 generator;
	__u64 code_type; /* the address of Python's code type, once it has been verified */
	__u64 is_innermost;
	__u32 last_frame; /* the index of its slot, plus one; 0 once it is an entry frame */
	__u32 frames_left;
	__u32 defined_bytes;
};

struct script_walk {
	struct op_script_process process;
	struct walk_thread thread;
	struct walk_cursor at;

	/* The struct that was read last. */
	__u64 words[WALK_WORDS];
	__u64 loaded_from;
	__u64 loaded_size;

	/* The current code object, the objects that hold its pieces, and where their bytes are. */
	struct walk_code code;
	__u64 objects[OP_SCRIPT_PIECES];
	struct walk_piece pieces[OP_SCRIPT_PIECES];

	struct walk_code known_codes[WALK_KNOWN_CODES];
	struct walk_text known_texts[WALK_KNOWN_TEXTS];
	struct walk_block blocks[WALK_BLOCKS];

	struct op_script_stack stack;
	struct op_script_definition definition;
};

/* The file that includes walk.h defines these three. */
WALK_INLINE bool read_memory(struct script_walk *walk, void *bytes, __u32 size, __u64 address);
WALK_INLINE bool is_defined(struct script_walk *walk);
WALK_INLINE void send_definition(struct script_walk *walk, __u32 size);

/* Fills in walk->code, and sends its definition if that is needed. Returns whether it is code. */
WALK_FUNCTION int identify_code(struct script_walk *walk, __u64 address);

enum walk_progress { WALK_GOES_ON, WALK_HAS_ENDED };

WALK_INLINE enum walk_progress end_walk(struct script_walk *walk, enum op_script_outcome outcome)
{
	walk->stack.header.outcome = outcome;
	return WALK_HAS_ENDED;
}

/* 0 if it cannot be read. */
WALK_INLINE __u64 read_word(struct script_walk *walk, __u64 address)
{
	__u64 word = 0;

	return read_memory(walk, &word, sizeof(word), address) ? word : 0;
}

WALK_INLINE bool is_pointer(__u64 value)
{
	return value >= 4096 && value % 8 == 0;
}

/* Reads the first bytes of a struct. The next two functions then give its fields. */
WALK_INLINE bool load_struct(struct script_walk *walk, __u64 address, __u64 size)
{
	walk->loaded_from = address;
	walk->loaded_size = size;
	PIN(size);
	return size <= sizeof(walk->words) && is_pointer(address) &&
	       read_memory(walk, walk->words, size, address);
}

/* Tries to read the string's characters with its header. That fails at the end of a mapping. */
WALK_INLINE bool load_string(struct script_walk *walk, __u64 address, __u64 header_size)
{
	enum { USUAL_SIZE = 128 };

	return load_struct(walk, address, USUAL_SIZE) || load_struct(walk, address, header_size);
}

WALK_INLINE __u64 field(const struct script_walk *walk, __u32 offset)
{
	return walk->words[offset / 8 % WALK_WORDS];
}

WALK_INLINE __u32 narrow_field(const struct script_walk *walk, __u32 offset)
{
	return (__u32)(field(walk, offset) >> offset % 8 * 8);
}

WALK_INLINE __u64 mix(__u64 hash, __u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 29;
}

/* Like load_struct, but reads a whole block and caches it, since frames lie next to each other. */
WALK_FUNCTION int load_frame(struct script_walk *walk, __u64 address, __u64 size)
{
	enum { BLOCK_SIZE = WALK_BLOCK_WORDS * 8, FRAME_WORDS = 10 };

	if (!walk || !is_pointer(address))
		return false;

	__u64 start = address - address % BLOCK_SIZE;
	struct walk_block *block = &walk->blocks[mix(0, start) % WALK_BLOCKS];

	if (address + size > start + BLOCK_SIZE || size > FRAME_WORDS * sizeof(__u64))
		return load_struct(walk, address, size);
	if (block->address != start) {
		block->address = read_memory(walk, block->words, BLOCK_SIZE, start) ? start : 0;
		if (!block->address)
			return false;
	}
	for (__u64 i = 0; i < FRAME_WORDS; i++)
		walk->words[i] = block->words[(address / 8 + i) % WALK_BLOCK_WORDS];
	return true;
}

WALK_INLINE void mix_into_shape(struct script_walk *walk, __u64 value)
{
	walk->code.id.shape = mix(walk->code.id.shape, value);
}

WALK_INLINE bool set_piece(struct script_walk *walk, __u64 piece, __u64 address, __u64 size,
			   __u32 width)
{
	enum { LARGEST_PLAUSIBLE = 1 << 28 };

	PIN(piece);
	if (piece >= OP_SCRIPT_PIECES)
		return false;
	walk->pieces[piece] = (struct walk_piece){ address, size, width };
	return size < LARGEST_PLAUSIBLE;
}

/* There is always room, since a walk ends before its slots are used up. */
WALK_INLINE void add_slot(struct script_walk *walk, struct op_script_slot slot)
{
	__u64 count = walk->stack.header.count;

	PIN(count);
	if (count >= OP_SCRIPT_MOST_SLOTS)
		return;
	walk->stack.slots[count] = slot;
	walk->stack.header.count = count + 1;
}

WALK_INLINE void add_frame(struct script_walk *walk, __u32 position)
{
	if (walk->code.is_hidden)
		return;
	add_slot(walk, (struct op_script_slot){ walk->code.id, walk->code.address, position,
						OP_SLOT_FRAME });
	walk->at.last_frame = walk->stack.header.count;
	walk->at.frames_left--;
}

/* The offset of an address in the code's instructions. */
WALK_INLINE __u32 position_of(const struct script_walk *walk, __u64 instruction)
{
	__u64 offset = instruction - walk->code.instructions;

	return offset < walk->code.size ? offset : OP_NO_POSITION;
}

/*
 * Marks the last frame as called by native code. Returns false if it is marked already or absent.
 */
WALK_INLINE bool mark_entry(struct script_walk *walk)
{
	__u64 index = (__u64)walk->at.last_frame - 1;

	PIN(index);
	if (index >= OP_SCRIPT_MOST_SLOTS)
		return false;
	walk->stack.slots[index].kind = OP_SLOT_ENTRY_FRAME;
	walk->at.last_frame = 0;
	return true;
}

WALK_INLINE void add_anchor(struct script_walk *walk, __u64 address)
{
	add_slot(walk, (struct op_script_slot){ .address = address, .kind = OP_SLOT_ANCHOR });
}

#endif
