#include "libop/event/tracefs.h"

#include <sys/syscall.h>

#include "libutil/file.h"
#include "libutil/text.h"

/* These are from linux/mount.h, which clashes with the C library's headers in many versions. */
enum { CLOSE_ON_EXEC = 1, CREATE_SUPERBLOCK = 6 };

static int mount_detached(void)
{
	auto_close int context = (int)syscall(SYS_fsopen, "tracefs", CLOSE_ON_EXEC);

	if (context < 0 || syscall(SYS_fsconfig, context, CREATE_SUPERBLOCK, NULL, NULL, 0) < 0)
		return -1;
	return (int)syscall(SYS_fsmount, context, CLOSE_ON_EXEC, 0);
}

int op_tracefs_open(const char *root, struct op_error *err)
{
	static const char *const places[] = { "/sys/kernel/tracing", "/sys/kernel/debug/tracing" };

	for (size_t i = 0; i < OP_COUNT_OF(places); i++) {
		auto_free char *path = op_format("%s%s", root, places[i]);
		auto_close int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

		if (fd >= 0 && faccessat(fd, "events", R_OK, 0) == 0)
			return op_take_fd(&fd);
	}

	int fd = *root ? -1 : mount_detached();

	if (fd >= 0)
		return fd;
	if (geteuid() != 0)
		return op_fail_as(
			err, OP_ERROR_DENIED,
			"tracepoints and probes are in tracefs, which takes root; run this "
			"with sudo");
	return op_fail_os(
		err, errno,
		"tracepoints and probes need \"mount -t tracefs nodev %s\", and it cannot "
		"be mounted from here",
		places[0]);
}

int64_t op_tracefs_read_id(int tracefs_fd, const char *subsystem, const char *name)
{
	enum { LONGEST_ID = 32 };
	auto_free char *path = op_format("events/%s/%s/id", subsystem, name);
	auto_buffer struct op_buffer text = { 0 };

	if (op_read_file(tracefs_fd, path, LONGEST_ID, &text) < 0)
		return -1;
	return strtoll(op_buffer_text(&text), NULL, 10);
}
