#include "pp/top/collector.h"

#include <signal.h>
#include <sys/wait.h>

#include "libutil/directory.h"
#include "libutil/file.h"
#include "libutil/program.h"
#include "libutil/units.h"

#define STARTED "operf: Profiler started"

void op_top_collector_messages(const struct op_top_collector *collector, struct op_words *lines)
{
	auto_buffer struct op_buffer text = { 0 };

	if (!collector->log_path || op_read_file(AT_FDCWD, collector->log_path, OP_MIB, &text) < 0)
		return;
	for (char *rest = op_buffer_text(&text); rest;) {
		const char *line = strsep(&rest, "\n");

		if (*line)
			op_words_add(lines, line);
	}
}

void op_top_collector_check(struct op_top_collector *collector)
{
	if (collector->pid && waitpid(collector->pid, NULL, WNOHANG) != 0)
		collector->pid = 0;
}

static int await_start(struct op_top_collector *collector, struct op_error *err)
{
	const struct timespec pause = op_ns_timespec(20 * OP_MILLISECOND);

	for (;; nanosleep(&pause, NULL)) {
		auto_words struct op_words lines = { 0 };

		op_top_collector_check(collector);
		op_top_collector_messages(collector, &lines);
		if (op_words_contain(&lines, STARTED))
			return 0;
		if (collector->pid)
			continue;
		op_each (line, &lines)
			fprintf(stderr, "%s\n", *line);
		return op_fail(err, "cannot record, for the reason above");
	}
}

int op_top_collector_start(struct op_top_collector *collector, const struct op_words *options,
			   struct op_error *err)
{
	const char *parent = getenv("TMPDIR") ?: "";
	auto_free char *directory = op_format("%s/optop-XXXXXX", *parent ? parent : "/tmp");
	auto_words struct op_words words = { 0 };

	if (!mkdtemp(directory))
		return op_fail_os(err, errno, "cannot make %s; set TMPDIR", directory);
	collector->directory = op_take(&directory);
	collector->log_path = op_format("%s/messages", collector->directory);

	auto_close int log =
		open(collector->log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

	if (log < 0)
		return op_fail_os(err, errno, "cannot write %s", collector->log_path);
	op_vector_push(&words, op_sibling_tool("operf"));
	op_vector_push(&words, op_format("--session-dir=%s", collector->directory));
	op_words_add(&words, "--keep=1h");
	op_words_add(&words, "--max-size=1G");
	op_each (option, options)
		op_words_add(&words, *option);

	/* Under sudo, operf would hand the directory over to the caller. */
	unsetenv("SUDO_UID");

	const struct op_program_options how = { .output = log, .errors = log, .is_helper = true };
	pid_t pid = op_start_program(&words, &how, err);

	if (pid < 0)
		return -1;
	collector->pid = pid;
	return await_start(collector, err);
}

void op_top_collector_stop(struct op_top_collector *collector)
{
	/* Kill it outright, since the recording is about to be removed. */
	if (collector->pid) {
		kill(collector->pid, SIGKILL);
		op_wait_for_program(collector->pid);
	}
	if (collector->directory)
		op_remove_tree(AT_FDCWD, collector->directory);
	free(collector->directory);
	free(collector->log_path);
	*collector = (struct op_top_collector){ 0 };
}
