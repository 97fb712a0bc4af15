/* misleading SHAPE: code that invites an unwinder to give a false stack. */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "spin.h"

#ifdef __clang__
#define WITH_RECORD __attribute__((noinline))
#define WITHOUT_RECORD __attribute__((noinline))
#else
#define WITH_RECORD __attribute__((noipa, optimize("no-omit-frame-pointer")))
#define WITHOUT_RECORD __attribute__((noipa, optimize("omit-frame-pointer")))
#endif

static volatile unsigned sink;
static volatile int never;

WITHOUT_RECORD void leaf(void)
{
	for (unsigned i = 0, value = 1; i < 120000000; i++) {
		value = value * 1664525 + 1;
		__asm__ volatile("" : "+r"(value));
	}
}

WITH_RECORD void one_way(void)
{
	leaf();
	sink++;
}

WITHOUT_RECORD void middle(void)
{
	leaf();
	sink++;
}

WITH_RECORD void two_ways(void)
{
	if (never)
		leaf();
	middle();
	sink++;
}

/* Two ways into the depth, with the same stack pointer at their ends. */
SPIN_FUNCTION(first, 1)
SPIN_FUNCTION(second, 2)

WITHOUT_RECORD void deep(spin_function *function)
{
	char room[40 * 1024];

	__asm__ volatile("" : : "r"(room) : "memory");
	sink += function(SPIN_UNIT / 4);
}

WITHOUT_RECORD void by_first(void)
{
	deep(first);
	sink++;
}

WITHOUT_RECORD void by_second(void)
{
	deep(second);
	sink--;
}

WITHOUT_RECORD void alternate(void)
{
	for (int i = 0; i < 5000; i++) {
		by_first();
		by_second();
	}
}

/* Without a new stack, clone3 is a fork. */
WITHOUT_RECORD void after_clone3(void)
{
#ifdef __x86_64__
	enum { CLONE3 = 435, EXIT_SIGNAL = 4 };
	uint64_t arguments[11] = { [EXIT_SIGNAL] = SIGCHLD };
	long child;

	__asm__ volatile("syscall"
			 : "=a"(child)
			 : "a"(CLONE3), "D"(arguments), "S"(sizeof(arguments))
			 : "rcx", "r11", "memory");
	if (!child)
		_exit(0);
#endif
	leaf();
	sink++;
}

/*
 * The thunk that clang calls with -mretpoline-external-thunk. It has the code and the CFI of
 * clang's own, but lingers before and after it overwrites its return address. On some CPUs, no
 * sample would land in it otherwise.
 */
#ifdef __x86_64__
__asm__(".pushsection .text\n"
	".type __x86_indirect_thunk_r11, @function\n"
	"__x86_indirect_thunk_r11: .cfi_startproc\n"
	"	call 2f\n"
	"1:	pause; lfence; jmp 1b\n"
	"2:	pause; pause\n"
	"	mov %r11, (%rsp)\n"
	"	pause; pause\n"
	"	ret\n"
	".cfi_endproc\n"
	".size __x86_indirect_thunk_r11, . - __x86_indirect_thunk_r11\n"
	".popsection");
#endif

WITHOUT_RECORD void through_pointer(void)
{
	spin_function *volatile pointer = first;

	while (thread_seconds() < 0.15) {
		for (int i = 0; i < 10000; i++)
			pointer(1);
	}
}

WITH_RECORD int main(int argc, char **argv)
{
	const char *shape = argv[argc - 1];

	if (strcmp(shape, "one-way") == 0)
		one_way();
	else if (strcmp(shape, "two-ways") == 0)
		two_ways();
	else if (strcmp(shape, "alternate") == 0)
		alternate();
	else if (strcmp(shape, "clone3") == 0)
		after_clone3();
	else
		through_pointer();
	return 0;
}
