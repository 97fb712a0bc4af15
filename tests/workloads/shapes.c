/*
 * shapes SHAPE [LIBRARY]: reaches leaf() by a known way and spins there. It prints the return
 * addresses that the C library's own unwinder finds from there, as offsets into their files.
 */
#define _GNU_SOURCE 1
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __GLIBC__
#include <execinfo.h>
#include <ucontext.h>
#endif

#include "spin.h"

#define FRAME __attribute__((noinline))

/* After a call, this keeps it from becoming a jump. */
#define STAY() __asm__ volatile("")

static const char *library;
static volatile int enough = 40;

static inline __attribute__((always_inline)) void print_callers(void)
{
#ifdef __GLIBC__
	void *addresses[100];
	int count = backtrace(addresses, 100);

	for (int i = 1; i < count; i++) {
		Dl_info place = { 0 };

		dladdr(addresses[i], &place);
		printf("%lu\n", (unsigned long)((char *)addresses[i] - (char *)place.dli_fbase));
	}
#endif
}

FRAME void leaf(void)
{
	uint64_t value = 1;

	print_callers();
	for (double end = thread_seconds() + 0.15; thread_seconds() < end;) {
		for (int i = 0; i < 10 * SPIN_UNIT; i++) {
			value = value * 6364136223846793005ULL + 1;
			__asm__ volatile("" : "+r"(value));
		}
	}
}

FRAME int compare(const void *a, const void *b)
{
	leaf();
	return *(const int *)a - *(const int *)b;
}

FRAME void through_qsort(void)
{
	int numbers[] = { 2, 1 };

	qsort(numbers, 2, sizeof(*numbers), compare);
	STAY();
}

FRAME void handler(int number)
{
	(void)number;
	leaf();
	STAY();
}

FRAME void through_signal(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler }, NULL);
	kill(getpid(), SIGUSR1);
	STAY();
}

FRAME __attribute__((noreturn)) void never_returns(void)
{
	leaf();
	exit(0);
}

/* Its return address is the first byte of whatever follows it. */
FRAME void through_noreturn(void)
{
	never_returns();
}

FRAME void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	else
		leaf();
	STAY();
}

FRAME void through_recursion(void)
{
	recurse(enough - 1);
	STAY();
}

FRAME void too_deep(void)
{
	recurse(enough * 200);
	STAY();
}

FRAME void large_frame(void)
{
	char room[65536];

	memset(room, enough, sizeof(room));
	leaf();
	__asm__ volatile("" : : "r"(room) : "memory");
}

/* The kernel's copy ends at the first page of this frame that has never been touched. */
FRAME void untouched_frame(void)
{
	char room[24 * 1024];

	__asm__ volatile("" : : "r"(room) : "memory");
	leaf();
	STAY();
}

FRAME void large_frames(int depth)
{
	char room[1024];

	memset(room, enough, sizeof(room));
	__asm__ volatile("" : : "r"(room) : "memory");
	if (depth)
		large_frames(depth - 1);
	else
		leaf();
	STAY();
}

FRAME void through_large_frames(void)
{
	large_frames(enough - 1);
	STAY();
}

FRAME void in_fiber(void)
{
	leaf();
	STAY();
}

FRAME void through_fiber(void)
{
#ifdef __GLIBC__
	static char stack[256 * 1024];
	ucontext_t caller;
	ucontext_t fiber;

	getcontext(&fiber);
	fiber.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	fiber.uc_link = &caller;
	makecontext(&fiber, in_fiber, 0);
	swapcontext(&caller, &fiber);
#endif
}

FRAME void odd_frame(void)
{
	char aligned[64] __attribute__((aligned(128)));
	char *grown = __builtin_alloca((size_t)enough);

	__asm__ volatile("" : : "r"(aligned), "r"(grown) : "memory");
	leaf();
	STAY();
}

FRAME void *in_thread(void *unused)
{
	leaf();
	STAY();
	return unused;
}

FRAME void through_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, in_thread, NULL);
	pthread_join(thread, NULL);
}

FRAME void through_dlopen(void)
{
	void (*call_back)(void (*)(void)) = dlsym(dlopen(library, RTLD_NOW), "call_back");

	call_back(leaf);
	STAY();
}

FRAME void system_call(void)
{
	static char block[1 << 20];
	int fd = open("/dev/zero", O_RDONLY);

	while (thread_seconds() < 0.3 && read(fd, block, sizeof(block)) > 0)
		STAY();
}

FRAME void read_clock(void)
{
	struct timespec now;

	for (int i = 0; i % 1000 || thread_seconds() < 0.3; i++)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

/* Made at run time, so that the marker is on the stack and in no file. */
FRAME void with_secret(void)
{
	char secret[4096];

	for (size_t i = 0; i < sizeof(secret); i++)
		secret[i] = (char)("rdbqds,l`qjdq"[i % 13] + enough / 40);
	__asm__ volatile("" : : "r"(secret) : "memory");
	leaf();
	STAY();
}

/* Runs with its return address, and all else on its stack, replaced by noise. */
FRAME void with_noise(void)
{
	uint64_t *word = __builtin_frame_address(0);
	uint64_t noise = 1;

	for (int i = 0; i < enough; i++) {
		noise = noise * 6364136223846793005ULL + 1;
		word[i] = i % 2 ? (uintptr_t)leaf + noise % 4096 : (uintptr_t)word + noise % 256;
	}
	for (uint64_t i = 0; i < 200000000; i++)
		__asm__ volatile("" : "+r"(noise) : : "memory");
	_exit(0);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} shapes[] = {
		{ "qsort", through_qsort },
		{ "signal", through_signal },
		{ "noreturn", through_noreturn },
		{ "recursion", through_recursion },
		{ "thread", through_thread },
		{ "dlopen", through_dlopen },
		{ "odd-frame", odd_frame },
		{ "too-deep", too_deep },
		{ "large-frame", large_frame },
		{ "system-call", system_call },
		{ "clock", read_clock },
		{ "secret", with_secret },
		{ "noise", with_noise },
		{ "untouched", untouched_frame },
		{ "large-frames", through_large_frames },
		{ "fiber", through_fiber },
	};

	library = argv[argc - 1];
	for (size_t i = 0; argc > 1 && i < sizeof(shapes) / sizeof(*shapes); i++) {
		if (strcmp(argv[1], shapes[i].name) == 0)
			shapes[i].run();
	}
	return 0;
}
