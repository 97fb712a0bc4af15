/* A start-up library whose constructor runs before anything of the program's. */
#include "touch.h"

TOUCH_FUNCTION(in_library, 9)

__attribute__((constructor)) static void start_library(void)
{
	in_library(7);
	if (write(STDOUT_FILENO, "library\n", 8) < 0)
		_exit(1);
}

/* triggered.c has another. */
__attribute__((used)) static void twin(void)
{
	in_library(1);
}
