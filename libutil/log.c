#include "libutil/log.h"

#include <stdarg.h>
#include <stdatomic.h>

#include "libutil/text.h"
#include "libutil/units.h"

static atomic_bool log_verbose;
static atomic_bool log_timestamps;
static atomic_bool log_wiping;

__attribute__((format(printf, 1, 0))) static void write_line(const char *format, va_list args)
{
	auto_buffer struct op_buffer line = { 0 };
	char message[4096];

	vsnprintf(message, sizeof(message), format, args);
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
	va_list args;

	va_start(args, format);
	write_line(format, args);
	va_end(args);
}

void op_debug(const char *format, ...)
{
	va_list args;

	if (!log_verbose)
		return;
	va_start(args, format);
	write_line(format, args);
	va_end(args);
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
