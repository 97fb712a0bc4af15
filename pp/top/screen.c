#include "pp/top/screen.h"

#include <curses.h>
#include <poll.h>

#include "libutil/file.h"
#include "libutil/program.h"
#include "libutil/terminal.h"
#include "pp/top/keys.h"

#define HINTS "f functions  p processes  t threads  w waits  s source  / search  ? keys  q quit"

enum { LINES_ABOVE = 3, LINES_BELOW = 1, ESCAPE_DELAY_MS = 50 };
enum { HOT = 1, WARM };

static size_t rows_on_screen(void)
{
	return (size_t)OP_MAX(LINES - LINES_ABOVE - LINES_BELOW, 1);
}

static void draw_line(int number, attr_t attributes, const char *text)
{
	auto_free char *fitted = op_top_cell(text, (size_t)COLS);

	attrset(attributes);
	mvaddstr(number, 0, fitted);
}

/* The right part is whole, and the left one gets the room that remains. */
static void draw_both_ends(int number, attr_t attributes, const char *left, const char *right)
{
	size_t room = (size_t)COLS - OP_MIN((size_t)COLS, op_text_width(right) + 1);
	auto_free char *fitted = op_top_cell(left, room);
	auto_free char *line = op_format("%s %s", fitted, right);

	draw_line(number, attributes, line);
}

static void draw_head(const struct op_top *top)
{
	size_t count = top->warnings.count;
	auto_free char *warnings =
		count ? op_format("m: %zu %s", count, op_plural(count, "warning", "warnings")) :
			NULL;

	draw_both_ends(0, A_BOLD, top->title, op_top_status(top));
	draw_both_ends(1, A_NORMAL, top->facts ?: "", warnings ?: "");
	draw_line(2, A_REVERSE, top->table.heading ?: "");
}

static void draw_message(const char *message)
{
	auto_free char *copy = op_strdup(message);

	attrset(A_NORMAL);
	move(LINES_ABOVE, 0);
	for (char *rest = copy; rest && getcury(stdscr) < LINES - LINES_BELOW;) {
		auto_free char *line = op_fit_text(strsep(&rest, "\n"), SIZE_MAX, OP_CUT_END);

		printw("%s\n", line);
	}
}

static attr_t attributes_of(const struct op_top_row *row)
{
	if (row->is_heading)
		return A_BOLD;
	if (row->percent >= 5)
		return COLOR_PAIR(HOT);
	return row->percent >= 0.5 ? COLOR_PAIR(WARM) : A_NORMAL;
}

static void draw_rows(const struct op_top *top)
{
	const struct op_top_place *place = op_top_here(top);
	size_t end = OP_MIN(top->table.rows.count, place->first_shown + rows_on_screen());

	for (size_t i = place->first_shown; i < end; i++) {
		const struct op_top_row *row = &top->table.rows.items[i];

		draw_line(LINES_ABOVE + (int)(i - place->first_shown),
			  i == place->selected ? A_REVERSE | A_BOLD : attributes_of(row),
			  row->text);
	}
}

static void draw_foot(const struct op_top *top, const struct op_top_keyboard *keyboard)
{
	const char *search = op_top_here(top)->search;
	auto_free char *prompt =
		op_format("Search: %s%s", search ?: "",
			  keyboard->is_searching ? "_" : "  (Escape shows all rows)");

	draw_line(LINES - 1, A_DIM, search || keyboard->is_searching ? prompt : HINTS);
}

static void draw(struct op_top *top, struct op_top_keyboard *keyboard)
{
	keyboard->page = rows_on_screen();
	op_top_settle_selection(top, keyboard->page);
	erase();
	draw_head(top);
	if (top->table.message)
		draw_message(top->table.message);
	else
		draw_rows(top);
	draw_foot(top, keyboard);
	refresh();
}

static void set_modes(void)
{
	cbreak();
	noecho();
	nodelay(stdscr, true);
	keypad(stdscr, true);
	curs_set(0);
	set_escdelay(ESCAPE_DELAY_MS);
	if (!op_terminal_has_colour() || !has_colors())
		return;
	start_color();
	use_default_colors();
	init_pair(HOT, COLOR_RED, -1);
	init_pair(WARM, COLOR_YELLOW, -1);
}

/* A signal ends the wait too, such as the one for a new size. */
static void handle_keys(struct op_top *top, struct op_top_keyboard *keyboard, uint64_t wait_ns)
{
	struct pollfd input = { STDIN_FILENO, POLLIN, 0 };
	const struct timespec timeout = op_ns_timespec(wait_ns);

	ppoll(&input, 1, &timeout, NULL);
	if (input.revents & (POLLHUP | POLLERR))
		op_top_is_ending = true;
	for (int key; !op_top_is_ending && (key = getch()) != ERR;) {
		if (key != KEY_RESIZE)
			op_top_press(top, keyboard, key);
		op_top_settle_selection(top, keyboard->page);
	}
}

static int run(struct op_top *top, struct op_error *err)
{
	struct op_top_keyboard keyboard = { 0 };

	op_top_refresh(top);
	while (!op_top_is_ending) {
		uint64_t due = op_clock_ns(CLOCK_MONOTONIC) + op_top_range_wait(&top->range);

		for (uint64_t now;
		     !op_top_is_ending && (now = op_clock_ns(CLOCK_MONOTONIC)) < due;) {
			draw(top, &keyboard);
			handle_keys(top, &keyboard, OP_MIN(due - now, OP_SECOND));
		}
		if (!op_top_is_ending && op_top_poll(top, err) < 0)
			return -1;
	}
	return 0;
}

int op_top_interact(struct op_top *top, struct op_error *err)
{
	SCREEN *screen = newterm(NULL, stdout, stdin);

	if (!screen)
		return op_fail(err, "the terminal \"%s\" is not known; set TERM, or use --batch",
			       getenv("TERM") ?: "");

	/* Messages would spoil the screen. Those that matter are warnings of the profile. */
	auto_close int nothing = open("/dev/null", O_WRONLY | O_CLOEXEC);
	int saved_stderr = isatty(STDERR_FILENO) ? op_redirect(STDERR_FILENO, nothing) : -1;

	set_modes();

	int result = run(top, err);

	endwin();
	delscreen(screen);
	op_restore_stream(STDERR_FILENO, &saved_stderr);
	return result;
}
