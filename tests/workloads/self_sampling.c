/*
 * A program without a C library that samples itself at each SAMPLE(): it writes its registers, in
 * the order that perf gives them, then the size of its stack and then that stack. Its output and
 * its executable are kept in tests/stacks/, where the script "record" makes them.
 */
#define _GNU_SOURCE 1
#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <ucontext.h>

#if __has_attribute(noipa)
#define KEEP __attribute__((noipa, used))
#else
#define KEEP __attribute__((noinline, used))
#endif

#if defined(__x86_64__)

#define SAMPLE() __asm__ volatile("int3; nop" ::: "memory")

__asm__(".macro function name; .globl \\name; .type \\name, @function; \\name:; .endm\n"
	".macro end name; .size \\name, . - \\name; .endm\n"
	".text\n"
	"function _start; .cfi_startproc; .cfi_undefined rip\n"
	"xor %ebp, %ebp; mov %rsp, %rdi; call start; .cfi_endproc; end _start\n"

	"function system_call; .cfi_startproc\n"
	"mov %rcx, %r10; mov %r8, %rax; syscall; ret; .cfi_endproc; end system_call\n"

	"function without_cfi; push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret\n"
	"end without_cfi\n"

	/* The offsets are those of the registers in a ucontext_t. */
	".cfi_startproc simple; .cfi_signal_frame; .cfi_def_cfa rsp, 0\n"
	".cfi_offset rbp, 120; .cfi_offset rbx, 128; .cfi_offset rsp, 160; .cfi_offset rip, 168\n"
	"nop; function trampoline; mov $15, %eax; syscall; end trampoline; .cfi_endproc\n"

	/* For the tests of skid. These never run. */
	"function root; .cfi_startproc; .cfi_undefined rip\n"
	"call outer; hlt; .cfi_endproc; end root\n"
	"function outer; .cfi_startproc; .cfi_def_cfa_offset 32\n"
	"call inner; hlt; .cfi_endproc; end outer\n"
	"function inner; .cfi_startproc; .cfi_def_cfa_offset 16\n"
	"nop; hlt; .cfi_endproc; end inner");

enum { REGISTER_COUNT = 17, STACK_POINTER = 7 };

static void take_registers(ucontext_t *context, uint64_t *words)
{
	static const int order[] = { REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI,
				     REG_RBP, REG_RSP, REG_RIP, REG_R8,	 REG_R9,  REG_R10,
				     REG_R11, REG_R12, REG_R13, REG_R14, REG_R15 };

	for (int i = 0; i < REGISTER_COUNT; i++)
		words[i] = (uint64_t)context->uc_mcontext.gregs[order[i]];
}

#elif defined(__aarch64__)

#define SAMPLE() __asm__ volatile("brk #0" ::: "memory")

__asm__(".macro function name; .globl \\name; .type \\name, @function; \\name:; .endm\n"
	".macro end name; .size \\name, . - \\name; .endm\n"
	".text\n"
	"function _start; .cfi_startproc; .cfi_undefined x30\n"
	"mov x29, #0; mov x0, sp; bl start; .cfi_endproc; end _start\n"

	"function system_call; .cfi_startproc\n"
	"mov x8, x4; svc #0; ret; .cfi_endproc; end system_call\n"

	"function without_cfi; stp x29, x30, [sp, #-32]!; mov x29, sp; blr x0\n"
	"ldp x29, x30, [sp], #32; ret; end without_cfi\n"

	/* Like the one in the vDSO, it has no CFI. */
	"nop; function trampoline; mov x8, #139; svc #0; end trampoline");

enum { REGISTER_COUNT = 33, STACK_POINTER = 31, PROGRAM_COUNTER = 32 };

static void take_registers(ucontext_t *context, uint64_t *words)
{
	for (int i = 0; i < STACK_POINTER; i++)
		words[i] = context->uc_mcontext.regs[i];
	words[STACK_POINTER] = context->uc_mcontext.sp;
	words[PROGRAM_COUNTER] = context->uc_mcontext.pc;
	context->uc_mcontext.pc += 4;
}

#else
#error "this is only for the architectures whose stacks opscope unwinds"
#endif

long system_call(long first, long second, long third, long fourth, long number);
void without_cfi(void (*function)(void));
void trampoline(void);
void start(uint64_t top);

static uint64_t stack_top;
static volatile int sink;

static void write_sample(int number, siginfo_t *info, void *context)
{
	uint64_t words[REGISTER_COUNT + 1];

	(void)number;
	(void)info;
	take_registers(context, words);
	words[REGISTER_COUNT] = stack_top - words[STACK_POINTER];
	system_call(1, (long)words, sizeof(words), 0, SYS_write);
	system_call(1, (long)words[STACK_POINTER], (long)words[REGISTER_COUNT], 0, SYS_write);
}

static void handle(int number, long handler, unsigned long flags)
{
	enum { HAS_RESTORER = 0x04000000 };
	const unsigned long action[] = { (unsigned long)handler, flags | HAS_RESTORER,
					 (unsigned long)trampoline, 0 };

	system_call(number, (long)action, 0, sizeof(uint64_t), SYS_rt_sigaction);
}

static KEEP void leaf(void)
{
	SAMPLE();
}

static KEEP void recursive(int depth) // NOLINT(misc-no-recursion)
{
	if (depth)
		recursive(depth - 1);
	else
		leaf();
	sink++;
}

/* Its CFA is relative to the frame pointer. */
static KEEP void with_alloca(int size)
{
	volatile char *bytes = __builtin_alloca((size_t)size);

	bytes[0] = 0;
	SAMPLE();
	leaf();
	sink += bytes[0];
}

/* On x86-64 its CFA is a DWARF expression. */
static KEEP void realigned(int size)
{
	volatile char aligned[64] __attribute__((aligned(64)));
	volatile char *bytes = __builtin_alloca((size_t)size);

	aligned[0] = bytes[0] = 0;
	leaf();
	sink += aligned[0] + bytes[0];
}

static KEEP void calls_assembly(void)
{
	without_cfi(leaf);
	sink++;
}

static KEEP void signal_handler(int number)
{
	leaf();
	sink += number;
}

static KEEP void interrupted(void)
{
	system_call(system_call(0, 0, 0, 0, SYS_getpid), SIGUSR1, 0, 0, SYS_kill);
	sink++;
}

static KEEP __attribute__((noreturn)) void never_returns(void)
{
	SAMPLE();
	for (;;)
		system_call(0, 0, 0, 0, SYS_exit);
}

/* Its return address is outside it. */
static KEEP void ends_in_a_call(void)
{
	never_returns();
}

KEEP void start(uint64_t top)
{
	static char handler_stack[65536];
	const stack_t alternate = { .ss_sp = handler_stack, .ss_size = sizeof(handler_stack) };

	stack_top = top;
	system_call((long)&alternate, 0, 0, 0, SYS_sigaltstack);
	handle(SIGTRAP, (long)write_sample, SA_SIGINFO | SA_ONSTACK);
	handle(SIGUSR1, (long)signal_handler, 0);
	recursive(2);
	with_alloca(40);
	realigned(24);
	calls_assembly();
	interrupted();
	ends_in_a_call();
	sink++;
}
