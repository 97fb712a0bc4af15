/* Writes one HTML file: the page from assets/, with its styles, scripts and data embedded. */
#include "libutil/gzip.h"
#include "libutil/io_fault.h"
#include "pp/view/page/data.h"

/* The assembler reads the files in, and ends them with a NUL. */
#define EMBED(name, files)                                                            \
	__asm__(".pushsection .rodata\n" #name ":\n" files ".byte 0\n.popsection\n"); \
	extern const char name[] __attribute__((visibility("hidden")))
#define FILE_OF_PAGE(name) ".incbin \"" OP_PAGE_DIR "/" name "\"\n"

EMBED(op_page_html, FILE_OF_PAGE("page.html"));
EMBED(op_page_style, FILE_OF_PAGE("page.css"));
/* clang-format off */
EMBED(op_page_script,
      FILE_OF_PAGE("text.js")
      FILE_OF_PAGE("focus.js")
      FILE_OF_PAGE("address.js")
      FILE_OF_PAGE("model.js")
      FILE_OF_PAGE("profile.js")
      FILE_OF_PAGE("comparison.js")
      FILE_OF_PAGE("search.js")
      FILE_OF_PAGE("frames.js")
      FILE_OF_PAGE("flame.js")
      FILE_OF_PAGE("timeline.js")
      FILE_OF_PAGE("lanes.js")
      FILE_OF_PAGE("table.js")
      FILE_OF_PAGE("hotspots.js")
      FILE_OF_PAGE("listing.js")
      FILE_OF_PAGE("detail.js")
      FILE_OF_PAGE("main.js"));
/* clang-format on */

/* The data is in base64, so that no name in it can be taken for markup. */
static void print_base64(const struct op_buffer *bytes, FILE *out)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	enum { BYTES_ON_A_LINE = 720 };

	for (size_t at = 0; at < bytes->count; at += 3) {
		size_t present = OP_MIN(bytes->count - at, (size_t)3);
		uint32_t group = 0;

		for (size_t i = 0; i < 3; i++)
			group = group << 8 | (i < present ? bytes->items[at + i] : 0);
		if (at % BYTES_ON_A_LINE == 0)
			putc_unlocked('\n', out);
		for (size_t i = 0; i < 4; i++)
			putc_unlocked(i <= present ? digits[group >> (18 - 6 * i) & 63] : '=', out);
	}
}

/* Prints the page up to the mark, and returns what follows the mark. */
static const char *print_up_to(const char *page, const char *mark, FILE *out)
{
	const char *found = strstr(page, mark);

	fwrite(page, 1, (size_t)(found - page), out);
	return found + strlen(mark);
}

static int write_html(const struct op_profile *profile, const struct op_view_options *options,
		      FILE *out, struct op_error *err)
{
	auto_buffer struct op_buffer data = { 0 };
	auto_buffer struct op_buffer packed = { 0 };

	op_html_data(profile, options, &data);

	/* After an I/O fault the page would lack some of its code, and yet look whole. */
	if (op_check_io_faults(err) < 0)
		return -1;
	op_gzip(&data, OP_GZIP_SMALL, &packed);

	const char *rest = print_up_to(op_page_html, "<!-- STYLE -->", out);

	fprintf(out, "<style>\n%s</style>", op_page_style);
	rest = print_up_to(rest, "<!-- DATA -->", out);
	fputs("<script id=\"data\" type=\"application/gzip\">", out);
	print_base64(&packed, out);
	fputs("\n</script>", out);
	rest = print_up_to(rest, "<!-- SCRIPT -->", out);
	fprintf(out, "<script>\n\"use strict\";\n%s</script>%s", op_page_script, rest);
	return 0;
}

const struct op_view op_html_view = {
	.format = "html",
	.suffixes = { ".html", ".htm" },
	.columns = OP_COLUMNS_BY_EVENT,
	.traits = OP_SHOWS_STACKS | OP_SHOWS_LINES | OP_SHOWS_CODE | OP_SHOWS_TIMELINE |
		  OP_SHOWS_THREADS | OP_TAKES_COMPARISON,
	.write = write_html,
};
