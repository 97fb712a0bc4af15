/*
 * Runs as a sample is taken, and sends the pages of the stack that the kernel's own copy lacks.
 * That copy has a fixed size, and ends early at a page that the program has never touched.
 */

/* Before Linux 6.0, a program for arm64 cannot have both tail calls and ordinary ones. */
#pragma clang attribute push(__attribute__((always_inline)), apply_to = function)

#include "daemon/source/bpf/kernel_abi.h"

#include <bpf/bpf_helpers.h>
#include <stdbool.h>

#include "daemon/source/capture/capture_abi.h"

/* Only a program under the kernel's licence may read memory, so this one is GPL-2.0-or-later. */
char licence_name[] SEC("license") = "GPL";

enum { TAKE_THE_SAMPLE = 1, MOST_THREADS = 4096 };

#define REACH ((__u64)OP_CAPTURE_MOST_PAGES * OP_CAPTURE_PAGE_SIZE)

const volatile struct op_capture_constants constants;

/* The names of the threads whose stacks are wanted. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, OP_CAPTURE_MOST_NAMES);
	__uint(key_size, OP_CAPTURE_NAME_SIZE);
	__uint(value_size, sizeof(__u8));
} names SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, MOST_THREADS);
	__type(key, __u32);
	__type(value, __u64);
} stack_tops SEC(".maps");

/* The collector sets its size. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} messages SEC(".maps");

/* An event has only one program. So this one goes on to that of scripts.bpf.c, if there is one. */
struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} next_program SEC(".maps");

static bool is_wanted(void)
{
	char name[OP_CAPTURE_NAME_SIZE] = { 0 };

	bpf_get_current_comm(name, sizeof(name));
	return bpf_map_lookup_elem(&names, name);
}

static __u64 user_stack_pointer(void)
{
	const char *registers =
		(const char *)bpf_task_pt_regs(bpf_get_current_task_btf()); // NOLINT
	__u64 value = 0;

	bpf_probe_read_kernel(&value, sizeof(value), registers + constants.stack_pointer_offset);
	return value;
}

static bool read_user(void *to, __u32 size, __u64 address)
{
	return bpf_probe_read_user(to, size, (const void *)address) == 0; // NOLINT
}

static void send_page(__u32 cpu, __u64 address)
{
	struct op_capture_page *page = bpf_ringbuf_reserve(&messages, sizeof(*page), 0);

	if (!page)
		return;
	page->cpu = cpu;
	page->address = address;
	if (read_user(page->bytes, sizeof(page->bytes), address))
		bpf_ringbuf_submit(page, BPF_RB_NO_WAKEUP);
	else
		bpf_ringbuf_discard(page, BPF_RB_NO_WAKEUP);
}

static void send_pages(const struct op_capture_header *header)
{
	__u64 first = header->stack_pointer & -(__u64)OP_CAPTURE_PAGE_SIZE;
	__u64 end_of_copy = header->stack_pointer + constants.copy_size;
	__u64 end = first + REACH;
	__u8 byte;

	if (header->stack_top - header->stack_pointer < REACH)
		end = header->stack_top;
	for (__u64 number = 0; number < OP_CAPTURE_MOST_PAGES; number++) {
		__u64 address = first + number * OP_CAPTURE_PAGE_SIZE;

		if (address >= end)
			return;
		if (!read_user(&byte, sizeof(byte), address))
			end_of_copy = 0;
		else if (address + OP_CAPTURE_PAGE_SIZE > end_of_copy)
			send_page(header->cpu, address);
	}
}

static void send_stack(void)
{
	struct op_capture_header header = { .began_at = bpf_ktime_get_ns(),
					    .cpu = bpf_get_smp_processor_id(),
					    .thread = (__u32)bpf_get_current_pid_tgid(),
					    .stack_pointer = user_stack_pointer() };
	const __u64 *top = bpf_map_lookup_elem(&stack_tops, &header.thread);
	struct op_capture_header *sent = bpf_ringbuf_reserve(&messages, sizeof(*sent), 0);

	if (!sent)
		return;
	header.stack_top = top ? *top : 0;
	send_pages(&header);
	header.ended_at = bpf_ktime_get_ns();
	*sent = header;
	bpf_ringbuf_submit(sent, BPF_RB_NO_WAKEUP);
}

SEC("perf_event")
int capture(void *context)
{
	if (is_wanted())
		send_stack();
	bpf_tail_call(context, &next_program, 0);
	return TAKE_THE_SAMPLE;
}

#pragma clang attribute pop
