#include "libutil/pager.h"

#include <sys/mman.h>

#include "libutil/file.h"
#include "libutil/program.h"

#define DEFAULT_PAGER "less"

void op_pager_begin(struct op_pager *pager)
{
	const char *command = getenv("OPSCOPE_PAGER") ?: getenv("PAGER") ?: DEFAULT_PAGER;

	if (!isatty(STDOUT_FILENO) || !*command || strcmp(command, "cat") == 0)
		return;
	pager->text = memfd_create("pager", MFD_CLOEXEC);
	if (pager->text < 0)
		return;
	pager->command = command;

	/* Line buffering keeps stdout and stderr in order. */
	setvbuf(stdout, NULL, _IOLBF, 0);
	pager->saved_stdout = op_redirect(STDOUT_FILENO, pager->text);
	pager->saved_stderr = isatty(STDERR_FILENO) ? op_redirect(STDERR_FILENO, pager->text) : -1;
}

static bool has_shown(const struct op_pager *pager)
{
	auto_words struct op_words words = { 0 };
	struct op_error ignored;

	/* Make less quit if the text fits on one screen, pass colours, and not clear the screen. */
	setenv("LESS", "FRX", 0);
	setenv("LV", "-c", 0);
	op_words_add(&words, "/bin/sh");
	op_words_add(&words, "-c");
	op_words_add(&words, pager->command);
	lseek(pager->text, 0, SEEK_SET);

	pid_t pid = op_start_program(&words, &(struct op_program_options){ .input = pager->text },
				     &ignored);
	int status = pid < 0 ? OP_STATUS_NOT_FOUND : op_wait_for_program(pid);

	return status != OP_STATUS_NOT_EXECUTABLE && status != OP_STATUS_NOT_FOUND;
}

void op_pager_end(struct op_pager *pager)
{
	auto_buffer struct op_buffer text = { 0 };

	if (!pager->command)
		return;
	fflush(stdout);
	op_restore_stream(STDOUT_FILENO, &pager->saved_stdout);
	op_restore_stream(STDERR_FILENO, &pager->saved_stderr);
	if (!has_shown(pager) && lseek(pager->text, 0, SEEK_SET) == 0 &&
	    op_read_fd(pager->text, SIZE_MAX / 2, &text) == 0)
		op_write_all(STDOUT_FILENO, text.items, text.count);
	op_close(&pager->text);
	pager->command = NULL;
}
