#include "daemon/host/live/live_host.h"

#include <sys/auxv.h>
#include <sys/utsname.h>

#include "daemon/common/clock.h"
#include "daemon/host/live/cgroups.h"
#include "daemon/host/live/locate.h"
#include "daemon/host/live/mapped_path.h"
#include "daemon/host/live/proc.h"
#include "daemon/host/live/sysfs_modules.h"
#include "daemon/host/live/threads.h"
#include "libop/image/elf/module.h"
#include "libop/image/elf/unpack.h"
#include "libutil/file.h"

static const char *root_of(const struct op_host *host)
{
	return host->context;
}

static uint64_t now(const struct op_host *host)
{
	(void)host;
	return op_record_clock();
}

static uint64_t wall_time(const struct op_host *host, uint64_t time)
{
	(void)host;
	return op_record_wall_time(time);
}

static void list_processes(const struct op_host *host, struct op_pids *pids)
{
	op_proc_list_processes(root_of(host), pids);
}

static bool read_process(const struct op_host *host, int32_t pid,
			 struct op_process_snapshot *snapshot)
{
	return op_proc_read_process(root_of(host), pid, snapshot);
}

static bool read_identity(const struct op_host *host, int32_t pid,
			  struct op_process_identity *identity)
{
	return op_proc_read_identity(root_of(host), pid, identity);
}

static bool read_arguments(const struct op_host *host, int32_t pid, const char *program,
			   struct op_words *arguments)
{
	return op_proc_read_arguments(root_of(host), pid, program, arguments);
}

static void add_descendants(const struct op_host *host, struct op_pids *pids, uint64_t started_from)
{
	op_proc_add_descendants(root_of(host), pids, started_from);
}

static bool is_in_pid_namespace(const struct op_host *host)
{
	return op_in_pid_namespace(root_of(host));
}

static int read_memory(const struct op_host *host, int32_t tid, uint64_t address, void *bytes,
		       size_t size)
{
	auto_free char *path = op_format("%s/proc/%d/mem", root_of(host), tid);
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? -1 : op_read_at(fd, bytes, size, address);
}

static size_t copy_memory(const struct op_host *host, int32_t tid, uint64_t address, void *bytes,
			  size_t size)
{
	(void)host;
	return op_read_pages(tid, address, bytes, size);
}

static size_t gather_memory(const struct op_host *host, int32_t tid,
			    const struct op_memory_span *spans, size_t count, void *bytes)
{
	(void)host;
	return op_read_spans(tid, spans, count, bytes);
}

static uint64_t thread_serial(const struct op_host *host, int32_t pid, int32_t tid)
{
	struct op_schedstat counts;

	(void)host;
	return op_read_schedstat(pid, tid, &counts) ? counts.serial : 0;
}

static char *cgroup_of_task(const struct op_host *host, int32_t tid, uint64_t id)
{
	return op_cgroup_of_task(root_of(host), tid, id);
}

static void list_cgroups(const struct op_host *host, op_cgroup_handler *handle, void *context)
{
	op_cgroups_list(root_of(host), handle, context);
}

static char *root_directory(const struct op_host *host, int32_t tid)
{
	return tid ? op_format("%s/proc/%d/root", root_of(host), tid) : op_strdup(root_of(host));
}

static char *mapped_path(const struct op_host *host, int32_t tid,
			 const struct op_mapping_record *mapping)
{
	return op_mapped_path(root_of(host), tid, mapping->path, mapping->inode);
}

static int open_mapped_file(const struct op_host *host, const struct op_seen_file *file,
			    const struct op_image_user *user, struct op_error *err)
{
	return op_locate_file(root_of(host), file, user, err);
}

static struct op_image_id kernel_id(const struct op_host *host)
{
	return op_kernel_id(root_of(host));
}

static int kernel_text_start(const struct op_host *host, uint64_t *address, struct op_error *err)
{
	return op_kallsyms_text_start(root_of(host), address, err);
}

static int read_kernel_symbols(const struct op_host *host, struct op_symtab *symtab,
			       struct op_error *err)
{
	return op_kallsyms_read_kernel(root_of(host), OP_PLAINEST_ALIAS, symtab, err);
}

static int read_module_symbols(const struct op_host *host, struct op_module_symbols *symbols,
			       struct op_error *err)
{
	return op_kallsyms_read_modules(root_of(host), symbols, err);
}

static void list_modules(const struct op_host *host, struct op_host_modules *modules)
{
	op_sysfs_list_modules(root_of(host), modules);
}

static struct op_image_id describe_module(const struct op_host *host,
					  const struct op_host_module *module,
					  struct op_module_sections *sections)
{
	return op_sysfs_describe_module(root_of(host), module, sections);
}

static int open_module_file(const struct op_host *host, const char *name)
{
	struct utsname system = { 0 };
	struct op_error ignored;

	uname(&system);

	auto_free char *directory = op_format("%s/lib/modules/%s", root_of(host), system.release);
	auto_free char *path = op_module_installed_path(directory, name);

	return path ? op_open_unpacked(path, &ignored) : -1;
}

struct op_host op_live_host(const char *root)
{
	uintptr_t own_vdso = getauxval(AT_SYSINFO_EHDR);

	return (struct op_host){
		.context = root,
		.now = now,
		.wall_time = wall_time,
		.list_processes = list_processes,
		.read_process = read_process,
		.read_identity = read_identity,
		.read_arguments = read_arguments,
		.add_descendants = add_descendants,
		.is_in_pid_namespace = is_in_pid_namespace,
		.read_memory = read_memory,
		.copy_memory = copy_memory,
		.gather_memory = gather_memory,
		.thread_serial = thread_serial,
		.native_vdso = (const void *)own_vdso, // NOLINT(performance-no-int-to-ptr)
		.cgroup_of_task = cgroup_of_task,
		.list_cgroups = list_cgroups,
		.root_directory = root_directory,
		.mapped_path = mapped_path,
		.open_mapped_file = open_mapped_file,
		.kernel_id = kernel_id,
		.kernel_text_start = kernel_text_start,
		.read_kernel_symbols = read_kernel_symbols,
		.read_module_symbols = read_module_symbols,
		.list_modules = list_modules,
		.describe_module = describe_module,
		.open_module_file = open_module_file,
	};
}
