#include "daemon/host/live/cgroups.h"

#include <linux/magic.h>
#include <mntent.h>
#include <sys/vfs.h>

#include "libutil/file.h"

enum { MAX_DEPTH = 64 };

/* The version 1 hierarchy that has the controller if there is one, else the unified one. */
static char *find_mount(const char *root)
{
	auto_free char *path = op_format("%s/proc/self/mounts", root);
	FILE *mounts = setmntent(path, "re");
	char *found = NULL;

	for (const struct mntent *mount; mounts && (mount = getmntent(mounts));) {
		bool has_controller =
			strcmp(mount->mnt_type, "cgroup") == 0 && hasmntopt(mount, "perf_event");

		if (has_controller || (!found && strcmp(mount->mnt_type, "cgroup2") == 0)) {
			free(found);
			found = op_format("%s%s", root, mount->mnt_dir);
		}
	}
	if (mounts)
		endmntent(mounts);
	return found;
}

static char *read_task_cgroup(const char *root, int32_t tid)
{
	auto_free char *path = op_format("/proc/%d/cgroup", tid);
	auto_free char *text = op_read_setting(root, path);
	const char *found = NULL;

	/* Each line is NUMBER:CONTROLLERS:PATH. */
	for (char *rest = text; rest;) {
		char *line = strsep(&rest, "\n");

		strsep(&line, ":");

		const char *controllers = strsep(&line, ":");

		if (line && (strstr(controllers, "perf_event") || (!*controllers && !found)))
			found = line;
	}
	return found ? op_strdup(found) : NULL;
}

char *op_cgroup_of_task(const char *root, int32_t tid, uint64_t id)
{
	auto_free char *path = read_task_cgroup(root, tid);
	auto_free char *mount = path && id ? find_mount(root) : NULL;

	/* With nothing mounted there is no way to check that the task has not moved since. */
	if (!mount)
		return op_take(&path);

	auto_free char *directory = op_format("%s%s", mount, path);
	struct stat status;

	return stat(directory, &status) == 0 && status.st_ino == id ? op_take(&path) : NULL;
}

struct listing {
	const char *mount;
	op_cgroup_handler *handle;
	void *context;
};

static void walk(const struct listing *listing, const char *path, int depth)
{
	auto_free char *full_path = op_format("%s%s", listing->mount, path);
	auto_closedir DIR *dir = depth < MAX_DEPTH ? opendir(full_path) : NULL;
	struct stat status;

	if (!dir || fstat(dirfd(dir), &status) < 0)
		return;
	listing->handle(listing->context, status.st_ino, *path ? path : "/");
	for (const struct dirent *entry; (entry = readdir(dir));) {
		const char *name = entry->d_name;

		if (entry->d_type == DT_DIR && strcmp(name, ".") != 0 && strcmp(name, "..") != 0) {
			auto_free char *child = op_format("%s/%s", path, name);

			walk(listing, child, depth + 1);
		}
	}
}

void op_cgroups_list(const char *root, op_cgroup_handler *handle, void *context)
{
	auto_free char *mount = find_mount(root);

	if (mount)
		walk(&(struct listing){ mount, handle, context }, "", 0);
}

int op_cgroup_open(const char *root, const char *path, struct op_error *err)
{
	auto_free char *mount = find_mount(root);

	if (!mount)
		return op_fail(err, "--cgroup needs a mounted cgroup2 or perf_event hierarchy");

	auto_free char *below_mount = op_format("%s/%s", mount, path);
	auto_close int fd = open(below_mount, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct stat hierarchy;
	struct stat status;

	if (fd < 0)
		fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &status) < 0 || stat(mount, &hierarchy) < 0 ||
	    status.st_dev != hierarchy.st_dev)
		return op_fail(err,
			       "there is no cgroup %s under %s; /proc/PID/cgroup shows the path "
			       "of a process's",
			       path, mount);
	return op_take_fd(&fd);
}
