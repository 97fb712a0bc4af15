#include "libutil/statistics.h"

#include <math.h>

typedef double tail_function(double limit, unsigned freedom);

static double normal_tail(double limit, unsigned freedom)
{
	(void)freedom;
	return erfc(limit / M_SQRT2);
}

/* For whole degrees of freedom it is a finite series: Abramowitz and Stegun, 26.7.3 and 26.7.4. */
static double student_tail(double limit, unsigned freedom)
{
	double angle = atan(limit / sqrt(freedom));
	double cosine = cos(angle);
	double term = freedom % 2 ? cosine : 1;
	double sum = 0;

	for (unsigned power = freedom % 2; power + 2 <= freedom; power += 2) {
		sum += term;
		term *= cosine * cosine * (power + 1) / (power + 2);
	}
	return 1 - (freedom % 2 ? M_2_PI * (angle + sin(angle) * sum) : sin(angle) * sum);
}

static double bisect(tail_function *tail, double chance, unsigned freedom)
{
	double low = 0;
	double high = 1e6;

	while (high - low > 1e-6) {
		double middle = (low + high) / 2;

		if (tail(middle, freedom) > chance)
			low = middle;
		else
			high = middle;
	}
	return high;
}

double op_normal_limit(double chance)
{
	return bisect(normal_tail, chance, 0);
}

double op_student_limit(double chance, unsigned freedom)
{
	return bisect(student_tail, chance, freedom);
}
