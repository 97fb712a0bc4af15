#include "pp/top/keys.h"

#include <curses.h>

enum { ESCAPE = 27, DELETE = 127, LONGEST_SEARCH = 200, LONG_STEP = 10 };

/* If its subject is gone, the selection stays where it was. */
static size_t find_selected(const struct op_top_table *table, const struct op_top_place *place)
{
	const struct op_top_row *rows = table->rows.items;

	if (!place->has_moved)
		return table->first_choice;
	if (place->selected < table->rows.count &&
	    op_subjects_match(&rows[place->selected].subject, &place->selected_subject))
		return place->selected;
	op_each (row, &table->rows) {
		if (op_subjects_match(&row->subject, &place->selected_subject))
			return (size_t)(row - rows);
	}
	return place->selected;
}

void op_top_settle_selection(struct op_top *top, size_t page)
{
	struct op_top_place *place = op_top_here(top);
	size_t count = top->table.rows.count;

	place->selected = OP_MIN(find_selected(&top->table, place), count ? count - 1 : 0);
	if (!place->has_moved)
		place->first_shown = place->selected - OP_MIN(place->selected, page / 2);
	if (place->selected >= place->first_shown + page)
		place->first_shown = place->selected + 1 - page;
	place->first_shown = OP_MIN(place->first_shown, place->selected);
	place->first_shown = OP_MIN(place->first_shown, count - OP_MIN(count, page));
}

static const struct op_subject *selected_subject(const struct op_top *top)
{
	static const struct op_subject none;
	size_t selected = op_top_here(top)->selected;

	return selected < top->table.rows.count ? &top->table.rows.items[selected].subject : &none;
}

static void move_by(struct op_top *top, long rows)
{
	struct op_top_place *place = op_top_here(top);
	long last = (long)top->table.rows.count - 1;

	place->selected = (size_t)OP_MAX(OP_MIN((long)place->selected + rows, last), 0L);
	place->has_moved = true;
	op_subject_deinit(&place->selected_subject);
	place->selected_subject = op_subject_copy(selected_subject(top));
}

static bool try_to_move(struct op_top *top, long page, int key)
{
	const long all = (long)top->table.rows.count;
	const struct {
		int key;
		long rows;
	} moves[] = {
		{ KEY_UP, -1 },	      { 'k', -1 },	   { KEY_DOWN, 1 },    { 'j', 1 },
		{ KEY_PPAGE, -page }, { KEY_NPAGE, page }, { KEY_HOME, -all }, { KEY_END, all },
	};

	for (size_t i = 0; i < OP_COUNT_OF(moves); i++) {
		if (moves[i].key == key) {
			move_by(top, moves[i].rows);
			return true;
		}
	}
	return false;
}

/*
 * subject may belong to the current place. The current task filter is kept, unless subject is a
 * task.
 */
static void go_to(struct op_top *top, enum op_top_view view, const struct op_subject *subject)
{
	const struct op_top_place *from = op_top_here(top);
	bool is_task = subject && subject->kind != OP_A_FUNCTION;
	struct op_top_place place = {
		.view = view,
		.task = op_subject_copy(is_task ? subject : &from->task),
		.is_about_waits = from->view == OP_TOP_WAITS || from->is_about_waits,
	};

	if (subject && !is_task)
		place.function = op_subject_copy(subject);
	else
		place.is_about_waits = false;
	op_vector_push(&top->places, place);
}

static void go_back(struct op_top *top)
{
	struct op_top_place *place = op_top_here(top);

	if (place->search) {
		free(op_take(&place->search));
	} else if (top->places.count > 1) {
		op_top_place_deinit(place);
		top->places.count--;
	}
}

/*
 * A list replaces the current one, so that going back leaves the task instead of showing the old
 * list.
 */
static void show_list(struct op_top *top, enum op_top_view view)
{
	while (op_top_here(top)->view > OP_TOP_WAITS && top->places.count > 1) {
		op_top_place_deinit(op_top_here(top));
		top->places.count--;
	}

	struct op_top_place *place = op_top_here(top);
	struct op_top_place list = { view, .task = op_subject_copy(&place->task) };

	op_top_place_deinit(place);
	*place = list;
}

static void go_into_row(struct op_top *top)
{
	move_by(top, 0);

	const struct op_subject *subject = selected_subject(top);

	if (subject->kind)
		go_to(top, subject->kind == OP_A_FUNCTION ? OP_TOP_CALLS : OP_TOP_FUNCTIONS,
		      subject);
}

static void show_source(struct op_top *top)
{
	const struct op_subject *subject = selected_subject(top);

	if (subject->kind != OP_A_FUNCTION)
		return;
	move_by(top, 0);
	go_to(top, OP_TOP_SOURCE, subject);
}

static void toggle_text(struct op_top *top, enum op_top_view view)
{
	if (op_top_here(top)->view == view)
		go_back(top);
	else
		go_to(top, view, NULL);
}

static bool is_enter(int key)
{
	return key == '\n' || key == '\r' || key == KEY_ENTER;
}

static bool is_backspace(int key)
{
	return key == KEY_BACKSPACE || key == DELETE || key == '\b';
}

static void edit_search(struct op_top_place *place, struct op_top_keyboard *keyboard, int key)
{
	auto_free char *text = op_take(&place->search);
	size_t length = text ? strlen(text) : 0;

	keyboard->is_searching = key != ESCAPE && !is_enter(key);
	if (key == ESCAPE)
		return;
	while (is_backspace(key) && length && (text[--length] & 0xc0) == 0x80)
		continue;
	if (key >= ' ' && key <= UINT8_MAX && key != DELETE && length < LONGEST_SEARCH)
		place->search = op_format("%s%c", text ?: "", key);
	else if (length)
		place->search = op_strndup(text, length);
	place->has_moved = false;
}

static bool try_to_change_time(struct op_top_range *range, int key)
{
	if (key == ' ' && range->is_paused)
		op_top_range_follow(range);
	else if (key == ' ')
		range->is_paused = true;
	else if (key == KEY_LEFT || key == KEY_RIGHT)
		op_top_range_step(range, key == KEY_LEFT ? -1 : 1);
	else if (key == '<' || key == '>')
		op_top_range_step(range, key == '<' ? -LONG_STEP : LONG_STEP);
	else if (key == '+' || key == '-')
		op_top_range_zoom(range, key == '+');
	else
		return false;
	return true;
}

static bool try_to_change_place(struct op_top *top, int key)
{
	static const char list_keys[] = { [OP_TOP_FUNCTIONS] = 'f',
					  [OP_TOP_TOTALS] = 'i',
					  [OP_TOP_PROCESSES] = 'p',
					  [OP_TOP_THREADS] = 't',
					  [OP_TOP_WAITS] = 'w' };
	const char *list = key <= UINT8_MAX ? memchr(list_keys, key, sizeof(list_keys)) : NULL;

	if (list)
		show_list(top, (enum op_top_view)(list - list_keys));
	else if (is_enter(key))
		go_into_row(top);
	else if (key == ESCAPE || is_backspace(key))
		go_back(top);
	else if (key == 's')
		show_source(top);
	else if (key == 'm' || key == '?')
		toggle_text(top, key == 'm' ? OP_TOP_MESSAGES : OP_TOP_HELP);
	else if (key == 'e')
		top->event++;
	else
		return false;
	return true;
}

void op_top_press(struct op_top *top, struct op_top_keyboard *keyboard, int key)
{
	if (keyboard->is_searching) {
		edit_search(op_top_here(top), keyboard, key);
		op_top_refresh(top);
	} else if (key == 'q') {
		op_top_is_ending = true;
	} else if (key == '/') {
		keyboard->is_searching = true;
	} else if (!try_to_move(top, (long)keyboard->page, key) &&
		   (try_to_change_time(&top->range, key) || try_to_change_place(top, key))) {
		op_top_refresh(top);
	}
}
