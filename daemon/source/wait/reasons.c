#include "daemon/source/wait/reasons.h"

#include <sys/stat.h>
#include <sys/syscall.h>

enum { BY_FILE = OP_WAIT_REASONS };

/* Calls that came after the oldest headers we build with. All architectures number them alike. */
enum { EPOLL_PWAIT2 = 441, FUTEX_WAITV = 449, FUTEX_WAIT = 455 };

static const struct {
	long number;
	int reason;
} calls[] = {
	{ SYS_futex, OP_REASON_LOCK },
	{ SYS_flock, OP_REASON_LOCK },
	{ SYS_fcntl, OP_REASON_LOCK },
	{ FUTEX_WAITV, OP_REASON_LOCK },
	{ FUTEX_WAIT, OP_REASON_LOCK },
	{ SYS_epoll_pwait, OP_REASON_POLL },
	{ SYS_ppoll, OP_REASON_POLL },
	{ SYS_pselect6, OP_REASON_POLL },
	{ EPOLL_PWAIT2, OP_REASON_POLL },
	{ SYS_io_uring_enter, OP_REASON_POLL },
	{ SYS_nanosleep, OP_REASON_SLEEP },
	{ SYS_clock_nanosleep, OP_REASON_SLEEP },
	{ SYS_rt_sigsuspend, OP_REASON_SLEEP },
	{ SYS_rt_sigtimedwait, OP_REASON_SLEEP },
	{ SYS_wait4, OP_REASON_CHILD },
	{ SYS_waitid, OP_REASON_CHILD },
	{ SYS_clone, OP_REASON_CHILD },
	{ SYS_clone3, OP_REASON_CHILD },
	{ SYS_accept4, OP_REASON_NETWORK },
	{ SYS_connect, OP_REASON_NETWORK },
	{ SYS_recvfrom, OP_REASON_NETWORK },
	{ SYS_recvmsg, OP_REASON_NETWORK },
	{ SYS_recvmmsg, OP_REASON_NETWORK },
	{ SYS_sendto, OP_REASON_NETWORK },
	{ SYS_sendmsg, OP_REASON_NETWORK },
	{ SYS_sendmmsg, OP_REASON_NETWORK },
	{ SYS_mq_timedreceive, OP_REASON_PIPE },
	{ SYS_mq_timedsend, OP_REASON_PIPE },
	{ SYS_msgrcv, OP_REASON_PIPE },
	{ SYS_msgsnd, OP_REASON_PIPE },
	{ SYS_tee, OP_REASON_PIPE },
	{ SYS_vmsplice, OP_REASON_PIPE },
	{ SYS_fsync, OP_REASON_DISK },
	{ SYS_fdatasync, OP_REASON_DISK },
	{ SYS_sync, OP_REASON_DISK },
	{ SYS_syncfs, OP_REASON_DISK },
	{ SYS_msync, OP_REASON_DISK },
	{ SYS_fallocate, OP_REASON_DISK },
	{ SYS_io_getevents, OP_REASON_DISK },
	{ SYS_io_pgetevents, OP_REASON_DISK },
	{ SYS_read, BY_FILE },
	{ SYS_write, BY_FILE },
	{ SYS_readv, BY_FILE },
	{ SYS_writev, BY_FILE },
	{ SYS_pread64, BY_FILE },
	{ SYS_pwrite64, BY_FILE },
	{ SYS_preadv, BY_FILE },
	{ SYS_pwritev, BY_FILE },
	{ SYS_splice, BY_FILE },
	{ SYS_getdents64, BY_FILE },
	{ SYS_preadv2, BY_FILE },
	{ SYS_pwritev2, BY_FILE },
	{ SYS_copy_file_range, BY_FILE },

/* Not every architecture has the following. */
#ifdef SYS_semop
	{ SYS_semop, OP_REASON_LOCK },
	{ SYS_semtimedop, OP_REASON_LOCK },
#endif
#ifdef SYS_futex_time64
	{ SYS_futex_time64, OP_REASON_LOCK },
	{ SYS_ppoll_time64, OP_REASON_POLL },
	{ SYS_pselect6_time64, OP_REASON_POLL },
	{ SYS_clock_nanosleep_time64, OP_REASON_SLEEP },
#endif
#ifdef SYS_poll
	{ SYS_epoll_wait, OP_REASON_POLL },
	{ SYS_poll, OP_REASON_POLL },
	{ SYS_pause, OP_REASON_SLEEP },
	{ SYS_vfork, OP_REASON_CHILD },
#endif
#ifdef SYS_select
	{ SYS_select, OP_REASON_POLL },
#endif
#ifdef SYS__newselect
	{ SYS__newselect, OP_REASON_POLL },
#endif
#ifdef SYS_accept
	{ SYS_accept, OP_REASON_NETWORK },
#endif
#ifdef SYS_sync_file_range
	{ SYS_sync_file_range, OP_REASON_DISK },
#endif
#ifdef SYS_sendfile
	{ SYS_sendfile, BY_FILE },
#endif
};

static int reason_of_call(long number)
{
	for (size_t i = 0; i < OP_COUNT_OF(calls); i++) {
		if (calls[i].number == number)
			return calls[i].reason;
	}
	return OP_REASON_OTHER;
}

bool op_reason_needs_file(long system_call)
{
	return reason_of_call(system_call) == BY_FILE;
}

static enum op_wait_reason reason_of_file(mode_t mode)
{
	if (S_ISSOCK(mode))
		return OP_REASON_NETWORK;
	if (S_ISFIFO(mode))
		return OP_REASON_PIPE;
	if (S_ISREG(mode) || S_ISDIR(mode) || S_ISBLK(mode))
		return OP_REASON_DISK;

	/* Anonymous inodes, such as an eventfd or a timerfd, have permissions but no file type. */
	return mode && !(mode & S_IFMT) ? OP_REASON_POLL : OP_REASON_OTHER;
}

enum op_wait_reason op_reason_for(const struct op_wait_clues *clues)
{
	if (clues->is_stopped)
		return OP_REASON_STOPPED;
	if (!clues->is_kernel_thread && clues->system_call < 0)
		return OP_REASON_FAULT;
	if (clues->is_in_io_wait)
		return OP_REASON_DISK;
	if (clues->is_kernel_thread || clues->is_32_bit)
		return OP_REASON_OTHER;

	int reason = reason_of_call(clues->system_call);

	return reason == BY_FILE ? reason_of_file(clues->file_mode) : (enum op_wait_reason)reason;
}
