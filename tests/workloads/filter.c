/* filter [wait]: spends its time in a BPF socket filter called "busy_filter". */
#include <linux/bpf.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "spin.h"

enum { STEPS = 2000 };

int main(int argc, char **argv)
{
	static struct bpf_insn program[STEPS + 3];
	static union bpf_attr attr = { .prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
				       .prog_name = "busy_filter" };
	int ends[2];

	program[0] = (struct bpf_insn){ .code = BPF_LDX | BPF_MEM | BPF_W, .src_reg = BPF_REG_1 };
	for (int i = 1; i <= STEPS; i++)
		program[i] =
			(struct bpf_insn){ .code = BPF_ALU64 | BPF_MUL | BPF_K, .imm = 1000003 };
	program[STEPS + 1] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_AND | BPF_K };
	program[STEPS + 2] = (struct bpf_insn){ .code = BPF_JMP | BPF_EXIT };
	attr.insns = (uintptr_t)program;
	attr.insn_cnt = STEPS + 3;
	attr.license = (uintptr_t) "GPL";

	int fd = (int)syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof(attr));

	if (fd < 0 || socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) < 0 ||
	    setsockopt(ends[1], SOL_SOCKET, SO_ATTACH_BPF, &fd, sizeof(fd)) < 0)
		return 77;
	if (argc > 1 && strcmp(argv[1], "wait") == 0) {
		puts("loaded");
		fflush(stdout);
		getchar();
	}
	while (thread_seconds() < 0.4)
		send(ends[0], "x", 1, MSG_DONTWAIT);
	return 0;
}
