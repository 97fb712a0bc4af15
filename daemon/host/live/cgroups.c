#include "daemon/host/live/cgroups.h"

#include <inttypes.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sys/vfs.h>

#include "libutil/file.h"
#include "libutil/units.h"

enum { SPARE_CGROUPS = 4096, MAX_DEPTH = 64 };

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

char *op_cgroup_of_task(const char *root, int32_t tid)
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

void op_cgroups_deinit(struct op_cgroups *cgroups)
{
	op_each (cgroup, &cgroups->known)
		free(cgroup->path);
	op_table_deinit(&cgroups->known);
}

void op_cgroups_add(struct op_cgroups *cgroups, uint64_t id, const char *path)
{
	op_replace_string(&op_table_get(&cgroups->known, &id)->path, path);
}

static void walk(struct op_cgroups *cgroups, const char *mount, const char *path, int depth)
{
	auto_free char *full_path = op_format("%s%s", mount, path);
	auto_closedir DIR *dir = depth < MAX_DEPTH ? opendir(full_path) : NULL;
	struct stat status;

	if (!dir || fstat(dirfd(dir), &status) < 0)
		return;
	op_cgroups_add(cgroups, status.st_ino, *path ? path : "/");
	for (const struct dirent *entry; (entry = readdir(dir));) {
		const char *name = entry->d_name;

		if (entry->d_type == DT_DIR && strcmp(name, ".") != 0 && strcmp(name, "..") != 0) {
			auto_free char *child = op_format("%s/%s", path, name);

			walk(cgroups, mount, child, depth + 1);
		}
	}
}

static void look_for(struct op_cgroups *cgroups, uint64_t id, int32_t tid)
{
	auto_free char *mount = find_mount(cgroups->root);
	auto_free char *path = op_cgroup_of_task(cgroups->root, tid);
	auto_free char *directory = mount && path ? op_format("%s%s", mount, path) : NULL;
	uint64_t now = op_clock_ns(CLOCK_MONOTONIC);
	struct stat status;

	/* With nothing mounted there is no way to check that the task has not moved since. */
	if (path && (!mount || (stat(directory, &status) == 0 && status.st_ino == id))) {
		op_cgroups_add(cgroups, id, path);
	} else if (mount && (!cgroups->walked_at || now - cgroups->walked_at > OP_SECOND)) {
		walk(cgroups, mount, "", 0);
		cgroups->walked_at = now;
		cgroups->count_after_walk = cgroups->known.count;
	}
}

const char *op_cgroups_path(struct op_cgroups *cgroups, uint64_t id, int32_t tid)
{
	if (!op_table_find(&cgroups->known, &id))
		look_for(cgroups, id, tid);

	struct op_cgroup *cgroup = op_table_get(&cgroups->known, &id);

	if (!cgroup->path)
		cgroup->path = op_format("[cgroup %" PRIu64 "]", id);
	return cgroup->path;
}

void op_cgroups_prune(struct op_cgroups *cgroups)
{
	/* Those still in use are looked up again when they are next sampled. */
	if (cgroups->known.count > 2 * cgroups->count_after_walk + SPARE_CGROUPS)
		op_cgroups_deinit(cgroups);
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
