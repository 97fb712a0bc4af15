#include "daemon/operf/status_line.h"

#include <sys/ioctl.h>

#include "libutil/buffer.h"
#include "libutil/log.h"

#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define ERASE_LINE "\033[K"
#define MAKE_ROOM_BELOW "\033D\033[A"
#define SCROLL_ONLY_UP_TO_ROW "\033[1;%dr"
#define SCROLL_ALL_ROWS "\033[r"
#define GO_TO_ROW "\033[%d;1H"

enum { DEFAULT_COLUMNS = 80, FEWEST_ROWS = 4 };

static bool in_foreground(void)
{
	return tcgetpgrp(STDERR_FILENO) == getpgrp();
}

void op_status_line_init(struct op_status_line *line, bool shared_terminal)
{
	const char *terminal = getenv("TERM");

	*line = (struct op_status_line){
		.enabled = isatty(STDERR_FILENO) && terminal && strcmp(terminal, "dumb") != 0,
		.reserves_row = shared_terminal,
	};
	op_log_set_wiping(line->enabled && !shared_terminal);
}

void op_status_line_show(struct op_status_line *line, const char *text)
{
	auto_buffer struct op_buffer out = { 0 };
	struct winsize size = { 0 };

	if (!line->enabled || !in_foreground())
		return;
	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);

	int width = (size.ws_col ?: DEFAULT_COLUMNS) - 1;

	if (!line->reserves_row) {
		op_buffer_printf(&out, "\r%.*s" ERASE_LINE, width, text);
	} else if (size.ws_row >= FEWEST_ROWS) {
		if (line->rows != size.ws_row)
			op_buffer_printf(
				&out,
				MAKE_ROOM_BELOW SAVE_CURSOR SCROLL_ONLY_UP_TO_ROW RESTORE_CURSOR,
				size.ws_row - 1);
		line->rows = size.ws_row;
		op_buffer_printf(&out, SAVE_CURSOR GO_TO_ROW "%.*s" ERASE_LINE RESTORE_CURSOR,
				 size.ws_row, width, text);
	}
	fputs(op_buffer_text(&out), stderr);
}

void op_status_line_deinit(struct op_status_line *line)
{
	if (line->rows)
		fprintf(stderr, SAVE_CURSOR SCROLL_ALL_ROWS GO_TO_ROW ERASE_LINE RESTORE_CURSOR,
			line->rows);
	else if (line->enabled && !line->reserves_row && in_foreground())
		fputs("\r" ERASE_LINE, stderr);
	op_log_set_wiping(false);
	*line = (struct op_status_line){ 0 };
}
