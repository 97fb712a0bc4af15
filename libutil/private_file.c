#include "libutil/private_file.h"

#include <stdatomic.h>

#include "libutil/directory.h"
#include "libutil/file.h"

struct op_ownership op_own_files(void)
{
	return (struct op_ownership){ .user = geteuid(), .group = getegid() };
}

int op_apply_ownership(int fd, const struct op_ownership *ownership)
{
	struct stat status;

	if (fstat(fd, &status) < 0)
		return -1;

	mode_t mode = S_ISDIR(status.st_mode) ? 0750 : 0640;
	bool wrong_group = ownership->group_reads && status.st_gid != ownership->group;

	if (!ownership->group_reads)
		mode &= 0700;
	/*
	 * FAT and some network file systems cannot set owners or modes. That is an error only if
	 * the group needs access.
	 */
	if ((status.st_uid != ownership->user || wrong_group) &&
	    fchown(fd, ownership->user, ownership->group) < 0 && wrong_group)
		return -1;
	if ((status.st_mode & 0777) != mode && fchmod(fd, mode) < 0 && ownership->group_reads)
		return -1;
	return 0;
}

int op_apply_ownership_below(int dir_fd, const struct op_ownership *ownership)
{
	auto_words struct op_words names = { 0 };

	if (op_list_directory(dir_fd, ".", &names) < 0)
		return -1;
	op_each (name, &names) {
		auto_close int fd = op_open_subdirectory(dir_fd, *name);
		struct stat status;

		if (fd < 0)
			fd = op_open_regular(dir_fd, *name, O_NOFOLLOW, NULL);
		if (fd < 0 || fstat(fd, &status) < 0 || status.st_uid != ownership->user)
			continue;
		if (op_apply_ownership(fd, ownership) < 0)
			return -1;
		if (S_ISDIR(status.st_mode) && op_apply_ownership_below(fd, ownership) < 0)
			return -1;
	}
	return 0;
}

static int create_new(int dir_fd, const char *name, const struct op_ownership *ownership)
{
	auto_close int fd =
		openat(dir_fd, name, O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0 || op_apply_ownership(fd, ownership) < 0)
		return -1;
	return op_take_fd(&fd);
}

int op_create_private(int dir_fd, const char *name, const struct op_ownership *ownership)
{
	if (unlinkat(dir_fd, name, 0) < 0 && errno != ENOENT)
		return -1;
	return create_new(dir_fd, name, ownership);
}

int op_append_private(int dir_fd, const char *name, const struct op_ownership *ownership)
{
	auto_close int fd =
		openat(dir_fd, name, O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat status;

	if (fd < 0)
		return errno == ENOENT ? create_new(dir_fd, name, ownership) : -1;
	if (fstat(fd, &status) < 0)
		return -1;
	if (!S_ISREG(status.st_mode) || status.st_nlink != 1) {
		errno = EPERM;
		return -1;
	}
	return op_take_fd(&fd);
}

int op_private_directory(int dir_fd, const char *name, const struct op_ownership *ownership)
{
	bool created = mkdirat(dir_fd, name, 0700) == 0;

	if (!created && errno != EEXIST)
		return -1;

	auto_close int fd = op_open_subdirectory(dir_fd, name);

	if (fd < 0 || (created && op_apply_ownership(fd, ownership) < 0))
		return -1;
	return op_take_fd(&fd);
}

int op_draft_begin(struct op_draft *draft, int dir_fd, const struct op_ownership *ownership)
{
	/* Each thread reuses one temporary name, so killed writers leave few files behind. */
	static atomic_uint thread_count;
	static _Thread_local unsigned thread_number;

	if (!thread_number)
		thread_number = ++thread_count;
	draft->dir_fd = dir_fd;
	draft->draft_name = op_format(".draft%u", thread_number);
	draft->fd = op_create_private(dir_fd, draft->draft_name, ownership);
	return draft->fd < 0 ? -1 : 0;
}

int op_draft_commit(struct op_draft *draft, const char *name)
{
	return fdatasync(draft->fd) < 0 ? -1 : op_draft_rename(draft, name);
}

int op_draft_rename(struct op_draft *draft, const char *name)
{
	if (renameat(draft->dir_fd, draft->draft_name, draft->dir_fd, name) < 0)
		return -1;
	op_close(&draft->fd);
	op_replace_string(&draft->draft_name, NULL);
	return 0;
}

void op_draft_deinit(struct op_draft *draft)
{
	int saved = errno;

	if (!draft->draft_name)
		return;
	op_close(&draft->fd);
	unlinkat(draft->dir_fd, draft->draft_name, 0);
	op_replace_string(&draft->draft_name, NULL);
	errno = saved;
}

int op_replace_private(int dir_fd, const char *name, const void *bytes, size_t size,
		       const struct op_ownership *ownership)
{
	op_auto(op_draft_deinit) struct op_draft draft = { 0 };

	if (op_draft_begin(&draft, dir_fd, ownership) < 0 ||
	    op_write_all(draft.fd, bytes, size) < 0)
		return -1;
	return op_draft_commit(&draft, name);
}
