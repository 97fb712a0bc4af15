/* JIT code. The profile source has loaded its names, since it needs them to tell locations apart.
 */
#include "pp/names/naming.h"

bool op_find_jit_names(struct op_naming *naming)
{
	return naming->image->jit && naming->image->jit->loads.count;
}
