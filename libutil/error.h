/* Failures as values: a message for the user, the kind of failure, and the errno behind it. */
#ifndef LIBUTIL_ERROR_H
#define LIBUTIL_ERROR_H

#include <stdbool.h>

#define OP_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* What a caller may conclude from a failure. Decide by this, never by "it failed". */
enum op_error_kind {
	OP_ERROR_OTHER, /* says nothing about the data: an I/O error, a bad argument */
	OP_ERROR_DAMAGED, /* the data was read, and is malformed */
	OP_ERROR_UNSUPPORTED, /* well formed, but beyond this version or this system */
	OP_ERROR_NOT_FOUND, /* there is no such file or process */
	OP_ERROR_DENIED, /* it is there, but this user may not have it */
	OP_ERROR_NO_RESOURCES, /* out of descriptors, memory or disk; may succeed later */
	OP_ERROR_UNAVAILABLE, /* a server is down, or a lock is held; may succeed later */
	OP_ERROR_CHANGED, /* the data changed while it was read; reading it again may succeed */
};

struct op_error {
	enum op_error_kind kind;
	int code; /* an errno, or 0 */
	char message[1536];
};

enum op_error_kind op_error_kind_of(int code);

/* The kind follows from the errno, and is OP_ERROR_OTHER if that is 0. */
void op_error_set(struct op_error *err, int code, const char *format, ...) OP_PRINTF(3);

void op_error_set_as(struct op_error *err, enum op_error_kind kind, const char *format, ...)
	OP_PRINTF(3);

/* Puts "PREFIX: " before the message. */
void op_error_prefix(struct op_error *err, const char *format, ...) OP_PRINTF(2);

/* Adds to the end of the message, usually the remedy. */
void op_error_append(struct op_error *err, const char *format, ...) OP_PRINTF(2);

/* Adds what to do, if descriptors or memory ran out or a device failed. */
void op_error_add_remedy(struct op_error *err);

/* Whether the data is damaged or absent. After any other failure it may well be intact. */
static inline bool op_error_is_data_loss(const struct op_error *err)
{
	return err->kind == OP_ERROR_DAMAGED || err->kind == OP_ERROR_NOT_FOUND;
}

static inline int op_failure(void)
{
	return -1;
}

/* All give -1, for "return op_fail(...)". op_fail_os appends strerror(code). */
#define op_fail(err, ...) (op_error_set(err, 0, __VA_ARGS__), op_failure())
#define op_fail_os(err, code, ...) (op_error_set(err, code, __VA_ARGS__), op_failure())
#define op_fail_as(err, kind, ...) (op_error_set_as(err, kind, __VA_ARGS__), op_failure())
#define op_fail_damaged(err, ...) op_fail_as(err, OP_ERROR_DAMAGED, __VA_ARGS__)
#define op_fail_within(err, ...) (op_error_prefix(err, __VA_ARGS__), op_failure())

#endif
