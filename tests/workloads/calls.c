/* calls stub|clock: calls an empty library function, or reads the clock, over and over. */
#include <string.h>

#include "spin.h"

spin_function heavy;

int main(int argc, char **argv)
{
	int reads_clock = argc > 1 && strcmp(argv[1], "clock") == 0;
	struct timespec now;

	while (thread_seconds() < 0.4) {
		for (int i = 0; i < SPIN_UNIT; i++) {
			if (reads_clock)
				clock_gettime(CLOCK_MONOTONIC, &now);
			else
				heavy(0);
		}
	}
	return 0;
}
