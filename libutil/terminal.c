#include "libutil/terminal.h"

#include <sys/ioctl.h>
#include <wchar.h>

#include "libutil/escape.h"
#include "libutil/utf8.h"

#define ELLIPSIS "..."

enum { USUAL_WIDTH = 80, TAB_STOP = 8 };

size_t op_terminal_width(FILE *out)
{
	struct winsize size;

	return ioctl(fileno(out), TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col :
									   USUAL_WIDTH;
}

bool op_terminal_has_colour(void)
{
	return isatty(STDOUT_FILENO) && !*(getenv("NO_COLOR") ?: "") &&
	       strcmp(getenv("TERM") ?: "", "dumb") != 0;
}

/* Moves past one character, and returns its width. */
static size_t take_character(const char **text)
{
	uint32_t character = '?';

	*text += op_utf8_decode(*text, &character) ?: 1;

	int width = wcwidth((wchar_t)character);

	return width < 0 ? 1 : (size_t)width;
}

size_t op_text_width(const char *text)
{
	size_t width = 0;

	while (*text)
		width += take_character(&text);
	return width;
}

static char *escape(const char *text)
{
	auto_buffer struct op_buffer escaped = { 0 };
	auto_free char *copy = op_strdup(text);

	for (char *rest = copy; rest;) {
		op_escape_for_terminal(&escaped, strsep(&rest, "\t"));
		if (rest)
			op_buffer_printf(&escaped, "%*s",
					 (int)(TAB_STOP - escaped.count % TAB_STOP), "");
	}
	return op_strdup(op_buffer_text(&escaped));
}

/* Returns the end of the longest start of the text that is no wider than this. */
static const char *skip_width(const char *text, size_t width)
{
	for (const char *next = text; *next; text = next) {
		size_t taken = take_character(&next);

		if (taken > width)
			break;
		width -= taken;
	}
	return text;
}

char *op_fit_text(const char *text, size_t width, enum op_cut cut)
{
	auto_free char *escaped = escape(text);
	size_t whole = op_text_width(escaped);

	if (whole <= width)
		return op_take(&escaped);
	if (width <= strlen(ELLIPSIS))
		return op_strndup(ELLIPSIS, width);

	size_t kept = width - strlen(ELLIPSIS);
	size_t at_end = cut == OP_CUT_MIDDLE ? kept * 2 / 3 : 0;
	const char *gap = skip_width(escaped, kept - at_end);
	const char *tail = skip_width(escaped, whole - at_end);

	if (op_text_width(tail) > at_end)
		take_character(&tail);
	return op_format("%.*s" ELLIPSIS "%s", (int)(gap - escaped), escaped, tail);
}
