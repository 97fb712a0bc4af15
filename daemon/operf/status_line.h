/* A line of live counts on stderr, if that is a terminal and we are in its foreground. */
#ifndef DAEMON_OPERF_STATUS_LINE_H
#define DAEMON_OPERF_STATUS_LINE_H

#include <stdbool.h>

struct op_status_line {
	bool enabled;

	/* Set if a command shares the terminal. The bottom row is then kept out of scrolling. */
	bool reserves_row;
	unsigned short rows; /* the terminal's height when the row was reserved, or 0 */
};

void op_status_line_init(struct op_status_line *line, bool shared_terminal);
void op_status_line_show(struct op_status_line *line, const char *text);

/* Leaves the terminal as it was. */
void op_status_line_deinit(struct op_status_line *line);

#endif
