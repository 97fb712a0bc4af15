/*
 * Gives stacks the frames that --frames asks for. As recorded, they have all native frames, and
 * each group of script frames is the caller of the interpreter's loop that runs it.
 */
#ifndef PP_LOAD_FRAMES_H
#define PP_LOAD_FRAMES_H

#include "pp/model/profile.h"

/* The locations must have their names. It also counts the samples that have script frames. */
void op_choose_frames(struct op_profile *profile, const struct op_query *query);

#endif
