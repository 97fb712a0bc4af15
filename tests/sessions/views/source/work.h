/* What the program and its library share. */
#ifndef WORK_H
#define WORK_H

#include <stdint.h>

enum { UNIT = 10000000 };

typedef unsigned work_function(unsigned rounds);

static inline __attribute__((always_inline)) unsigned spin(unsigned rounds)
{
	unsigned value = 1;

	while (rounds--) {
		value = value * 1664525 + 1;
		__asm__ volatile("" : "+r"(value));
	}
	return value;
}

#endif
