/* The BPF programs that are loaded already. Later ones are announced in records. */
#ifndef DAEMON_SOURCE_PERF_BPF_H
#define DAEMON_SOURCE_PERF_BPF_H

#include "daemon/source/record.h"

/*
 * Hands over an OP_RECORD_KERNEL_FUNCTION for each of their functions, which takes CAP_SYS_ADMIN,
 * and an OP_RECORD_UNLISTED_FUNCTIONS for the rest, such as trampolines.
 */
void op_bpf_list_programs(op_record_handler *handle, void *context);

/* Whether any of them is on a kprobe or a tracepoint. Without CAP_SYS_ADMIN, none seems to be. */
bool op_bpf_has_probes(void);

#endif
