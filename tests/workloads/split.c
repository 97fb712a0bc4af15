/* split SECONDS [threads]: spends 3/4 of the CPU time in heavy() and 1/4 in light(). */
#include <pthread.h>
#include <stdlib.h>

#include "spin.h"

#ifndef HEAVY
#define HEAVY heavy
#endif

spin_function HEAVY;

SPIN_FUNCTION(light, 1)

static void *run_heavy(void *seconds)
{
	spin_for(HEAVY, 0.75 * *(double *)seconds);
	return NULL;
}

int main(int argc, char **argv)
{
	double seconds = argc > 1 ? strtod(argv[1], NULL) : 1;
	double end = thread_seconds() + seconds;
	pthread_t thread;

	if (argc > 2) {
		pthread_create(&thread, NULL, run_heavy, &seconds);
		spin_for(light, 0.25 * seconds);
		return pthread_join(thread, NULL);
	}
	/* Rounds of varying length, so that they cannot keep step with the sampling timer. */
	for (uint64_t round = 0; thread_seconds() < end; round++) {
		uint64_t length = SPIN_UNIT + round * 7919 % SPIN_UNIT;

		HEAVY(3 * length);
		light(length);
	}
	return 0;
}
