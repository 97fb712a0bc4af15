/*
 * stages PARSE SOLVE [REST]: spends those seconds of CPU time in two functions, and then sleeps.
 * With FIXED_WORK the first two are amounts of work, which take as long as the machine needs.
 */
#include <stdlib.h>
#include <unistd.h>

#include "spin.h"

SPIN_FUNCTION(parse, 1)
SPIN_FUNCTION(solve, 2)

static inline __attribute__((always_inline)) void work(spin_function *function, const char *amount)
{
#ifdef FIXED_WORK
	function((uint64_t)(strtod(amount, NULL) * 1e9));
#else
	spin_for(function, strtod(amount, NULL));
#endif
	__asm__ volatile("");
}

__attribute__((noinline)) void read_input(const char *amount)
{
	work(parse, amount);
}

__attribute__((noinline)) void find_answer(const char *amount)
{
	work(solve, amount);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	read_input(argv[1]);
	find_answer(argv[2]);
	if (argc > 3)
		usleep((useconds_t)(strtod(argv[3], NULL) * 1e6));
	return 0;
}
