/* The input and output of the script stack walkers. Define __u64 and the like before this. */
#ifndef DAEMON_SCRIPT_WALK_ABI_H
#define DAEMON_SCRIPT_WALK_ABI_H

#include <stdbool.h>

enum op_script_language { OP_PYTHON, OP_RUBY, OP_PHP, OP_SCRIPT_LANGUAGES };

/* Layouts give the offsets of fields in a runtime's structs, as its headers name them. */
struct op_python_layout {
	__u32 minor_version;
	__u32 runtime_interpreters_head;
	__u32 runtime_gil; /* up to 3.11 */
	__u32 interpreter_gil; /* from 3.12: a pointer */
	__u32 interpreter_next;
	__u32 interpreter_threads_head;
	__u32 thread_next;
	__u32 thread_interpreter;
	__u32 thread_id;
	__u32 thread_frame; /* 3.10, and from 3.13 */
	__u32 thread_cframe; /* up to 3.12 */
	__u32 cframe_previous;
	__u32 cframe_frame;
	__u32 frame_previous;
	__u32 frame_code;
	__u32 frame_instruction;
	__u32 frame_owner; /* from 3.12 */
	__u32 code_argument_count; /* the fields from here to the line table never change */
	__u32 code_first_line;
	__u32 code_file;
	__u32 code_name;
	__u32 code_line_table;
	__u32 code_instructions; /* from 3.11 */
	__u32 ascii_size; /* sizeof(PyASCIIObject) */
};

struct op_ruby_layout {
	__u32 version; /* 301 for 3.1 */
	__u32 context_thread;
	__u32 thread_context;
	__u32 frame_size;
	__u32 body_path;
	__u32 body_label;
	__u32 body_first_line;
	__u32 first_line_is_fixnum;
	__u32 body_line_entries;
	__u32 body_line_count;
	__u32 body_line_index;
	__u32 line_entry_size;
	__u32 embedded_length; /* of a short string; 0 if the length is in its flags */
	__u32 embedded_bytes;
};

/* The index of Ruby's line entries has the first positions in a fixed part, and then blocks. */
enum {
	RUBY_INDEX_FIXED_POSITIONS = 54,
	RUBY_INDEX_POSITIONS_IN_WORD = 9,
	RUBY_INDEX_FIXED_SIZE = 48,
	RUBY_INDEX_BLOCK_POSITIONS = 512,
	RUBY_INDEX_BLOCK_SIZE = 80,
};

struct op_php_layout {
	__u32 api; /* ZEND_MODULE_API_NO, which is a date */
	__u32 globals_frame;
	__u32 function_opcode_count;
	__u32 function_opcodes;
	__u32 function_file;
	__u32 function_first_line;
	__u32 function_handler; /* of an internal one */
	__u32 generator_inner;
	__u32 generator_placeholder;
};

/* One process that runs a script. */
struct op_script_process {
	__u64 salt; /* unique to this process and this exec */
	__u64 globals; /* the address of _PyRuntime or executor_globals */
	__u64 language;
	union {
		struct op_python_layout python;
		struct op_ruby_layout ruby;
		struct op_php_layout php;
	};
};

/*
 * A code object may be freed, and its address reused. So it is identified by two hashes. The shape
 * covers the process, the address and the immutable fields. The content covers the names.
 */
struct op_script_code_id {
	__u64 shape;
	__u64 content; /* 0 if that was not needed, or could not be read */
};

enum op_script_slot_kind {
	OP_SLOT_FRAME,
	OP_SLOT_ENTRY_FRAME, /* a frame that native code called */
	OP_SLOT_ANCHOR, /* a stack address in the interpreter's native frame for such a call */
	OP_SLOT_GAP, /* frames that cannot be read */
};

#define OP_NO_POSITION 0xffffffffU

struct op_script_slot {
	struct op_script_code_id id;
	__u64 address; /* of the code, or the anchor */
	__u32 position; /* in the code; the language says what that means */
	__u32 kind;
};

static inline bool op_slot_is_frame(const struct op_script_slot *slot)
{
	return slot->kind == OP_SLOT_FRAME || slot->kind == OP_SLOT_ENTRY_FRAME;
}

enum op_script_outcome {
	OP_SCRIPT_WHOLE,
	OP_SCRIPT_TOO_DEEP,
	OP_SCRIPT_FAILED, /* a frame has failed a check, so those before it are in doubt too */
};

enum op_script_message_kind { OP_SCRIPT_STACK, OP_SCRIPT_DEFINITION };

/* What the thread was doing when its stack was taken. */
enum op_script_occasion { OP_AT_SAMPLE, OP_AFTER_WAIT, OP_AT_WAKEUP, OP_SCRIPT_OCCASIONS };

enum { OP_SCRIPT_MOST_SLOTS = 1536 };

struct op_script_stack_header {
	__u32 kind;
	__u32 cpu;
	__u32 occasion;
	__s32 tid; /* in the collector's pid namespace */
	__u64 began_at; /* on CLOCK_MONOTONIC */
	__u64 ended_at;
	__u64 salt;
	__u64 global_lock; /* the address of Python's GIL, or 0 */
	__u32 outcome;
	__u32 count;
};

/* Only the slots in use are sent. The innermost comes first. */
struct op_script_stack {
	struct op_script_stack_header header;
	struct op_script_slot slots[OP_SCRIPT_MOST_SLOTS];
};

static inline __u64 op_script_stack_size(__u64 count)
{
	return sizeof(struct op_script_stack_header) + count * sizeof(struct op_script_slot);
}

/* The pieces of a function's definition. */
enum op_script_piece {
	OP_PIECE_NAME,
	OP_PIECE_CLASS,
	OP_PIECE_FILE,
	OP_PIECE_LINE_INDEX,
	OP_PIECE_LINES,
	OP_SCRIPT_PIECES,
};

enum { OP_SCRIPT_LONGEST_TEXT = 2048, OP_SCRIPT_LONGEST_LINES = 32768 };
enum { OP_SCRIPT_LARGEST_DEFINITION = 4 * OP_SCRIPT_LONGEST_TEXT + OP_SCRIPT_LONGEST_LINES };

/* A function in use is sent again every 2^34 ns (17 s), so the collector may forget the others. */
enum { OP_DEFINITION_LIFETIME_BITS = 34 };

struct op_script_piece_header {
	__u32 size;
	__u16 width; /* of a character or an entry; 0 for a text that is in UTF-8 */
	__u16 is_cut;
};

struct op_script_definition_header {
	__u32 kind;
	__u32 unused;
	struct op_script_code_id id;
	__u64 language;
	__u32 first_line;
	__u32 line_format;
	struct op_script_piece_header pieces[OP_SCRIPT_PIECES];
};

/* The pieces follow each other, and only those bytes are sent. */
struct op_script_definition {
	struct op_script_definition_header header;
	__u8 bytes[OP_SCRIPT_LARGEST_DEFINITION];
};

#endif
