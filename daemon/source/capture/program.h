/* Loads and controls capture.bpf.c. Without BPF in the build, it only fails to load. */
#ifndef DAEMON_SOURCE_CAPTURE_PROGRAM_H
#define DAEMON_SOURCE_CAPTURE_PROGRAM_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "daemon/source/capture/capture_abi.h"
#include "libutil/error.h"

struct op_capture_program;

/* A message is an op_capture_header or an op_capture_page, as its size shows. Returns 0. */
typedef int op_capture_handler(void *context, void *message, size_t size);

struct op_capture_program *op_capture_program_load(uint32_t copy_size, op_capture_handler *handle,
						   void *context, struct op_error *err);
void op_capture_program_destroy(struct op_capture_program *program);

/* The descriptor stays the program's. */
int op_capture_program_fd(const struct op_capture_program *program);

/* Has it end with a jump to another program, or to none with -1. This is cheap to repeat. */
void op_capture_program_go_on_to(struct op_capture_program *program, int next_fd);

/*
 * A program runs with each of the event's samples until the descriptor that is returned is closed.
 */
int op_attach_to_event(int program_fd, int event_fd);

/* Calls the handler for each message that is ready. */
void op_capture_program_read(struct op_capture_program *program);

void op_capture_program_want(struct op_capture_program *program,
			     const char name[OP_CAPTURE_NAME_SIZE], bool is_wanted);
void op_capture_program_set_top(struct op_capture_program *program, uint32_t thread, uint64_t top);

#endif
