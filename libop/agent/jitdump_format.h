/*
 * The jitdump file format, in the writer's byte order. libopagent writes it, and reports read it.
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */
#ifndef LIBOP_AGENT_JITDUMP_FORMAT_H
#define LIBOP_AGENT_JITDUMP_FORMAT_H

#include <stdint.h>

enum { OP_JITDUMP_MAGIC = 0x4a695444, OP_JITDUMP_VERSION = 1, OP_JITDUMP_CYCLE_TIMES = 1 };

struct op_jitdump_header {
	uint32_t magic;
	uint32_t version;
	uint32_t size;
	uint32_t machine;
	uint32_t padding;
	uint32_t pid;
	uint64_t time;
	uint64_t flags;
};

enum op_jitdump_type {
	OP_JITDUMP_LOAD = 0,
	OP_JITDUMP_MOVE = 1,
	OP_JITDUMP_LINES = 2, /* line numbers for the next load record */
	OP_JITDUMP_UNWINDING = 4, /* call frame information for the next load record */

	/* Our extensions, for calls of OProfile's agent API that jitdump cannot express. */
	OP_JITDUMP_UNLOAD = 0x4f50, /* the body is the code's address */
	OP_JITDUMP_LATE_LINES = 0x4f51, /* like LINES, for code that is already loaded */
};

struct op_jitdump_record {
	uint32_t type;
	uint32_t size; /* including this header */
	uint64_t time;
};

/* The name and the code follow. */
struct op_jitdump_load {
	uint32_t pid;
	uint32_t tid;
	uint64_t vma;
	uint64_t address;
	uint64_t size;
	uint64_t index;
};

struct op_jitdump_move {
	uint32_t pid;
	uint32_t tid;
	uint64_t vma;
	uint64_t from;
	uint64_t to;
	uint64_t size;
	uint64_t index;
};

/* The data follows. */
struct op_jitdump_unwinding {
	uint64_t size;
	uint64_t index_size; /* of the .eh_frame_hdr that ends it */
	uint64_t mapped_size;
};

/* This is followed by "count" line entries, each followed by its file name. */
struct op_jitdump_lines {
	uint64_t address;
	uint64_t count;
};

struct op_jitdump_line {
	uint64_t address;
	uint32_t line;
	uint32_t column;
};

#endif
