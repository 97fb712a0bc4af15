#include "libutil/memory.h"

#include <malloc.h>
#include <string.h>

static void *checked(void *memory)
{
	if (!memory) {
		fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
		abort();
	}
	return memory;
}

void *op_alloc(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size));
}

void *op_resize(void *memory, size_t count, size_t size)
{
	size_t bytes;

	if (__builtin_mul_overflow(count, size, &bytes))
		return checked(NULL);
	return checked(realloc(memory, bytes ? bytes : 1));
}

char *op_strdup(const char *text)
{
	return checked(strdup(text));
}

char *op_strndup(const char *text, size_t length)
{
	return checked(strndup(text, length));
}

char *op_vformat(const char *format, va_list args)
{
	char *text;

	return checked(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *op_format(const char *format, ...)
{
	return op_format_arguments(format);
}

void op_replace_string(char **slot, const char *text)
{
	char *copy = text ? op_strdup(text) : NULL;

	free(*slot);
	*slot = copy;
}

void op_return_large_blocks(void)
{
#ifdef M_MMAP_THRESHOLD
	mallopt(M_MMAP_THRESHOLD, 256 * 1024);
#endif
}

void op_return_free_memory(void)
{
#ifdef __GLIBC__
	malloc_trim(0);
#endif
}
