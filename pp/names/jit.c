/* The names of JIT code are loaded by the profile source, which needs them to make locations. */
#include "pp/names/naming.h"

bool op_find_jit_names(struct op_naming *naming)
{
	return naming->image->jit && naming->image->jit->loads.count;
}
