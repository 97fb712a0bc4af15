/* To a profiler this looks like Python 3.99. */
#include "spin.h"

const unsigned long Py_Version = 0x036300f0;

SPIN_FUNCTION(_PyEval_EvalFrameDefault, 1)

int main(void)
{
	spin_for(_PyEval_EvalFrameDefault, 0.2);
	return 0;
}
