/*
 * A library for LD_PRELOAD. It holds the collector up before each read of a census, as a busy
 * machine sometimes does. Threads then begin and end waits in the middle of the census.
 */
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { DELAY_US = 40000 };

static int is_bpf_iterator(int fd)
{
	char path[32];
	char target[32] = "";

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return readlink(path, target, sizeof(target) - 1) > 0 &&
	       strcmp(target, "anon_inode:bpf_iter") == 0;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
ssize_t read(int fd, void *bytes, size_t size)
{
	if (is_bpf_iterator(fd))
		usleep(DELAY_US);
	return syscall(SYS_read, fd, bytes, size);
}
