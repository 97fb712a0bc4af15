#include "tests/unit/memory_host.h"

#include <pthread.h>

#include "libop/image/elf/elf_symbols.h"
#include "libutil/units.h"
#include "tests/unit/unit.h"

static struct memory_host memory;
static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;

void memory_host_hold_up(void)
{
	pthread_mutex_lock(&gate);
}

void memory_host_let_go(void)
{
	pthread_mutex_unlock(&gate);
}

static void answer_slowly(void)
{
	memory.slow_answers++;
	pthread_mutex_lock(&gate);
	pthread_mutex_unlock(&gate);
}

static uint64_t now(const struct op_host *host)
{
	(void)host;
	return memory.now;
}

static uint64_t wall_time(const struct op_host *host, uint64_t time)
{
	(void)host;
	return OP_DAY + time;
}

static void list_processes(const struct op_host *host, struct op_pids *pids)
{
	(void)host;
	answer_slowly();
	if (memory.pid)
		op_vector_push(pids, memory.pid);
}

static bool read_process(const struct op_host *host, int32_t pid,
			 struct op_process_snapshot *snapshot)
{
	struct op_mapping_record mapping = memory.mapping;

	if (pid != memory.pid)
		return false;
	mapping.path = op_strdup(mapping.path);
	*snapshot = (struct op_process_snapshot){ .pid = pid,
						  .living_tid = pid,
						  .taken_at = now(host),
						  .program = op_strdup(mapping.path) };
	op_vector_push(&snapshot->threads, ((struct op_thread_snapshot){ pid, "main", false }));
	op_vector_push(&snapshot->mappings, mapping);
	return true;
}

static bool is_in_pid_namespace(const struct op_host *host)
{
	(void)host;
	return false;
}

static char *cgroup_of_task(const struct op_host *host, int32_t tid, uint64_t id)
{
	(void)host;
	(void)tid;
	(void)id;
	return op_strdup("/");
}

static char *mapped_path(const struct op_host *host, int32_t tid,
			 const struct op_mapping_record *mapping)
{
	(void)host;
	(void)tid;
	return op_strdup(mapping->path);
}

static int open_mapped_file(const struct op_host *host, const struct op_seen_file *file,
			    const struct op_image_user *user, struct op_error *err)
{
	(void)host;
	(void)user;
	answer_slowly();

	int fd = open(file->mapping.path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? op_fail_os(err, errno, "it could not be read") : fd;
}

static int read_module_symbols(const struct op_host *host, struct op_module_symbols *symbols,
			       struct op_error *err)
{
	static const char name[] = "bpf_trampoline_1";

	(void)host;
	(void)err;
	answer_slowly();
	op_buffer_append(&symbols->names, name, sizeof(name));
	op_vector_push(symbols, ((struct op_module_symbol){ .module = "bpf",
							    .address = memory.trampoline }));
	return 0;
}

static void list_modules(const struct op_host *host, struct op_host_modules *modules)
{
	(void)host;
	(void)modules;
}

struct memory_host *memory_host_start(void)
{
	memory = (struct memory_host){
		.host = { .now = now,
			  .wall_time = wall_time,
			  .list_processes = list_processes,
			  .read_process = read_process,
			  .is_in_pid_namespace = is_in_pid_namespace,
			  .cgroup_of_task = cgroup_of_task,
			  .mapped_path = mapped_path,
			  .open_mapped_file = open_mapped_file,
			  .read_module_symbols = read_module_symbols,
			  .list_modules = list_modules },
		.now = OP_SECOND,
	};
	return &memory;
}

struct op_mapping_record mapping_of_code(const char *path, uint64_t bias)
{
	auto_symtab struct op_symtab layout = { 0 };
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct op_error err;
	auto_elf Elf *elf = op_elf_open(fd, &err);

	assert_non_null(elf);
	op_elf_read_segments(elf, &layout);
	assert_int_equal(layout.segments.count, 1);

	const struct op_code_segment *code = &layout.segments.items[0];

	return (struct op_mapping_record){ .start = bias + code->address,
					   .end = bias + code->address + code->size,
					   .offset = code->offset,
					   .path = path };
}
