/* Failures as values: a message for the user, and the errno behind it. */
#ifndef LIBUTIL_ERROR_H
#define LIBUTIL_ERROR_H

#define OP_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

struct op_error {
	int code; /* an errno, or 0 */
	char message[1536];
};

void op_error_set(struct op_error *err, int code, const char *format, ...) OP_PRINTF(3);

/* Puts "PREFIX: " before the message. */
void op_error_prefix(struct op_error *err, const char *format, ...) OP_PRINTF(2);

/* Adds to the end of the message, usually the remedy. */
void op_error_append(struct op_error *err, const char *format, ...) OP_PRINTF(2);

static inline int op_failure(void)
{
	return -1;
}

/* All three give -1, for "return op_fail(...)". The second appends strerror(code). */
#define op_fail(err, ...) (op_error_set(err, 0, __VA_ARGS__), op_failure())
#define op_fail_os(err, code, ...) (op_error_set(err, code, __VA_ARGS__), op_failure())
#define op_fail_within(err, ...) (op_error_prefix(err, __VA_ARGS__), op_failure())

#endif
