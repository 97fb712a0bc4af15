#include "daemon/machine/tasks/cgroup_paths.h"

#include <inttypes.h>

#include "libutil/text.h"
#include "libutil/units.h"

enum { SPARE_CGROUPS = 4096 };

void op_cgroup_paths_deinit(struct op_cgroup_paths *paths)
{
	op_each (cgroup, &paths->known)
		free(cgroup->path);
	op_table_deinit(&paths->known);
}

void op_cgroup_paths_add(struct op_cgroup_paths *paths, uint64_t id, const char *path)
{
	op_replace_string(&op_table_get(&paths->known, &id)->path, path);
}

static void add_listed(void *context, uint64_t id, const char *path)
{
	struct op_cgroup_paths *paths = context;

	paths->listed_count++;
	op_cgroup_paths_add(paths, id, path);
}

static void look_for(struct op_cgroup_paths *paths, uint64_t id, int32_t tid)
{
	const struct op_host *host = paths->host;
	auto_free char *path = host->cgroup_of_task(host, tid, id);
	uint64_t now = host->now(host);

	if (path) {
		op_cgroup_paths_add(paths, id, path);
	} else if (!paths->listed_at || now - paths->listed_at > OP_SECOND) {
		paths->listed_count = 0;
		host->list_cgroups(host, add_listed, paths);
		paths->listed_at = now;
	}
}

const char *op_cgroup_paths_get(struct op_cgroup_paths *paths, uint64_t id, int32_t tid)
{
	if (!op_table_find(&paths->known, &id))
		look_for(paths, id, tid);

	struct op_cgroup_path *cgroup = op_table_get(&paths->known, &id);

	if (!cgroup->path)
		cgroup->path = op_format("[cgroup %" PRIu64 "]", id);
	return cgroup->path;
}

void op_cgroup_paths_prune(struct op_cgroup_paths *paths)
{
	/* Those still in use are looked up again when they are next sampled. */
	if (paths->known.count > 2 * paths->listed_count + SPARE_CGROUPS)
		op_cgroup_paths_deinit(paths);
}
