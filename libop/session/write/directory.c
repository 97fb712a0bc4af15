#include "libop/session/write/directory.h"

#include <limits.h>
#include <sys/file.h>

#include "libutil/directory.h"
#include "libutil/file.h"
#include "libutil/path.h"

#define LOCK_FILE "lock"
#define DOOMED_SESSION ".removed"

static struct flock whole_file_lock(void)
{
	return (struct flock){ .l_type = F_WRLCK, .l_whence = SEEK_SET };
}

static bool find_holder(int lock_fd, pid_t *pid)
{
	struct flock lock = whole_file_lock();

	if (lock_fd < 0 || fcntl(lock_fd, F_GETLK, &lock) < 0 || lock.l_type == F_UNLCK)
		return false;
	*pid = lock.l_pid;
	return true;
}

bool op_session_dir_is_locked(const char *path, pid_t *pid)
{
	auto_free char *lock_path = op_format("%s/" LOCK_FILE, path);
	auto_close int fd = op_open_regular(AT_FDCWD, lock_path, O_NOFOLLOW, NULL);

	return find_holder(fd, pid);
}

static int fail_to_write(const struct op_session_dir *dir, const char *name, struct op_error *err)
{
	int code = errno;

	op_error_set(err, code, "cannot write to %s%s%s", dir->path, *name ? "/" : "", name);
	if (code == ELOOP || (code == ENOTDIR && *name))
		op_error_append(err, " (symbolic links are not followed there); remove it");
	else if (code == EACCES)
		op_error_append(err, "; run as its owner, or choose another --session-dir");
	else
		op_error_append(err, "; choose another --session-dir");
	return -1;
}

static int fail_as_busy(const struct op_session_dir *dir, int lock_fd, struct op_error *err)
{
	pid_t holder = 0;

	find_holder(lock_fd, &holder);
	op_error_set(err, 0,
		     "process %d is already recording into %s; stop it, or choose another "
		     "--session-dir",
		     holder, dir->path);
	err->kind = OP_ERROR_UNAVAILABLE;
	return -1;
}

static int take_lock(struct op_session_dir *dir, struct op_error *err)
{
	/* The last holder removes the file, perhaps just after we opened it: then try again. */
	while (dir->lock_fd < 0) {
		auto_close int fd =
			openat(dir->fd, LOCK_FILE,
			       O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
		struct flock lock = whole_file_lock();
		struct stat status;

		if (fd < 0)
			return fail_to_write(dir, LOCK_FILE, err);
		if (fcntl(fd, F_SETLK, &lock) < 0) {
			if (errno == EAGAIN || errno == EACCES)
				return fail_as_busy(dir, fd, err);
			return fail_to_write(dir, LOCK_FILE, err);
		}
		if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) || status.st_nlink > 1)
			return op_fail(err, "%s/" LOCK_FILE " is not a plain file; remove it",
				       dir->path);
		if (status.st_nlink == 1)
			dir->lock_fd = op_take_fd(&fd);
	}
	/* The pid is only a courtesy to scripts, so a full disk is no reason to fail here. */
	if (ftruncate(dir->lock_fd, 0) == 0)
		dprintf(dir->lock_fd, "%d\n", getpid());
	return 0;
}

/* Someone may remove the lock file while it is held, so samples/ itself is locked too. */
static int lock_samples(const struct op_session_dir *dir, struct op_error *err)
{
	if (flock(dir->samples_fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
		return 0;
	op_error_set(err, 0,
		     "another process is recording into %s, though its lock file was removed; stop "
		     "it, or choose another --session-dir",
		     dir->path);
	err->kind = OP_ERROR_UNAVAILABLE;
	return -1;
}

static int open_private_part(struct op_session_dir *dir, const char *name, bool keep_group,
			     struct op_error *err)
{
	auto_close int fd = op_private_directory(dir->fd, name, &dir->ownership);
	struct op_ownership *ownership = &dir->ownership;
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return fail_to_write(dir, name, err);
	if (status.st_uid != ownership->user && status.st_uid != geteuid())
		return op_fail(err,
			       "%s/%s belongs to user %u; record as that user, or choose "
			       "another --session-dir",
			       dir->path, name, status.st_uid);
	ownership->user = status.st_uid;

	bool group_reads = (status.st_mode & 0077) == 0050;

	if (keep_group) {
		ownership->group = status.st_gid;
		ownership->group_reads = group_reads;
	}

	bool as_wanted = ownership->group_reads ? group_reads && status.st_gid == ownership->group :
						  !(status.st_mode & 0077);

	if (!as_wanted &&
	    (op_apply_ownership_below(fd, ownership) < 0 || op_apply_ownership(fd, ownership) < 0))
		return op_fail_os(err, errno, "cannot set the group and mode of %s/%s", dir->path,
				  name);
	return op_take_fd(&fd);
}

static int open_top(struct op_session_dir *dir, struct op_error *err)
{
	bool is_new = access(dir->path, F_OK) < 0;

	if (is_new && op_make_directories(dir->path, 0755) < 0)
		return fail_to_write(dir, "", err);
	dir->fd = open(dir->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC | (is_new ? O_NOFOLLOW : 0));
	if (dir->fd < 0)
		return fail_to_write(dir, "", err);
	/* The umask is overridden, since a group must reach the private directories below. */
	if (is_new &&
	    (op_apply_ownership(dir->fd, &dir->ownership) < 0 || fchmod(dir->fd, 0755) < 0) &&
	    dir->ownership.group_reads)
		return op_fail_os(err, errno, "cannot give %s to group %u (are you a member?)",
				  dir->path, dir->ownership.group);
	return 0;
}

struct op_session_dir *op_session_dir_open(const char *path, const struct op_ownership *ownership,
					   struct op_error *err)
{
	struct op_session_dir *dir = op_new(struct op_session_dir);

	*dir = (struct op_session_dir){
		.path = op_absolute_path(path),
		.fd = -1,
		.lock_fd = -1,
		.samples_fd = -1,
		.images_fd = -1,
		.ownership = ownership ? *ownership : op_own_files(),
	};
	if (open_top(dir, err) == 0 && take_lock(dir, err) == 0)
		dir->samples_fd = open_private_part(dir, OP_SAMPLES_DIR, !ownership, err);
	if (dir->samples_fd >= 0 && lock_samples(dir, err) == 0)
		dir->images_fd = open_private_part(dir, OP_IMAGES_DIR, false, err);
	if (dir->images_fd < 0) {
		op_session_dir_close(dir);
		return NULL;
	}
	op_apply_ownership(dir->lock_fd, &dir->ownership);
	return dir;
}

void op_session_dir_close(struct op_session_dir *dir)
{
	if (!dir)
		return;
	if (dir->lock_fd >= 0 && op_name_leads_to(dir->fd, LOCK_FILE, dir->lock_fd))
		unlinkat(dir->fd, LOCK_FILE, 0);
	op_close(&dir->images_fd);
	op_close(&dir->samples_fd);
	op_close(&dir->lock_fd);
	op_close(&dir->fd);
	free(dir->path);
	free(dir);
}

enum op_session_dir_state op_session_dir_state(const struct op_session_dir *dir)
{
	if (!op_name_leads_to(dir->fd, OP_SAMPLES_DIR, dir->samples_fd) ||
	    !op_name_leads_to(dir->fd, OP_IMAGES_DIR, dir->images_fd))
		return OP_DIR_REMOVED;
	return op_name_leads_to(AT_FDCWD, dir->path, dir->fd) ? OP_DIR_IN_PLACE : OP_DIR_MOVED;
}

int op_session_check_name(const char *name, struct op_error *err)
{
	if (!*name || *name == '.' || strpbrk(name, "/\n") || strlen(name) > NAME_MAX)
		return op_fail(err,
			       "\"%s\" cannot name a session: use up to %d characters, with no "
			       "\"/\" and no \".\" first",
			       name, NAME_MAX);
	return 0;
}

bool op_session_exists(const struct op_session_dir *dir, const char *name)
{
	struct stat status;

	return fstatat(dir->samples_fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

static int check_unused(const struct op_session_dir *dir, const char *name, struct op_error *err)
{
	if (op_session_exists(dir, name))
		return op_fail(err, "session \"%s\" exists already in %s; choose another name",
			       name, dir->path);
	return 0;
}

int op_session_check_new_name(const struct op_session_dir *dir, const char *name,
			      struct op_error *err)
{
	return op_session_check_name(name, err) < 0 ? -1 : check_unused(dir, name, err);
}

int op_session_rename(const struct op_session_dir *dir, const char *from, const char *to,
		      struct op_error *err)
{
	if (check_unused(dir, to, err) < 0)
		return -1;
	if (renameat(dir->samples_fd, from, dir->samples_fd, to) < 0 || fsync(dir->samples_fd) < 0)
		return op_fail_os(err, errno, "cannot rename session \"%s\" to \"%s\"", from, to);
	return 0;
}

int op_session_remove(const struct op_session_dir *dir, const char *name, struct op_error *err)
{
	int fd = dir->samples_fd;

	if (op_remove_tree(fd, DOOMED_SESSION) < 0 ||
	    (renameat(fd, name, fd, DOOMED_SESSION) < 0 && errno != ENOENT) ||
	    op_remove_tree(fd, DOOMED_SESSION) < 0)
		return op_fail_os(err, errno, "cannot remove session \"%s\"", name);
	return 0;
}
