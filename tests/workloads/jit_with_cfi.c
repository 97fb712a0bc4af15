/*
 * Calls leaf through x86-64 code that is made at run time and has no frame pointer. A jitdump in
 * the current directory has its CFI. The code is then replaced with some that has a larger frame.
 */
#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libop/agent/jitdump_format.h"
#include "spin.h"

enum { CODE_SIZE = 16, FRAME_SIZE_IN_CODE = 3, FRAME_SIZE_IN_EPILOGUE = 9 };

/* sub $N, %rsp; call *%rdi; add $N, %rsp; ret */
static const uint8_t model[CODE_SIZE] = {
	0x48, 0x83, 0xec, 0, 0xff, 0xd7, 0x48, 0x83, 0xc4, 0, 0xc3
};

struct __attribute__((packed)) eh_frame {
	uint32_t cie_size;
	uint32_t cie_id;
	uint8_t cie[16];
	uint32_t fde_size;
	uint32_t distance_to_cie;
	int32_t distance_to_code;
	uint32_t code_size;
	uint8_t instructions[8];
};

static SPIN_FUNCTION(spin, 1)

	static __attribute__((noinline)) void leaf(void)
{
	spin_for(spin, 0.15);
}

static void write_record(FILE *dump, uint32_t type, const void *header, size_t header_size,
			 const void *rest, size_t rest_size)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);

	const struct op_jitdump_record record = {
		type, (uint32_t)(sizeof(record) + header_size + rest_size),
		(uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec
	};

	fwrite(&record, sizeof(record), 1, dump);
	fwrite(header, header_size, 1, dump);
	fwrite(rest, rest_size, 1, dump);
	fflush(dump);
}

static void write_cfi(FILE *dump, uint8_t frame_size)
{
	enum { ADVANCE = 0x40, DEF_CFA = 0x0c, DEF_CFA_OFFSET = 0x0e, SAVED = 0x80 };
	enum { RSP = 7, RIP = 16, MINUS_8 = 0x78, PC_RELATIVE = 0x1b };
	const struct eh_frame cfi = {
		.cie_size = 20,
		.cie = { 1, 'z', 'R', 0, 1, MINUS_8, RIP, 1, PC_RELATIVE, DEF_CFA, RSP, 8,
			 SAVED | RIP, 1 },
		.fde_size = 20,
		.distance_to_cie = 28,
		.distance_to_code = -(CODE_SIZE + 32),
		.code_size = CODE_SIZE,
		.instructions = { 0, ADVANCE | 4, DEF_CFA_OFFSET, frame_size + 8, ADVANCE | 6,
				  DEF_CFA_OFFSET, 8 },
	};
	const struct op_jitdump_unwinding header = { .size = sizeof(cfi) };

	write_record(dump, OP_JITDUMP_UNWINDING, &header, sizeof(header), &cfi, sizeof(cfi));
}

static __attribute__((noinline)) void make_and_run(FILE *dump, uint8_t *code, const char *name,
						   uint8_t frame_size)
{
	const struct op_jitdump_load load = { .address = (uintptr_t)code, .size = CODE_SIZE };
	char name_and_code[64] = "";

	memcpy(code, model, CODE_SIZE);
	code[FRAME_SIZE_IN_CODE] = code[FRAME_SIZE_IN_EPILOGUE] = frame_size;
	snprintf(name_and_code, sizeof(name_and_code), "%s", name);
	write_cfi(dump, frame_size);
	write_record(dump, OP_JITDUMP_LOAD, &load, sizeof(load), name_and_code,
		     sizeof(name_and_code));
	((void (*)(void (*)(void)))code)(leaf);
	__asm__ volatile("");
}

int main(void)
{
	const struct op_jitdump_header header = { OP_JITDUMP_MAGIC, OP_JITDUMP_VERSION,
						  sizeof(header), .machine = EM_X86_64 };
	char path[32];

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());

	FILE *dump = fopen(path, "w+");
	uint8_t *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (!dump || code == MAP_FAILED ||
	    mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
		return 1;
	fwrite(&header, sizeof(header), 1, dump);
	make_and_run(dump, code, "small_frame", 8);
	make_and_run(dump, code, "large_frame", 104);
	return 0;
}
