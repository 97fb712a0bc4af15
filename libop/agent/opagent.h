/*
 * libopagent: lets a JIT compiler give names and lines to the code it makes.
 * Functions return 0, or -1 (NULL from op_open_agent) with errno set. They are thread-safe.
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */
#ifndef LIBOP_AGENT_OPAGENT_H
#define LIBOP_AGENT_OPAGENT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef void *op_agent_t;

struct debug_line_info {
	unsigned long vma;
	unsigned int lineno;
	char const *filename;
};

/* Creates /tmp/jit-PID.dump, or that name in $JITDUMPDIR. A process's handles all share it. */
op_agent_t op_open_agent(void);
int op_close_agent(op_agent_t agent);

/* Call before the code runs. code points to a copy of its bytes, or is NULL. */
int op_write_native_code(op_agent_t agent, char const *name, uint64_t vma, void const *code,
			 unsigned int size);

/* code is the pointer that op_write_native_code was given. */
int op_write_debug_line_info(op_agent_t agent, void const *code, size_t count,
			     struct debug_line_info const *lines);

int op_unload_native_code(op_agent_t agent, uint64_t vma);

int op_major_version(void);
int op_minor_version(void);

#ifdef __cplusplus
}
#endif

#endif
