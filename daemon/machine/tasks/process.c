#include "daemon/machine/tasks/process.h"

#include "libutil/text.h"

struct op_process *op_process_create(int32_t pid, const char *application)
{
	struct op_process *process = op_new(struct op_process);

	process->pid = pid;
	op_replace_string(&process->application, application);
	return process;
}

void op_process_release(struct op_process *process)
{
	if (--process->references)
		return;
	op_live_image_release(process->jit_code);
	op_lineage_release(process->lineage);
	free(process->script.interpreter);
	free(process->application);
	free(process);
}

struct op_live_image *op_process_jit_code(struct op_process *process)
{
	if (!process->jit_code)
		process->jit_code = op_live_image_of_jit_code(process->pid);
	return process->jit_code;
}

/*
 * A runtime's files can be found only while it lives, and it may have ended by the time that its
 * first sample is read. So they are opened at the first sign of JIT code.
 */
static void watch_for_jit(struct op_process *process, struct op_image_table *images,
			  const char *path, struct op_live_image *image,
			  const struct op_image_user *user)
{
	bool is_dump = image && op_is_jitdump_path(image->path);
	bool is_fresh_code = !image && (path[0] != '[' || op_after_prefix(path, "[anon"));

	if (!process->jit_code && (is_dump || is_fresh_code))
		op_image_table_open_early(images, op_process_jit_code(process), user);
	if (is_dump && !process->jit_code->jit.dump) {
		process->jit_code->jit.dump_user = *user;
		process->jit_code->jit.dump = op_live_image_hold(image);
	}
}

void op_process_map(struct op_process *process, struct op_image_table *images, int32_t tid,
		    const struct op_mapping_record *record, uint64_t time, uint64_t known_since)
{
	struct op_image_user user = { process->pid, tid, process->parent, record->start,
				      record->end };
	struct op_live_image *image = op_image_table_get(images, record, &user, time);
	struct op_mapping mapping = {
		.start = record->start,
		.end = record->end,
		.known_since = known_since,
		.image = image,
	};
	bool is_file = image && image->traits->offsets == OP_OFFSET_IN_FILE;

	if (!image)
		mapping.offset = record->start;
	else if (is_file)
		mapping.offset = record->offset;

	watch_for_jit(process, images, record->path, image, &user);

	/* The kernel maps the program first, and then its loader. */
	if (!process->application && is_file)
		process->application = op_strdup(image->path);
	op_address_space_map(&process->space, &mapping);
}
