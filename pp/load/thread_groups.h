/* The steps of loading that need to have seen all threads and processes. */
#ifndef PP_LOAD_THREAD_GROUPS_H
#define PP_LOAD_THREAD_GROUPS_H

#include "pp/model/profile.h"

/* Gives the threads of a pool, whose names differ only in their numbers, one name: "worker-*". */
void op_name_thread_pools(struct op_profile *profile);

/* With --by=thread or --by=process, puts that name in place of each origin's application. */
int op_group_by_task(struct op_profile *profile, struct op_error *err);

/*
 * Puts the wall time of all threads that never ran under one label. It does nothing if no thread
 * ran, or if the specification selects threads or waits, since the user then wants to see them.
 */
void op_fold_idle_threads(struct op_profile *profile);

#endif
