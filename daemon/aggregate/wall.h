/*
 * Keeps an account of each thread's wall time, and settles it when the window ends.
 *
 * A thread's times say exactly how long it spent in each state, and samples say where. Long
 * stretches off the CPU are entered as they are. The rest of each state's time is shared among the
 * thread's estimates, which are its samples of CPU time and of short stretches. Time that no sample
 * can stand for is entered under an unknown stack.
 */
#ifndef DAEMON_AGGREGATE_WALL_H
#define DAEMON_AGGREGATE_WALL_H

#include "daemon/aggregate/contexts.h"
#include "daemon/aggregate/entry_keys.h"

struct op_wall_accounts;

/* It borrows all three. The entries go into the window that keys has open. */
struct op_wall_accounts *op_wall_accounts_create(const struct op_event *event,
						 struct op_key_maker *keys,
						 struct op_contexts *contexts);
void op_wall_accounts_destroy(struct op_wall_accounts *wall);

/* Takes any sample: of CPU time, of a stretch off the CPU, or of a waker. */
void op_wall_accounts_count(struct op_wall_accounts *wall, const struct op_placed_sample *sample,
			    const struct op_stack *stack);

/* How many estimates are held, each of which may become an entry when the window ends. */
size_t op_wall_accounts_pending(const struct op_wall_accounts *wall);

/* Takes an OP_RECORD_THREAD_TIMES. A thread's last one ends its account. */
void op_wall_accounts_update(struct op_wall_accounts *wall, const struct op_record *record);

/* Call at an exec, after which the thread's earlier stacks stand for nothing. */
void op_wall_accounts_forget_stacks(struct op_wall_accounts *wall, int32_t tid);

/* Call at the end of a census, before the window is closed. Returns the number of threads. */
size_t op_wall_accounts_settle(struct op_wall_accounts *wall, uint64_t now);

/* Call after the last census. If recording is resumed, the threads' times start from 0 again. */
void op_wall_accounts_close(struct op_wall_accounts *wall);

#endif
