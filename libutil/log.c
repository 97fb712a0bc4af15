#include "libutil/log.h"

#include <stdatomic.h>

#include "libutil/escape.h"
#include "libutil/units.h"

static atomic_bool log_verbose;
static atomic_bool log_timestamps;
static atomic_bool log_wiping;

static void write_line(const char *message)
{
	auto_buffer struct op_buffer line = { 0 };

	if (log_wiping)
		op_buffer_printf(&line, "\r\033[K");
	if (log_timestamps)
		op_buffer_printf(&line, "%s ", op_show_date(op_clock_ns(CLOCK_REALTIME)).text);
	op_buffer_printf(&line, "%s: ", program_invocation_short_name);
	op_escape_for_terminal(&line, message);
	op_buffer_printf(&line, "\n");
	fwrite(line.items, 1, line.count, stderr);
}

void op_log(const char *format, ...)
{
	auto_free char *message = op_format_arguments(format);

	write_line(message);
}

void op_debug(const char *format, ...)
{
	auto_free char *message = log_verbose ? op_format_arguments(format) : NULL;

	if (message)
		write_line(message);
}

void op_log_set_verbose(bool verbose)
{
	log_verbose = verbose;
}

void op_log_set_timestamps(bool timestamps)
{
	log_timestamps = timestamps;
}

void op_log_set_wiping(bool wiping)
{
	log_wiping = wiping;
}
