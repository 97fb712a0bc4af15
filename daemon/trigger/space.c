#include "daemon/trigger/space.h"

#include "daemon/common/child.h"
#include "daemon/trigger/tracee.h"

struct op_traced_space *op_traced_space_create(void)
{
	struct op_traced_space *space = op_new(struct op_traced_space);

	space->references = 1;
	space->breakpoints.memory_fd = -1;
	return space;
}

void op_traced_space_release(struct op_traced_space *space)
{
	if (!space || --space->references)
		return;
	op_breakpoints_deinit(&space->breakpoints);
	op_sites_deinit(&space->sites);
	free(space);
}

static int find_sites(struct op_traced_space *space, pid_t pid, struct op_space_context *context,
		      struct op_error *err)
{
	auto_vector struct op_loaded_files loaded = { 0 };
	struct op_site_search search = { .triggers = context->triggers,
					 .pid = pid,
					 .loaded = &loaded,
					 .command = context->command,
					 .must_find = space->is_command,
					 .notices = context->notices };

	if (op_program_list_files(pid, &space->startup, &context->files, &loaded, err) < 0)
		return -1;
	return op_sites_find(&space->sites, &search, err);
}

static int check_identity(const struct op_code_file *program, struct op_error *err)
{
	if (!op_file_changes_identity(&program->status) || geteuid() == 0)
		return 0;
	return op_fail(err,
		       "%s is setuid or setgid, and triggers trace it, which takes its privileges "
		       "away. Run as root, or without triggers",
		       program->path);
}

static int identify_command(struct op_traced_space *space, pid_t pid,
			    const struct op_code_file *program, struct op_space_context *context,
			    struct op_error *err)
{
	const struct op_triggers *triggers = context->triggers;

	space->is_command =
		!op_program_is_script(pid, &space->startup, space->breakpoints.memory_fd);
	if (space->is_command)
		context->command = program;
	else if (op_trigger_is_address(triggers->start) || op_trigger_is_address(triggers->stop))
		return op_fail(err, "the command is a script, so it has no addresses; give the "
				    "trigger as a function's name");
	return 0;
}

/* The first area goes below the program. The kernel places the second next to the libraries. */
static bool map_detour_areas(struct op_traced_space *space, pid_t pid)
{
	struct op_breakpoints *breakpoints = &space->breakpoints;
	unsigned long program = space->startup.headers & -(unsigned long)getpagesize();

	breakpoints->areas[0] = program - OP_MIN(program, OP_DETOUR_AREA_SIZE);
	return op_tracee_map_code(pid, breakpoints->memory_fd, OP_DETOUR_AREA_SIZE,
				  breakpoints->areas, OP_DETOUR_AREAS);
}

int op_traced_space_exec(struct op_traced_space *space, pid_t pid, bool is_first,
			 struct op_space_context *context, struct op_error *err)
{
	auto_vector struct op_loaded_files loaded = { 0 };

	space->startup = op_program_startup(pid);
	if (op_program_list_files(pid, &space->startup, &context->files, &loaded, err) < 0 ||
	    check_identity(loaded.items[0].file, err) < 0 ||
	    op_breakpoints_init(&space->breakpoints, pid, err) < 0 ||
	    (is_first && identify_command(space, pid, loaded.items[0].file, context, err) < 0))
		return -1;
	if (!map_detour_areas(space, pid))
		return op_fail(err, "%s was killed as it started", loaded.items[0].file->path);
	if (!space->startup.loader)
		return find_sites(space, pid, context, err);

	space->is_loading = true;
	space->bias = loaded.items[0].bias;
	space->loader_hook = op_program_loader_hook(&loaded);
	if (space->loader_hook &&
	    op_breakpoints_want(&space->breakpoints, space->loader_hook, true, err) < 0)
		return -1;
	return op_breakpoints_want(&space->breakpoints, space->startup.entry, true, err);
}

int op_traced_space_fork(struct op_traced_space *space, pid_t pid,
			 const struct op_traced_space *parent, struct op_error *err)
{
	op_sites_copy(&space->sites, &parent->sites);
	if (parent->breakpoints.memory_fd < 0 && !parent->breakpoints.table.count)
		return 0;
	return op_breakpoints_init_forked(&space->breakpoints, pid, &parent->breakpoints, err);
}

static void withdraw(struct op_breakpoints *breakpoints, unsigned long address)
{
	op_breakpoints_release(breakpoints, address);
	op_breakpoints_remove_if_unwanted(breakpoints, address);
}

int op_traced_space_follow_loader(struct op_traced_space *space, pid_t pid, unsigned long address,
				  struct op_space_context *context, struct op_error *err)
{
	if (address == space->startup.entry)
		op_notify(context->notices, OP_WARNING,
			  "the dynamic loader did not say when its libraries were loaded, so "
			  "triggers have missed their constructors");
	else if (!op_program_is_loaded(&space->startup, space->bias, space->breakpoints.memory_fd))
		return 0;
	space->is_loading = false;
	withdraw(&space->breakpoints, space->loader_hook);
	withdraw(&space->breakpoints, space->startup.entry);
	return find_sites(space, pid, context, err);
}
