/* Work whose cost is the same each time: a chain of register arithmetic. */
#ifndef TESTS_WORKLOADS_SPIN_H
#define TESTS_WORKLOADS_SPIN_H

#include <stdint.h>
#include <time.h>

/* The seed makes each function's code differ, so that no linker folds two into one. */
#define SPIN_FUNCTION(name, seed)                                   \
	__attribute__((noinline)) uint64_t name(uint64_t rounds)    \
	{                                                           \
		uint64_t value = (seed);                            \
		while (rounds--) {                                  \
			value = value * 6364136223846793005ULL + 1; \
			__asm__ volatile("" : "+r"(value));         \
		}                                                   \
		return value;                                       \
	}

typedef uint64_t spin_function(uint64_t rounds);

enum { SPIN_UNIT = 100000 };

/* Under emulation a workload has to run for longer, to outlast the collector's start. */
#ifndef SLOWDOWN
#define SLOWDOWN 1
#endif

static inline double thread_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return ((double)now.tv_sec + (double)now.tv_nsec / 1e9) / SLOWDOWN;
}

static inline __attribute__((always_inline)) void spin_for(spin_function *function, double seconds)
{
	for (double end = thread_seconds() + seconds; thread_seconds() < end;)
		function(10 * SPIN_UNIT);
}

#endif
