/* Adds up the time between pairs of tracepoints. interrupt_time.c says which. */
#include "daemon/source/bpf/kernel_abi.h"

#include <bpf/bpf_helpers.h>

/* The kernel accepts tracing programs only under its licence, so this one is GPL-2.0-or-later. */
char licence_name[] SEC("license") = "GPL";

/* For each CPU: when its current interrupt began, and the nanoseconds in all of them. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64[2]);
} times SEC(".maps");

SEC("raw_tp")
int enter(void)
{
	__u64 *time = bpf_map_lookup_elem(&times, &(__u32){ 0 });

	if (time)
		time[0] = bpf_ktime_get_ns();
	return 0;
}

SEC("raw_tp")
int leave(void)
{
	__u64 *time = bpf_map_lookup_elem(&times, &(__u32){ 0 });

	if (time && time[0])
		time[1] += bpf_ktime_get_ns() - time[0];
	return 0;
}
