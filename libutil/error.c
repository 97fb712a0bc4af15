#include "libutil/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum op_error_kind op_error_kind_of(int code)
{
	switch (code) {
	case ENOENT:
	case ENOTDIR:
	case ESRCH:
		return OP_ERROR_NOT_FOUND;
	case EACCES:
	case EPERM:
		return OP_ERROR_DENIED;
	case EMFILE:
	case ENFILE:
	case ENOMEM:
	case ENOBUFS:
	case ENOSPC:
	case EDQUOT:
		return OP_ERROR_NO_RESOURCES;
	case ENOSYS:
	case EOPNOTSUPP:
		return OP_ERROR_UNSUPPORTED;
	default:
		return OP_ERROR_OTHER;
	}
}

void op_error_set(struct op_error *err, int code, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(err->message, sizeof(err->message), format, args);
	va_end(args);
	err->kind = op_error_kind_of(code);
	err->code = code;
	if (code)
		op_error_append(err, ": %s", strerror(code));
}

void op_error_set_as(struct op_error *err, enum op_error_kind kind, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(err->message, sizeof(err->message), format, args);
	va_end(args);
	err->kind = kind;
	err->code = 0;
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

void op_error_add_remedy(struct op_error *err)
{
	if (err->code == EMFILE)
		op_error_append(err, "; raise the limit on descriptors with ulimit -n");
	else if (err->code == ENFILE)
		op_error_append(err, "; close other programs, or raise fs.file-max");
	else if (err->code == ENOMEM)
		op_error_append(err, "; free some memory, or raise ulimit -v");
	else if (err->code == EIO)
		op_error_append(err, "; check the disk or the mount, and try again");
}
