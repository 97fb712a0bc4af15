/* Idle samples are those of the idle task in the idle loop. Interrupts that it serves are work. */
#ifndef PP_LOAD_IDLE_H
#define PP_LOAD_IDLE_H

#include "pp/model/profile.h"

bool op_sample_is_idle(struct op_profile *profile, const struct op_profile_sample *sample);

/* Moves the idle samples from the profile's samples to its events' idle totals. */
void op_remove_idle_samples(struct op_profile *profile);

#endif
