#include "libutil/path.h"

#include "libutil/file.h"

const char *op_base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

char *op_normal_path(const char *path)
{
	auto_free char *copy = op_strdup(path);
	struct op_buffer normal = { 0 };

	for (char *rest = copy; rest;) {
		const char *name = strsep(&rest, "/");

		if (strcmp(name, "..") == 0) {
			while (normal.count && normal.items[--normal.count] != '/')
				continue;
		} else if (*name && strcmp(name, ".") != 0) {
			op_buffer_printf(&normal, "/%s", name);
		}
	}
	if (!normal.count)
		op_buffer_printf(&normal, "/");
	return op_buffer_text(&normal);
}

char *op_absolute_path(const char *path)
{
	char *resolved = realpath(path, NULL);

	if (resolved)
		return resolved;

	auto_free char *current = *path == '/' ? NULL : getcwd(NULL, 0);

	return current ? op_format("%s/%s", current, path) : op_strdup(path);
}

char *op_program_directory(void)
{
	auto_free char *program = op_read_link(AT_FDCWD, "/proc/self/exe");

	if (!program)
		return op_strdup(".");
	return op_strndup(program, (size_t)(op_base_name(program) - program) - 1);
}

char *op_find_program(const char *name)
{
	if (strchr(name, '/'))
		return op_absolute_path(name);

	auto_free char *search_path = op_strdup(getenv("PATH") ?: "/bin:/usr/bin");
	char *rest = search_path;

	while (rest) {
		const char *directory = strsep(&rest, ":");
		auto_free char *candidate = op_format("%s/%s", *directory ? directory : ".", name);
		struct stat status;

		if (stat(candidate, &status) == 0 && S_ISREG(status.st_mode) &&
		    access(candidate, X_OK) == 0)
			return op_absolute_path(candidate);
	}
	return op_strdup(name);
}
