/*
 * script-memory PID TID: writes all that a walk reads of a script's thread, which must be blocked.
 * That is a seed for tests/fuzz/scripts.c or, if a virtual machine runs it, for tests/fuzz/vms.c.
 */
#include "daemon/host/live/live_host.h"
#include "daemon/host/live/proc.h"
#include "daemon/host/live/threads.h"
#include "daemon/script/reader.h"
#include "daemon/stacks/probe.h"
#include "libutil/file.h"
#include "tests/fuzz/stored_memory.h"

static size_t gather_and_write(const struct op_host *host, int32_t tid,
			       const struct op_memory_span *spans, size_t count, void *bytes)
{
	const struct stored_piece piece = { spans->address,
					    op_read_spans(tid, spans, count, bytes) };

	/* The larger pieces of a script's source would only swell the seed. */
	(void)host;
	if (count == 1 && piece.size && piece.size != 16 * OP_KIB) {
		fwrite(&piece, sizeof(piece), 1, stdout);
		fwrite(bytes, (size_t)piece.size, 1, stdout);
	}
	return (size_t)piece.size;
}

static size_t copy_and_write(const struct op_host *host, int32_t tid, uint64_t address, void *bytes,
			     size_t size)
{
	return gather_and_write(host, tid, &(struct op_memory_span){ address, size }, 1, bytes);
}

struct target {
	struct op_host host;
	int32_t pid;
	int32_t tid;
	struct op_runtime runtime;
	struct op_code_range code; /* of its file */
};

static bool find_runtime(struct target *target)
{
	op_auto(op_process_snapshot_deinit) struct op_process_snapshot snapshot = { 0 };

	target->host.read_process(&target->host, target->pid, &snapshot);
	op_each (mapping, &snapshot.mappings) {
		auto_close int fd = open(mapping->path, O_RDONLY | O_CLOEXEC);
		auto_free struct op_runtime *runtime =
			fd < 0 ? NULL :
				 op_runtime_probe(fd, op_language_by_file_name(mapping->path));
		const struct op_code_segment code = { mapping->offset,
						      mapping->end - mapping->start,
						      mapping->start };

		if (runtime && op_runtime_load_bias(runtime, code, &runtime->bias)) {
			target->runtime = *runtime;
			target->runtime.process.globals += runtime->bias;
			target->code = (struct op_code_range){ mapping->start, mapping->end };
			return true;
		}
	}
	return false;
}

static bool store_script(struct target *target)
{
	static struct op_script_stack stack;
	op_auto(op_script_functions_deinit) struct op_script_functions functions = { 0 };
	const struct stored_thread stored = { target->runtime.process,
					      .pointer = op_find_thread_pointer(target->tid) };
	const struct op_script_target script = { &target->host, stored.process, target->pid,
						 target->tid };
	struct op_blocked_thread thread = { target->host.thread_serial(&target->host, target->pid,
								       target->tid),
					    .pointer = stored.pointer };

	target->host.copy_memory = copy_and_write;
	fwrite(&stored, sizeof(stored), 1, stdout);
	if (!op_read_blocked_script(&script, &thread, &stack))
		return false;
	op_read_script_functions(&script, &stack, &functions);
	return functions.by_id.count;
}

/* It is the last field but one. */
static uint64_t read_stack_pointer(const struct target *target)
{
	auto_free char *path = op_format("/proc/%d/task/%d/syscall", target->pid, target->tid);
	auto_fclose FILE *file = fopen(path, "re");
	char fields[2][32] = { "" };
	size_t count = 0;

	while (file && fscanf(file, "%31s", fields[count % 2]) == 1)
		count++;
	return strtoull(fields[count % 2], NULL, 16);
}

/* The first frame record from which a walk finds functions is that of the VM's native callee. */
static bool find_vm_frames(struct target *target, struct stored_vm *stored)
{
	enum { WORD = sizeof(uint64_t), FARTHEST = 16 * 1024, FEWEST_NAMES = 1 };
	const struct op_unwind_arch *arch = &op_unwind_arch_x86_64;
	uint64_t start = read_stack_pointer(target);
	struct op_vm *vm = stored_vm_create(stored, &target->host, target->pid);
	bool is_found = false;

	for (uint64_t at = start; at < start + FARTHEST && !is_found; at += WORD) {
		uint64_t record[2] = { 0 };

		op_read_pages(target->pid, at, record, sizeof(record));
		op_read_pages(target->pid, at + sizeof(record), stored->stack,
			      sizeof(stored->stack));
		stored->pc = record[1];
		stored->registers[arch->frame_pointer] = record[0];
		stored->registers[arch->stack_pointer] = at + sizeof(record);
		is_found = record[0] - at < FARTHEST && stored_vm_walk(vm, stored, 1) &&
			   vm->run.outcome == OP_VM_HAS_CALLER &&
			   vm->run.names.count >= FEWEST_NAMES && vm->run.names.items[0];
	}
	if (stored->is_java)
		stored->layout = ((struct op_hotspot *)vm)->layout;
	op_vm_destroy(vm);
	return is_found;
}

static bool store_vm(struct target *target)
{
	static struct stored_vm stored;

	stored = (struct stored_vm){ .is_java = target->runtime.language == &op_java,
				     .was_called = true,
				     .has_stack = true,
				     .bias = target->runtime.bias,
				     .code = target->code };
	memcpy(stored.values, target->runtime.values, sizeof(stored.values));
	if (!find_vm_frames(target, &stored))
		return false;
	target->host.gather_memory = gather_and_write;
	fwrite(&stored, sizeof(stored), 1, stdout);

	struct op_vm *vm = stored_vm_create(&stored, &target->host, target->pid);
	bool is_walked = stored_vm_walk(vm, &stored, 1);

	op_vm_destroy(vm);
	return is_walked;
}

int main(int argc, char **argv)
{
	static struct target target;

	if (argc != 3)
		return EXIT_FAILURE;
	target.host = op_live_host("");
	target.pid = (int32_t)strtol(argv[1], NULL, 10);
	target.tid = (int32_t)strtol(argv[2], NULL, 10);
	if (!find_runtime(&target))
		return EXIT_FAILURE;
	return (target.runtime.language->vm ? store_vm(&target) : store_script(&target)) ?
		       EXIT_SUCCESS :
		       EXIT_FAILURE;
}
