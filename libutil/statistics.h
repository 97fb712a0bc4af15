/* Critical values for two-sided significance tests. */
#ifndef LIBUTIL_STATISTICS_H
#define LIBUTIL_STATISTICS_H

/*
 * The number of standard errors that a normal variable exceeds in either direction with this
 * probability.
 */
double op_normal_limit(double chance);

/* The same if the standard error is an estimate, with this many degrees of freedom: Student's t. */
double op_student_limit(double chance, unsigned freedom);

#endif
