#include "daemon/import/recorded_host.h"

#include "daemon/host/live/live_host.h"
#include "libutil/file.h"
#include "libutil/units.h"

#define LARGEST_VDSO OP_MIB

static const struct op_recorded_host *self(const struct op_host *host)
{
	return host->context;
}

static uint64_t now(const struct op_host *host)
{
	return self(host)->origin->source->time;
}

static uint64_t wall_time(const struct op_host *host, uint64_t time)
{
	const struct op_origin_of_recording *origin = self(host)->origin;

	return origin->first_wall_ns + (time - OP_MIN(time, origin->source->first_time));
}

static void list_processes(const struct op_host *host, struct op_pids *pids)
{
	op_each (process, &self(host)->beginning->processes)
		op_vector_push(pids, (int32_t)process->key);
}

/* A process that perf has not described is taken to be alive, so that its later mappings count. */
static bool read_process(const struct op_host *host, int32_t pid,
			 struct op_process_snapshot *snapshot)
{
	struct op_known_process *known =
		op_table_find(&self(host)->beginning->processes, &(int64_t){ pid });

	if (known && known->snapshot.pid) {
		*snapshot = known->snapshot;
		known->snapshot = (struct op_process_snapshot){ 0 };
		return true;
	}
	snapshot->pid = snapshot->living_tid = pid;
	op_vector_push(&snapshot->threads,
		       ((struct op_thread_snapshot){ pid, OP_UNKNOWN_NAME, false }));
	return true;
}

static bool read_identity(const struct op_host *host, int32_t pid,
			  struct op_process_identity *identity)
{
	(void)host;
	(void)pid;
	(void)identity;
	return false;
}

static bool is_in_pid_namespace(const struct op_host *host)
{
	(void)host;
	return false;
}

static int read_memory(const struct op_host *host, int32_t tid, uint64_t address, void *bytes,
		       size_t size)
{
	(void)host;
	(void)tid;
	(void)address;
	(void)bytes;
	(void)size;
	errno = ENOENT;
	return -1;
}

static char *cgroup_of_task(const struct op_host *host, int32_t tid, uint64_t id)
{
	(void)host;
	(void)tid;
	(void)id;
	return NULL;
}

static void list_cgroups(const struct op_host *host, op_cgroup_handler *handle, void *context)
{
	(void)host;
	(void)handle;
	(void)context;
}

/* Only debug files are looked for under the root, and their build-ids are checked. */
static char *root_directory(const struct op_host *host, int32_t tid)
{
	return op_strdup(tid ? self(host)->origin->search->root ?: "" : "");
}

static char *mapped_path(const struct op_host *host, int32_t tid,
			 const struct op_mapping_record *mapping)
{
	(void)host;
	(void)tid;
	return op_strndup(mapping->path, strlen(mapping->path) - strlen(OP_DELETED));
}

static int open_mapped_file(const struct op_host *host, const struct op_seen_file *file,
			    const struct op_image_user *user, struct op_error *err)
{
	(void)user;
	return op_origin_open_file(self(host)->origin, file, err);
}

static struct op_image_id kernel_id(const struct op_host *host)
{
	return self(host)->origin->kernel_id;
}

/* The kallsyms file may be from another boot, but KASLR keeps the distances between symbols. */
static int kernel_text_start(const struct op_host *host, uint64_t *address, struct op_error *err)
{
	const struct op_perf_beginning *beginning = self(host)->beginning;
	const char *kallsyms = self(host)->origin->kallsyms;
	uint64_t listed = op_kallsyms_address_in(kallsyms, beginning->kernel_symbol);

	if (!listed)
		return op_fail(err, "%s does not list %s", kallsyms, beginning->kernel_symbol);
	*address =
		beginning->kernel_address + (op_kallsyms_address_in(kallsyms, "_stext") - listed);
	return 0;
}

static int read_kernel_symbols(const struct op_host *host, struct op_symtab *symtab,
			       struct op_error *err)
{
	return op_kallsyms_read_file(self(host)->origin->kallsyms, OP_PLAINEST_ALIAS, symtab, err);
}

static const struct op_host_module *find_module(const struct op_host_modules *modules,
						const char *name)
{
	op_each (module, modules) {
		if (strcmp(module->name, name) == 0)
			return module;
	}
	return NULL;
}

static int read_module_symbols(const struct op_host *host, struct op_module_symbols *symbols,
			       struct op_error *err)
{
	const struct op_recorded_host *recorded = self(host);
	size_t kept = 0;

	if (!recorded->live_modules.count)
		return op_fail(err, "perf does not record where a module's sections are");
	if (recorded->live.read_module_symbols(&recorded->live, symbols, err) < 0)
		return -1;
	op_each (symbol, symbols) {
		if (find_module(&recorded->live_modules, symbol->module))
			symbols->items[kept++] = *symbol;
	}
	symbols->count = kept;
	return 0;
}

static void list_modules(const struct op_host *host, struct op_host_modules *modules)
{
	op_each (module, &self(host)->beginning->modules)
		op_vector_push(modules, *module);
}

static struct op_image_id describe_module(const struct op_host *host,
					  const struct op_host_module *module,
					  struct op_module_sections *sections)
{
	const struct op_recorded_host *recorded = self(host);
	const struct op_host_module *live = find_module(&recorded->live_modules, module->name);
	const uint64_t unique[] = { recorded->origin->first_wall_ns, module->base };

	if (live)
		return recorded->live.describe_module(&recorded->live, live, sections);
	op_vector_push(sections, ((struct op_code_segment){ 0, module->size, module->base }));
	return op_image_id_of_bytes(unique, sizeof(unique));
}

static int open_module_file(const struct op_host *host, const char *name)
{
	(void)host;
	(void)name;
	return -1;
}

static void find_live_modules(struct op_recorded_host *host)
{
	auto_vector struct op_host_modules loaded = { 0 };

	host->live.list_modules(&host->live, &loaded);
	op_each (module, &loaded) {
		const struct op_host_module *recorded =
			find_module(&host->beginning->modules, module->name);

		if (recorded && recorded->base == module->base && !module->is_loading)
			op_vector_push(&host->live_modules, *module);
	}
}

/* The collector copies as much as was mapped, so the cached file is padded. */
static const void *find_vdso(struct op_recorded_host *host)
{
	const struct op_origin_of_recording *origin = host->origin;
	struct op_image_id id = op_perf_build_id_of(&origin->source->description, OP_VDSO_IMAGE);
	auto_free char *path =
		id.kind == OP_ID_NONE ? NULL : op_origin_cached_path(origin, &id, "vdso");
	auto_buffer struct op_buffer cached = { 0 };

	if (!path || op_read_file(AT_FDCWD, path, LARGEST_VDSO, &cached) < 0 || !cached.count)
		return origin->is_this_boot ? host->live.native_vdso : NULL;
	host->vdso = op_alloc(LARGEST_VDSO, 1);
	return memcpy(host->vdso, cached.items, cached.count);
}

/* The members left NULL serve wall time, scripts, arguments and gaps, which an import lacks. */
void op_recorded_host_init(struct op_recorded_host *host,
			   const struct op_origin_of_recording *origin,
			   struct op_perf_beginning *beginning)
{
	*host = (struct op_recorded_host){ .live = op_live_host(""),
					   .origin = origin,
					   .beginning = beginning };
	if (origin->is_this_boot)
		find_live_modules(host);
	host->host = (struct op_host){
		.context = host,
		.now = now,
		.wall_time = wall_time,
		.list_processes = list_processes,
		.read_process = read_process,
		.read_identity = read_identity,
		.is_in_pid_namespace = is_in_pid_namespace,
		.read_memory = read_memory,
		.native_vdso = find_vdso(host),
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

void op_recorded_host_deinit(struct op_recorded_host *host)
{
	op_vector_deinit(&host->live_modules);
	free(host->vdso);
}

/* Samples are stored as offsets from _stext. Only on x86-64 is _text known to be the same. */
static bool is_at_stext(const struct op_file_source *source)
{
	const char *architecture = source->description.architecture ?: "";

	return strcmp(source->beginning.kernel_symbol, "_stext") == 0 ||
	       strcmp(architecture, "x86_64") == 0;
}

struct op_kernel_text op_nameless_kernel(const struct op_origin_of_recording *origin)
{
	const struct op_perf_beginning *beginning = &origin->source->beginning;
	struct op_kernel_text text = { .image = op_live_image_named(OP_IMAGE_KERNEL,
								    OP_KERNEL_IMAGE) };

	if (!beginning->kernel_address || beginning->kernel_end <= beginning->kernel_address) {
		text.image->stored.problem =
			op_strdup("perf was not allowed to see the kernel's address");
		return text;
	}
	text.start = beginning->kernel_address;
	text.size = beginning->kernel_end - text.start;
	text.image->stored.id =
		origin->kernel_id.kind != OP_ID_NONE && is_at_stext(origin->source) ?
			origin->kernel_id :
			op_image_id_of_bytes(&origin->first_wall_ns, sizeof(uint64_t));
	text.image->stored.problem = op_strdup(
		"that kernel is not running, and perf's build-id cache does not have its symbols");
	return text;
}
