/* What optop's keys do. */
#ifndef PP_TOP_KEYS_H
#define PP_TOP_KEYS_H

#include "pp/top/top.h"

struct op_top_keyboard {
	bool is_searching; /* keys go into the search */
	size_t page; /* how many rows are visible */
};

/* key is one of ncurses. This refreshes the table if the key calls for that. */
void op_top_press(struct op_top *top, struct op_top_keyboard *keyboard, int key);

/* After a refresh: finds the selected row again, and scrolls to it. */
void op_top_settle_selection(struct op_top *top, size_t page);

#endif
