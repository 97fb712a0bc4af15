#include "libutil/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void op_error_set(struct op_error *err, int code, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(err->message, sizeof(err->message), format, args);
	va_end(args);
	err->code = code;
	if (code)
		op_error_append(err, ": %s", strerror(code));
}

void op_error_prefix(struct op_error *err, const char *format, ...)
{
	struct op_error cause = *err;
	va_list args;

	va_start(args, format);
	vsnprintf(err->message, sizeof(err->message), format, args);
	va_end(args);
	op_error_append(err, ": %s", cause.message);
}

void op_error_append(struct op_error *err, const char *format, ...)
{
	size_t used = strlen(err->message);
	va_list args;

	va_start(args, format);
	vsnprintf(err->message + used, sizeof(err->message) - used, format, args);
	va_end(args);
}
