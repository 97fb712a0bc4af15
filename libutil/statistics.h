/* How far chance alone takes a measurement. */
#ifndef LIBUTIL_STATISTICS_H
#define LIBUTIL_STATISTICS_H

/* The number of standard errors that a normal variable exceeds, either way, with this chance. */
double op_normal_limit(double chance);

/* The same if the standard error is an estimate, with this many degrees of freedom: Student's t. */
double op_student_limit(double chance, unsigned freedom);

#endif
