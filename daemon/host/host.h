/*
 * The host: everything that the collector asks of the machine that it profiles, apart from records.
 * live/live_host.h answers from /proc and /sys, and the tests have one that answers from memory.
 *
 * Any thread may call the live host's functions, so they keep no state. Errands can outlive their
 * callers, so a host must last until the program ends.
 */
#ifndef DAEMON_HOST_HOST_H
#define DAEMON_HOST_HOST_H

#include "daemon/common/mapping.h"
#include "daemon/common/pids.h"
#include "daemon/host/process_snapshot.h"
#include "daemon/host/seen_file.h"
#include "libop/image/kernel/kallsyms.h"
#include "libutil/text.h"

/* What is needed to find, and to trust, the files that a process writes to /tmp. */
struct op_process_identity {
	int32_t own_pid; /* in its own pid namespace */
	uint32_t user;
	uint64_t started_at; /* since the epoch */
};

/*
 * A process that has an image mapped. Through its entries in /proc, the file can be opened even if
 * it has been deleted or is in a container.
 */
struct op_image_user {
	int32_t pid;
	int32_t tid;
	int32_t parent;
	uint64_t start; /* of its mapping */
	uint64_t end;
};

/* One load of a kernel module. */
struct op_host_module {
	char name[64];
	uint64_t base;
	uint64_t size;
	uint64_t generation; /* differs each time that it is loaded */
	bool is_loading; /* it has its addresses, but cannot be described yet */
};

struct op_host_modules {
	OP_VECTOR_FIELDS(struct op_host_module);
};

struct op_module_sections {
	OP_VECTOR_FIELDS(struct op_code_segment);
};

struct op_memory_span {
	uint64_t address;
	uint64_t size;
};

enum { OP_MOST_GATHERED_SPANS = 256 };

typedef void op_cgroup_handler(void *context, uint64_t id, const char *path);

/* The caller frees the strings and closes the descriptors that these return. */
struct op_host {
	const void *context;

	/* The time on the clock of the records, and such a time as nanoseconds since the epoch. */
	uint64_t (*now)(const struct op_host *host);
	uint64_t (*wall_time)(const struct op_host *host, uint64_t time);

	/* Processes. The functions that read one return false if it is gone. */
	void (*list_processes)(const struct op_host *host, struct op_pids *pids);
	bool (*read_process)(const struct op_host *host, int32_t pid,
			     struct op_process_snapshot *snapshot);
	bool (*read_identity)(const struct op_host *host, int32_t pid,
			      struct op_process_identity *identity);

	/*
	 * Also returns false if the process now runs another program. During an exec there are no
	 * arguments.
	 */
	bool (*read_arguments)(const struct op_host *host, int32_t pid, const char *program,
			       struct op_words *arguments);

	/* Adds the descendants of these processes that started at or after a time since boot. */
	void (*add_descendants)(const struct op_host *host, struct op_pids *pids,
				uint64_t started_from);

	/*
	 * Whether we are in a pid namespace. Tasks outside it then have pid 0, like the idle task.
	 */
	bool (*is_in_pid_namespace)(const struct op_host *host);

	/* Fails with -1 and errno. */
	int (*read_memory)(const struct op_host *host, int32_t tid, uint64_t address, void *bytes,
			   size_t size);

	/*
	 * A cheaper read, which returns how many bytes it copied. It can block, so call it in an
	 * errand.
	 */
	size_t (*copy_memory)(const struct op_host *host, int32_t tid, uint64_t address,
			      void *bytes, size_t size);

	/*
	 * The same for several spans, one after another. It stops at the first that it cannot read.
	 */
	size_t (*gather_memory)(const struct op_host *host, int32_t tid,
				const struct op_memory_span *spans, size_t count, void *bytes);

	/* One more than the number of times that a thread has been given a CPU, or 0. */
	uint64_t (*thread_serial)(const struct op_host *host, int32_t pid, int32_t tid);

	/* The vDSO of all processes that have our word size, or NULL. */
	const void *native_vdso;

	/*
	 * Returns the path of a task's cgroup, or NULL if it is unknown. If id is not 0, it also
	 * returns NULL unless that cgroup has this id.
	 */
	char *(*cgroup_of_task)(const struct op_host *host, int32_t tid, uint64_t id);
	void (*list_cgroups)(const struct op_host *host, op_cgroup_handler *handle, void *context);

	/*
	 * Returns the prefix through which we can open a thread's paths, which may be in a
	 * container. With tid 0, it returns the prefix for the host's own paths.
	 */
	char *(*root_directory)(const struct op_host *host, int32_t tid);

	/* The real path of a mapping whose path ends in OP_DELETED, as a real name may too. */
	char *(*mapped_path)(const struct op_host *host, int32_t tid,
			     const struct op_mapping_record *mapping);

	/*
	 * Opens the file that was mapped, and never another that has taken its path. This can block
	 * for ever, so call it in an errand (libutil/errand.h).
	 */
	int (*open_mapped_file)(const struct op_host *host, const struct op_seen_file *file,
				const struct op_image_user *user, struct op_error *err);

	/* The kernel. These are as in libop/image/kernel/kallsyms.h, and the last two are slow. */
	struct op_image_id (*kernel_id)(const struct op_host *host);
	int (*kernel_text_start)(const struct op_host *host, uint64_t *address,
				 struct op_error *err);
	int (*read_kernel_symbols)(const struct op_host *host, struct op_symtab *symtab,
				   struct op_error *err);
	int (*read_module_symbols)(const struct op_host *host, struct op_module_symbols *symbols,
				   struct op_error *err);

	void (*list_modules)(const struct op_host *host, struct op_host_modules *modules);

	/* Gives where the module's code sections are loaded, and returns its id. */
	struct op_image_id (*describe_module)(const struct op_host *host,
					      const struct op_host_module *module,
					      struct op_module_sections *sections);

	/* The installed file with this base name, decompressed, or -1. It may be another build. */
	int (*open_module_file)(const struct op_host *host, const char *name);
};

#endif
