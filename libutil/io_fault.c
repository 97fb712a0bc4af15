#include "libutil/io_fault.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <time.h>

#include "libutil/log.h"
#include "libutil/memory.h"

static bool is_watching;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct op_error first_fault;

void op_watch_io_faults(void)
{
	/* Load the time zone now: if descriptors run out later, times would be shown in UTC. */
	tzset();
	is_watching = true;
}

static bool is_fault(int code)
{
	return code == EMFILE || code == ENFILE || code == ENOMEM || code == EIO;
}

/* The caller frees the result. This works without a free descriptor, as readlink needs none. */
static char *whole_path(int fd, const char *path)
{
	if (path && (fd == AT_FDCWD || *path == '/'))
		return op_strdup(path);

	auto_free char *link = op_format("/proc/self/fd/%d", fd);
	char base[PATH_MAX] = "";

	if (readlink(link, base, sizeof(base) - 1) < 0)
		return op_strdup(path ?: "a file");
	return path ? op_format("%s/%s", base, path) : op_strdup(base);
}

int op_note_io(int result, int fd, const char *path)
{
	int code = errno;

	if (result >= 0 || !is_watching || !is_fault(code))
		return result;

	char *name = whole_path(fd, path);

	pthread_mutex_lock(&lock);
	if (!first_fault.code) {
		op_error_set(&first_fault, code, "cannot read %s", name);
		op_error_add_remedy(&first_fault);
	}
	pthread_mutex_unlock(&lock);
	free(name);
	errno = code;
	return result;
}

int op_open_noting_faults(int dir_fd, const char *path, int flags)
{
	return op_note_io(openat(dir_fd, path, flags), dir_fd, path);
}

void op_note_if_out_of_descriptors(const char *purpose)
{
	if (!is_watching)
		return;

	auto_close int spare = open("/", O_PATH | O_CLOEXEC);

	op_note_io(spare, AT_FDCWD, purpose);
}

int op_check_io_faults(struct op_error *err)
{
	pthread_mutex_lock(&lock);

	bool has_failed = first_fault.code;

	if (has_failed)
		*err = first_fault;
	pthread_mutex_unlock(&lock);
	return has_failed ? -1 : 0;
}

bool op_forget_io_faults(void)
{
	pthread_mutex_lock(&lock);

	bool had_failed = first_fault.code;

	first_fault.code = 0;
	pthread_mutex_unlock(&lock);
	return had_failed;
}

void op_log_failure(const struct op_error *err)
{
	struct op_error cause = *err;

	if (op_check_io_faults(&cause) == 0)
		op_error_add_remedy(&cause);
	op_log("%s", cause.message);
}
