#include "libop/session/read/perf_data.h"

#include "libutil/escape.h"
#include "libutil/file.h"

bool op_is_perf_magic(const char bytes[8])
{
	uint64_t magic;

	memcpy(&magic, bytes, sizeof(magic));
	return magic == OP_PERF_MAGIC || magic == __builtin_bswap64(OP_PERF_MAGIC);
}

static bool begins_with_magic(const char *path)
{
	auto_close int fd = op_open_regular(AT_FDCWD, path, 0, NULL);
	char bytes[8];

	return fd >= 0 && op_read_at(fd, bytes, sizeof(bytes), 0) == 0 && op_is_perf_magic(bytes);
}

bool op_is_perf_data(const char *path)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return false;

	auto_free char *file = op_format(S_ISDIR(status.st_mode) ? "%s/data" : "%s", path);

	return begins_with_magic(file);
}

int op_refuse_perf_data(const char *path, struct op_error *err)
{
	if (!op_is_perf_data(path))
		return 0;

	auto_free char *command = op_shell_line((const char *[]){ "opimport", path }, 2);

	return op_fail(err, "%s is a recording of perf; run \"%s\", and then this without it", path,
		       command);
}
