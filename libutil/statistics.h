/* Critical values for two-sided significance tests, and the noise of a count. */
#ifndef LIBUTIL_STATISTICS_H
#define LIBUTIL_STATISTICS_H

#include <stdint.h>

/*
 * The number of standard errors that a normal variable exceeds in either direction with this
 * probability.
 */
double op_normal_limit(double chance);

/* The same if the standard error is an estimate, with this many degrees of freedom: Student's t. */
double op_student_limit(double chance, unsigned freedom);

/* The standard deviation of a count of random events, rounded up. The collector has no libm. */
static inline uint64_t op_count_deviation(uint64_t count)
{
	uint64_t root = 0;

	while (root * root < count)
		root++;
	return root;
}

#endif
