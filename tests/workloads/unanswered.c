/*
 * unanswered: spins, while every open of its own file blocks, as it would on a hung mount. It
 * prints a line once that is so, and exits with 77 if the kernel cannot do it.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/fanotify.h>

#include "spin.h"

static SPIN_FUNCTION(behind_the_mount, 1)

	int main(int argc, char **argv)
{
	int fd = fanotify_init(FAN_CLASS_CONTENT, O_RDONLY);

	if (argc != 1 || fanotify_mark(fd, FAN_MARK_ADD, FAN_OPEN_PERM, AT_FDCWD, argv[0]) < 0)
		return 77;
	puts("hung");
	fflush(stdout);
	spin_for(behind_the_mount, 3600);
	return 0;
}
