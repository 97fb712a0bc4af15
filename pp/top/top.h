/* The state of optop, which the terminal and --batch share. */
#ifndef PP_TOP_TOP_H
#define PP_TOP_TOP_H

#include <signal.h>

#include "pp/top/collector.h"
#include "pp/top/range.h"
#include "pp/top/table.h"

/* Where the user is. Going into a row makes a new one, and going back returns to the one before. */
struct op_top_place {
	enum op_top_view view;
	struct op_subject task; /* only its samples are shown, unless it is OP_NO_SUBJECT */
	struct op_subject function;
	bool is_about_waits; /* the function was chosen among the waits */
	char *search; /* or NULL */

	bool has_moved; /* from the table's first choice */
	size_t selected;
	size_t first_shown;
	struct op_subject selected_subject; /* the selection stays on it when the order changes */
};

struct op_top {
	struct op_query query;
	struct op_source_search search;
	struct op_top_collector collector;
	struct op_top_range range;
	OP_VECTOR(struct op_top_place) places; /* the last is the current one */
	size_t event; /* how many columns after the main one */

	/* op_top_refresh makes these. */
	struct op_top_table table;
	char *title;
	char *facts;
	struct op_words warnings;
};

/* A signal handler sets it. */
extern volatile sig_atomic_t op_top_is_ending;

static inline struct op_top_place *op_top_here(const struct op_top *top)
{
	return &top->places.items[top->places.count - 1];
}

/* Loads the samples of the range, and makes the table of the current place. */
void op_top_refresh(struct op_top *top);

/* Looks for new samples, and refreshes if there are some. Returns as op_top_range_update does. */
int op_top_poll(struct op_top *top, struct op_error *err);

/* Such as "live" or "paused". */
const char *op_top_status(const struct op_top *top);

void op_top_place_deinit(struct op_top_place *place);
void op_top_deinit(struct op_top *top);

#endif
