/*
 * The layout of V8's objects. Most is from its v8dbg_* symbols, and the rest from a row for each
 * version.
 */
#ifndef DAEMON_VM_V8_LAYOUT_H
#define DAEMON_VM_V8_LAYOUT_H

#include "daemon/script/language.h"

/* A bytecode's operands are one, two or four bytes wide, and V8 lists its size for each. */
enum { V8_OPERAND_SCALES = 3 };

/* These are the same in all the versions, for x86-64 without pointer compression. */
enum {
	V8_MAP_TYPE = 12,
	V8_ARRAY_LENGTH = 8,
	V8_ARRAY_ITEMS = 16,
	V8_STRING_LENGTH = 12,
	V8_STRING_CONTENT =
		16, /* its characters, or the string that it starts with or is a part of */
	V8_STRING_REST = 24, /* the second part, the offset in the whole, or external characters */
	V8_SCRIPT_SOURCE = 8,
	V8_SCRIPT_NAME = 16,
	V8_SCRIPT_LINE_OFFSET = 24,
	V8_SCRIPT_ID = 64,
	V8_SHARED_DATA = 8,
	V8_SCOPE_LOCAL_COUNT = 24,
	V8_STREAM_CODE = 8,

	/* From a frame pointer. */
	V8_FRAME_MARKER = -8,
	V8_FRAME_CLOSURE = -16,
	V8_FRAME_BYTECODE = -32,
	V8_FRAME_BYTECODE_OFFSET = -40,
};

/* "shared" is a SharedFunctionInfo, and "stream" an InstructionStream, or in V8 10 a Code. */
struct op_v8_layout {
	uint64_t version; /* 1002 for 10.2 */

	uint64_t bytecode_type;
	uint64_t code_type;
	uint64_t stream_type;
	uint64_t interpreter_data_type;
	uint64_t scope_type;
	uint64_t script_type;
	uint64_t shared_type;
	uint64_t baseline_kind;
	uint64_t regexp_kind;
	uint64_t entry_frame;
	uint64_t construct_entry_frame;
	uint64_t wasm_frame;

	uint64_t closure_shared;
	uint64_t shared_name;
	uint64_t shared_script;
	uint64_t shared_flags;
	uint64_t scope_first_variable;
	uint64_t bytecode_data;
	uint64_t bytecode_positions;
	uint64_t stream_instructions;
	uint64_t code_size;
	uint64_t code_flags;
	uint64_t code_data; /* its deoptimization data, or for baseline code its bytecode */
	uint64_t code_positions;
	uint64_t literals_index;
	uint64_t shared_index;
	uint64_t inlinings_index;
	uint64_t positions_have_flags;

	/* The table Bytecodes::kBytecodeSizes, as linked. Without it baseline code has no lines. */
	uint64_t bytecode_sizes;
	uint64_t bytecode_count;
};

/* False if the file has no V8. The runtime's values are then a layout. */
bool op_v8_probe(const struct op_runtime_file *file, struct op_runtime *runtime);

static inline const struct op_v8_layout *op_v8_layout_of(const struct op_runtime *runtime)
{
	return (const struct op_v8_layout *)runtime->values;
}

#endif
