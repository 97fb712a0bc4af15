/* The hot function of split.c, apart so that it can go into a shared library. */
#include "spin.h"

#ifndef HEAVY
#define HEAVY heavy
#endif

SPIN_FUNCTION(HEAVY, 3)
