/* The unwinding tables of the images in use, read on a thread of their own, within a budget. */
#ifndef DAEMON_STACKS_TABLES_H
#define DAEMON_STACKS_TABLES_H

#include "daemon/machine/images/live_image.h"
#include "libop/unwind/table.h"

struct op_unwind_tables;

/* ring_span_ns is how long the rings take to fill. */
struct op_unwind_tables *op_unwind_tables_create(const char *root, uint64_t ring_span_ns,
						 struct op_error *err);
void op_unwind_tables_destroy(struct op_unwind_tables *tables);

/* Has the image's table read, and waits for as long as the rings allow, but only once. */
void op_unwind_tables_request(struct op_unwind_tables *tables, struct op_live_image *image,
			      const struct op_image_user *user);

/* Drops the tables that have not been used for a while, and then the oldest, down to the budget. */
void op_unwind_tables_sweep(struct op_unwind_tables *tables, uint64_t now);

#endif
