/*
 * Allocation and scope guards. Running out of memory aborts: it is the one failure that is not
 * returned. So a size that comes from a file is checked against a limit before it gets here.
 */
#ifndef LIBUTIL_MEMORY_H
#define LIBUTIL_MEMORY_H

#include <dirent.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "libutil/error.h"
#include "libutil/libc_compat.h"

#define OP_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
/* These two evaluate each argument once. The number keeps nested uses from shadowing. */
#define OP_MIN(a, b) OP_CHOOSE(a, <, b, __COUNTER__)
#define OP_MAX(a, b) OP_CHOOSE(a, >, b, __COUNTER__)
#define OP_CHOOSE(a, relation, b, number) OP_CHOOSE_NUMBERED(a, relation, b, number)
#define OP_CHOOSE_NUMBERED(a, relation, b, n)                       \
	({                                                          \
		typeof(1 ? (a) : (b)) left_##n = (a);               \
		typeof(left_##n) right_##n = (b);                   \
		left_##n relation right_##n ? left_##n : right_##n; \
	})

#define OP_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

enum { OP_CACHE_LINE = 64 };

#define OP_NEVER_NULL __attribute__((returns_nonnull))

/* op_alloc returns zeroed memory. */
void *op_alloc(size_t count, size_t size) OP_NEVER_NULL;
void *op_resize(void *memory, size_t count, size_t size) OP_NEVER_NULL;
char *op_strdup(const char *text) OP_NEVER_NULL;
char *op_strndup(const char *text, size_t length) OP_NEVER_NULL;
char *op_format(const char *format, ...) OP_PRINTF(1) OP_NEVER_NULL;
char *op_vformat(const char *format, va_list args)
	__attribute__((format(printf, 1, 0))) OP_NEVER_NULL;

/* Formats the arguments of the enclosing function, whose last parameters are "format, ...". */
#define op_format_arguments(format)                      \
	({                                               \
		va_list args_;                           \
		va_start(args_, format);                 \
		char *text_ = op_vformat(format, args_); \
		va_end(args_);                           \
		text_;                                   \
	})

/*
 * Makes malloc give large blocks back to the kernel when they are freed. It would otherwise learn
 * to keep them, and the old copies of a table that has grown would count for the rest of the run.
 */
void op_return_large_blocks(void);

/* Gives back the free pages inside the heap, which glibc would keep after a burst of work. */
void op_return_free_memory(void);

/* Frees *slot and stores a copy of text, which may be NULL. */
void op_replace_string(char **slot, const char *text);

#define op_new(type) ((type *)op_alloc(1, sizeof(type)))

static inline void op_free_guard(void *pointer)
{
	free(*(void **)pointer);
}

/* Closes *fd if it is open and sets it to -1, keeping errno. */
static inline void op_close(int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

static inline void op_fclose_guard(FILE **file)
{
	if (*file)
		fclose(*file);
}

static inline void op_closedir_guard(DIR **dir)
{
	int code = errno;

	if (*dir)
		closedir(*dir);
	errno = code;
}

#define op_auto(destructor) __attribute__((cleanup(destructor)))
#define auto_free op_auto(op_free_guard)
#define auto_close op_auto(op_close)
#define auto_fclose op_auto(op_fclose_guard)
#define auto_closedir op_auto(op_closedir_guard)

/* These take ownership from an auto_close or auto_free variable, so it is not released. */
static inline int op_take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

static inline void *op_take(void *pointer)
{
	void *taken = *(void **)pointer;

	*(void **)pointer = NULL;
	return taken;
}

#endif
