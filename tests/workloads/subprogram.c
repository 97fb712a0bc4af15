/*
 * subprogram [btf]: loads a BPF socket filter that spends its time in a subprogram, and prints the
 * subprogram's address. It runs the filter when a line arrives.
 */
#include <linux/bpf.h>
#include <linux/btf.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "spin.h"

enum { STEPS = 2000, FIRST_STEP = 4, LENGTH = FIRST_STEP + STEPS + 1, KIND_SHIFT = 24 };

#define NAMES "\0int\0outer\0busy_subprogram"

enum { INT_NAME = 1, OUTER_NAME = 5, INNER_NAME = 11 };
enum { INT_TYPE = 1, PROTOTYPE, OUTER_TYPE, INNER_TYPE };

static int load_btf(void)
{
	static struct {
		struct btf_header header;
		struct {
			struct btf_type integer;
			__u32 bits;
			struct btf_type prototype, outer, inner;
		} types;
		char names[sizeof(NAMES)];
	} btf = {
		{ BTF_MAGIC, BTF_VERSION, 0, sizeof(btf.header), 0, sizeof(btf.types),
		  sizeof(btf.types), sizeof(NAMES) },
		{ { INT_NAME, BTF_KIND_INT << KIND_SHIFT, { 4 } },
		  32,
		  { 0, BTF_KIND_FUNC_PROTO << KIND_SHIFT, { INT_TYPE } },
		  { OUTER_NAME, BTF_KIND_FUNC << KIND_SHIFT, { PROTOTYPE } },
		  { INNER_NAME, BTF_KIND_FUNC << KIND_SHIFT, { PROTOTYPE } } },
		NAMES,
	};
	static union bpf_attr attr;

	attr.btf = (uintptr_t)&btf;
	attr.btf_size = sizeof(btf.header) + sizeof(btf.types) + sizeof(NAMES);
	return (int)syscall(SYS_bpf, BPF_BTF_LOAD, &attr, sizeof(attr));
}

static int load_filter(int has_btf)
{
	static const struct bpf_func_info functions[] = { { 0, OUTER_TYPE },
							  { FIRST_STEP - 1, INNER_TYPE } };
	static struct bpf_insn program[LENGTH] = {
		{ .code = BPF_JMP | BPF_CALL, .src_reg = BPF_PSEUDO_CALL, .imm = 2 },
		{ .code = BPF_ALU64 | BPF_AND | BPF_K },
		{ .code = BPF_JMP | BPF_EXIT },
		{ .code = BPF_LDX | BPF_MEM | BPF_W, .src_reg = BPF_REG_1 },
	};
	static union bpf_attr attr = { .prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
				       .prog_name = "outer" };

	for (int i = FIRST_STEP; i < FIRST_STEP + STEPS; i++)
		program[i] =
			(struct bpf_insn){ .code = BPF_ALU64 | BPF_MUL | BPF_K, .imm = 1000003 };
	program[LENGTH - 1] = (struct bpf_insn){ .code = BPF_JMP | BPF_EXIT };
	attr.insns = (uintptr_t)program;
	attr.insn_cnt = LENGTH;
	attr.license = (uintptr_t) "GPL";
	if (has_btf) {
		attr.prog_btf_fd = (__u32)load_btf();
		attr.func_info = (uintptr_t)functions;
		attr.func_info_rec_size = sizeof(*functions);
		attr.func_info_cnt = 2;
	}
	return (int)syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof(attr));
}

static unsigned long long address_of_subprogram(int fd)
{
	static __u64 addresses[2];
	static struct bpf_prog_info info = { .nr_jited_ksyms = 2 };
	static union bpf_attr attr;

	info.jited_ksyms = (uintptr_t)addresses;
	attr.info.bpf_fd = (__u32)fd;
	attr.info.info_len = sizeof(info);
	attr.info.info = (uintptr_t)&info;
	syscall(SYS_bpf, BPF_OBJ_GET_INFO_BY_FD, &attr, sizeof(attr));
	return addresses[1];
}

int main(int argc, char **argv)
{
	int fd = load_filter(argc > 1);
	int ends[2];

	(void)argv;
	if (fd < 0 || socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) < 0 ||
	    setsockopt(ends[1], SOL_SOCKET, SO_ATTACH_BPF, &fd, sizeof(fd)) < 0)
		return 77;
	printf("%llx\n", address_of_subprogram(fd));
	fflush(stdout);
	getchar();
	while (thread_seconds() < 0.4)
		send(ends[0], "x", 1, MSG_DONTWAIT);
	return 0;
}
