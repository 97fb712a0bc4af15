#include "daemon/operf/first_look.h"

#include <fcntl.h>

#include "libutil/program.h"

void op_show_first_look(const char *session_dir)
{
	if (!isatty(STDERR_FILENO) || tcgetpgrp(STDERR_FILENO) != getpgrp())
		return;

	/* operf has given the warnings already. */
	auto_close int nothing = open("/dev/null", O_WRONLY | O_CLOEXEC);
	const struct op_program_options options = { .output = STDERR_FILENO, .errors = nothing };
	auto_words struct op_words words = { 0 };
	struct op_error ignored;

	op_vector_push(&words, op_sibling_tool("opreport"));
	op_words_add(&words, "--brief");
	op_vector_push(&words, op_format("--session-dir=%s", session_dir));

	/* The user has not asked for a report, so do not download anything for it. */
	unsetenv("DEBUGINFOD_URLS");

	pid_t pid = op_start_program(&words, &options, &ignored);

	if (pid > 0)
		op_wait_for_program(pid);
}
