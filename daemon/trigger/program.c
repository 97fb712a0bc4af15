#include "daemon/trigger/program.h"

#include <limits.h>
#include <link.h>

#include "daemon/host/live/proc.h"
#include "daemon/trigger/arch/arch.h"
#include "libutil/file.h"
#include "libutil/log.h"
#include "libutil/units.h"

/* The debugger hooks (r_brk) of the dynamic loaders of glibc, musl and Android. */
static const char *const loader_hooks[] = { "_dl_debug_state", "rtld_db_dlactivity",
					    "__dl_rtld_db_dlactivity" };

struct op_startup op_program_startup(pid_t pid)
{
	auto_free char *path = op_format("/proc/%d/auxv", pid);
	auto_buffer struct op_buffer content = { 0 };
	unsigned long values[AT_EXECFN + 1] = { 0 };
	unsigned long pair[2];

	op_read_file(AT_FDCWD, path, 64 * OP_KIB, &content);
	for (size_t at = 0; at + sizeof(pair) <= content.count; at += sizeof(pair)) {
		memcpy(pair, content.items + at, sizeof(pair));
		if (pair[0] < OP_COUNT_OF(values))
			values[pair[0]] = pair[1];
	}
	return (struct op_startup){ .entry = values[AT_ENTRY],
				    .headers = values[AT_PHDR],
				    .header_count = values[AT_PHNUM],
				    .loader = values[AT_BASE],
				    .name = values[AT_EXECFN] };
}

static void add_file(struct op_loaded_files *loaded, const struct op_code_file *file,
		     const struct op_mapping_record *mapping)
{
	op_each (known, loaded) {
		if (known->file == file)
			return;
	}
	op_each (segment, &file->table.segments) {
		uint64_t into_mapping = segment->offset - mapping->offset;

		if (into_mapping >= mapping->end - mapping->start)
			continue;
		*op_vector_add(loaded) = (struct op_loaded_file){
			file, (unsigned long)(mapping->start + into_mapping - segment->address)
		};
		return;
	}
}

static void add_library(pid_t pid, const struct op_mapping_record *mapping,
			struct op_code_files *files, struct op_loaded_files *loaded)
{
	auto_free char *reachable_at = op_format("/proc/%d/root%s", pid, mapping->path);
	struct op_error err;
	const struct op_code_file *file =
		op_code_files_get(files, reachable_at, mapping->path, &err);

	if (file)
		add_file(loaded, file, mapping);
	else
		op_debug("%s", err.message);
}

int op_program_list_files(pid_t pid, const struct op_startup *startup, struct op_code_files *files,
			  struct op_loaded_files *loaded, struct op_error *err)
{
	op_auto(op_mapping_records_deinit) struct op_mapping_records maps = { 0 };
	auto_free char *link = op_format("/proc/%d/exe", pid);
	auto_free char *path = op_proc_executable("", pid, pid);
	const struct op_code_file *program =
		op_code_files_get(files, link, path ?: "the program", err);

	if (!program)
		return -1;
	if (program->machine != op_arch.machine || !program->has_our_word_size)
		return op_fail(err,
			       "triggers cannot be set in %s: it is for another architecture or "
			       "word size than this build of %s",
			       program->path, program_invocation_short_name);
	op_proc_read_mappings("", pid, pid, &maps);
	op_each (mapping, &maps) {
		if (mapping->start <= startup->entry && startup->entry < mapping->end)
			add_file(loaded, program, mapping);
	}
	if (!loaded->count)
		return op_fail(err, "cannot find the code of %s in its process", program->path);
	op_each (mapping, &maps) {
		if (mapping->inode)
			add_library(pid, mapping, files, loaded);
	}
	return 0;
}

bool op_program_is_script(pid_t pid, const struct op_startup *startup, int memory_fd)
{
	char name[PATH_MAX] = "";
	char magic[2];

	if (pread(memory_fd, name, sizeof(name) - 1, (off_t)startup->name) <= 0)
		return false;

	auto_free char *path =
		op_format("/proc/%d/%s/%s", pid, *name == '/' ? "root" : "cwd", name);
	auto_close int fd = op_open_regular(AT_FDCWD, path, 0, NULL);

	return fd >= 0 && op_read_at(fd, magic, sizeof(magic), 0) == 0 &&
	       memcmp(magic, "#!", sizeof(magic)) == 0;
}

unsigned long op_program_loader_hook(const struct op_loaded_files *loaded)
{
	const struct op_loaded_file *loader = &loaded->items[loaded->count - 1];

	op_each (function, &loader->file->functions) {
		for (size_t i = 0; i < OP_COUNT_OF(loader_hooks); i++) {
			if (strcmp(op_function_name(loader->file, function), loader_hooks[i]) == 0)
				return (unsigned long)function->address + loader->bias;
		}
	}
	return 0;
}

static unsigned long find_dynamic_section(const struct op_startup *startup, unsigned long bias,
					  int memory_fd)
{
	ElfW(Phdr) header;

	for (unsigned long i = 0; i < startup->header_count; i++) {
		if (op_read_at(memory_fd, &header, sizeof(header),
			       startup->headers + i * sizeof(header)) == 0 &&
		    header.p_type == PT_DYNAMIC)
			return header.p_vaddr + bias;
	}
	return 0;
}

bool op_program_is_loaded(const struct op_startup *startup, unsigned long bias, int memory_fd)
{
	ElfW(Dyn) entry;
	struct r_debug state;

	for (unsigned long at = find_dynamic_section(startup, bias, memory_fd);
	     op_read_at(memory_fd, &entry, sizeof(entry), at) == 0 && entry.d_tag != DT_NULL;
	     at += sizeof(entry)) {
		if (entry.d_tag == DT_DEBUG)
			return op_read_at(memory_fd, &state, sizeof(state), entry.d_un.d_ptr) ==
				       0 &&
			       state.r_state == RT_CONSISTENT;
	}
	return false;
}
