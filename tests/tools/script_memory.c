/*
 * script-memory PID: writes all that a walk reads of a script's first thread, which must be
 * blocked. That is a seed for tests/fuzz/scripts.c.
 */
#include "daemon/host/live/live_host.h"
#include "daemon/host/live/proc.h"
#include "daemon/host/live/threads.h"
#include "daemon/script/reader.h"
#include "daemon/stacks/probe.h"
#include "libutil/file.h"
#include "tests/fuzz/stored_memory.h"

static size_t copy_and_write(const struct op_host *host, int32_t tid, uint64_t address, void *bytes,
			     size_t size)
{
	const struct stored_piece piece = { address, op_read_pages(tid, address, bytes, size) };

	(void)host;
	if (piece.size) {
		fwrite(&piece, sizeof(piece), 1, stdout);
		fwrite(bytes, (size_t)piece.size, 1, stdout);
	}
	return (size_t)piece.size;
}

static bool find_runtime(const struct op_host *host, int32_t pid, struct op_script_process *process)
{
	op_auto(op_process_snapshot_deinit) struct op_process_snapshot snapshot = { 0 };

	host->read_process(host, pid, &snapshot);
	op_each (mapping, &snapshot.mappings) {
		auto_close int fd = open(mapping->path, O_RDONLY | O_CLOEXEC);
		auto_free struct op_runtime *runtime = fd < 0 ? NULL : op_runtime_probe(fd, true);
		const struct op_code_segment code = { mapping->offset,
						      mapping->end - mapping->start,
						      mapping->start };
		uint64_t bias;

		if (runtime && op_runtime_load_bias(runtime, code, &bias)) {
			*process = runtime->process;
			process->globals += bias;
			return true;
		}
	}
	return false;
}

int main(int argc, char **argv)
{
	static struct op_script_stack stack;
	static struct op_host host;
	op_auto(op_script_functions_deinit) struct op_script_functions functions = { 0 };
	int32_t pid = argc > 1 ? (int32_t)strtol(argv[1], NULL, 10) : 0;
	struct stored_thread stored = { .pointer = op_find_thread_pointer(pid) };

	host = op_live_host("");
	host.copy_memory = copy_and_write;
	if (!find_runtime(&host, pid, &stored.process))
		return EXIT_FAILURE;
	fwrite(&stored, sizeof(stored), 1, stdout);

	const struct op_script_target target = { &host, stored.process, pid, pid };
	struct op_blocked_thread thread = { host.thread_serial(&host, pid, pid),
					    .pointer = stored.pointer };

	if (!op_read_blocked_script(&target, &thread, &stack))
		return EXIT_FAILURE;
	op_read_script_functions(&target, &stack, &functions);
	return functions.by_id.count ? EXIT_SUCCESS : EXIT_FAILURE;
}
