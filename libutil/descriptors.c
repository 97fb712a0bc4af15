#include "libutil/descriptors.h"

#include <sys/resource.h>

#include "libutil/directory.h"

void op_allow_many_descriptors(void)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
}

void op_close_all_but(const int *kept_fds, size_t count)
{
	auto_words struct op_words names = { 0 };

	op_list_directory(AT_FDCWD, "/proc/self/fd", &names);
	op_each (name, &names) {
		int fd = (int)strtol(*name, NULL, 10);
		bool is_kept = false;

		for (size_t i = 0; i < count; i++)
			is_kept |= fd == kept_fds[i];
		if (!is_kept)
			close(fd);
	}
}
