/* Work that can be counted exactly: each call causes so many page faults in the function itself. */
#ifndef TESTS_WORKLOADS_TOUCH_H
#define TESTS_WORKLOADS_TOUCH_H

#include <stddef.h>
#include <sys/mman.h>
#include <unistd.h>

/* The seed makes each function's code differ, so that no linker folds two into one. */
#define TOUCH_FUNCTION(name, seed)                                      \
	__attribute__((noinline)) void name(size_t pages)               \
	{                                                               \
		size_t size = pages * (size_t)getpagesize();            \
		void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, \
				    MAP_SHARED | MAP_ANONYMOUS, -1, 0); \
		for (size_t at = 0; at < size; at += size / pages)      \
			((volatile char *)memory)[at] = (seed);         \
		munmap(memory, size);                                   \
	}

/* After a call, this keeps it from becoming a jump or a loop. */
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

#endif
