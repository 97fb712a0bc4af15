/* Idle time: samples of the idle task in the idle loop. Interrupts that it serves are work. */
#ifndef PP_IDLE_H
#define PP_IDLE_H

#include "pp/profile.h"

bool op_is_idle_function(const char *name);

/* Moves the idle samples from the profile's samples to its events' idle totals. */
void op_remove_idle_samples(struct op_profile *profile);

#endif
