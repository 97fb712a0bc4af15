/* What glibc defines and musl does not. */
#ifndef LIBUTIL_LIBC_COMPAT_H
#define LIBUTIL_LIBC_COMPAT_H

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

/* The unit of st_blocks. */
#ifndef S_BLKSIZE
#define S_BLKSIZE 512
#endif

/* Repeats a system call for as long as signals interrupt it. */
#ifndef TEMP_FAILURE_RETRY
#define TEMP_FAILURE_RETRY(call)                             \
	({                                                   \
		long call_result;                            \
		do                                           \
			call_result = (long)(call);          \
		while (call_result == -1 && errno == EINTR); \
		call_result;                                 \
	})
#endif

#endif
