#include "libop/image/lookup/named_file.h"

#include <glob.h>
#include <link.h>

#include "libutil/file.h"
#include "libutil/path.h"
#include "libutil/text.h"

/* As globs. A library that only a program's RUNPATH leads to has to be given by its path. */
#define LIBRARY_DIRECTORIES                                                                   \
	"/usr/local/lib64:/usr/local/lib:/usr/lib/*-linux-gnu*:/lib/*-linux-gnu*:/usr/lib64:" \
	"/lib64:/usr/lib:/lib"

static bool read_header(const char *path, ElfW(Ehdr) * header)
{
	auto_close int fd = op_open_regular(AT_FDCWD, path, 0, NULL);

	return fd >= 0 && op_read_at(fd, header, sizeof(*header), 0) == 0 &&
	       memcmp(header->e_ident, ELFMAG, SELFMAG) == 0;
}

/* A machine may have the libraries of several architectures, and libc.so is a linker script. */
static bool is_library_for_us(const char *path)
{
	ElfW(Ehdr) ours;
	ElfW(Ehdr) its;

	return read_header("/proc/self/exe", &ours) && read_header(path, &its) &&
	       its.e_machine == ours.e_machine && its.e_ident[EI_CLASS] == ours.e_ident[EI_CLASS];
}

static void add_libraries(const char *directory, const char *name, struct op_words *paths)
{
	auto_free char *pattern =
		op_format("%s/%s%s*", directory, name, strstr(name, ".so") ? "" : ".so");
	glob_t found = { 0 };

	glob(pattern, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		auto_free char *path = realpath(found.gl_pathv[i], NULL);

		if (path && is_library_for_us(path) && !op_words_contain(paths, path))
			op_words_add(paths, path);
	}
	globfree(&found);
}

static char *find_library(const char *name, struct op_error *err)
{
	auto_free char *directories =
		op_format("%s:" LIBRARY_DIRECTORIES, getenv("LD_LIBRARY_PATH") ?: "");
	auto_words struct op_words paths = { 0 };

	for (char *rest = directories; rest && !paths.count;) {
		const char *directory = strsep(&rest, ":");

		if (*directory)
			add_libraries(directory, name, &paths);
	}
	if (paths.count == 1)
		return op_strdup(paths.items[0]);

	auto_free char *choices = op_words_join(&paths, " or ");

	if (paths.count)
		op_error_set(err, 0, "%s could be %s; give the path", name, choices);
	else
		op_error_set(err, 0, "no program or library is called %s; give its path", name);
	return NULL;
}

char *op_find_named_file(const char *name, struct op_error *err)
{
	struct stat status;
	bool is_here = stat(name, &status) == 0 && S_ISREG(status.st_mode);
	auto_free char *program = is_here ? op_absolute_path(name) : op_find_program(name);

	if (!strchr(program, '/'))
		return find_library(name, err);

	char *path = realpath(program, NULL);

	if (!path)
		op_error_set(err, errno, "cannot read %s", name);
	return path;
}
