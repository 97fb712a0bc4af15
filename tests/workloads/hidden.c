/* A library whose time goes to two static functions that lie just after an exported one. */
#include "spin.h"

static spin_function inner_one;
static spin_function inner_two;

uint64_t heavy(uint64_t rounds)
{
	return inner_one(rounds / 2) + inner_two(rounds / 2);
}

static SPIN_FUNCTION(inner_one, 7) static SPIN_FUNCTION(inner_two, 8)
