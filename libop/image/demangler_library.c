#include "libop/image/demangler_library.h"

#include <setjmp.h>
#include <stdbool.h>

#include "libutil/buffer.h"
#include "libutil/units.h"

#define LONGEST_NAME OP_MIB

struct output {
	struct op_buffer text;
	jmp_buf give_up;
};

/* A demangler has no way to be stopped. It keeps its state on the stack, so we can jump out. */
static void collect(const char *piece, size_t size, void *context)
{
	struct output *output = context;

	if (output->text.count + size > LONGEST_NAME)
		longjmp(output->give_up, 1);
	op_buffer_append(&output->text, piece, size);
}

static bool run(op_demangler *demangler, const char *symbol, int options, struct output *output)
{
	if (setjmp(output->give_up))
		return false;
	return demangler(symbol, options, collect, output);
}

char *op_run_demangler(op_demangler *demangler, const char *symbol, int options)
{
	struct output output = { 0 };
	bool is_done = run(demangler, symbol, options, &output);
	char *name = is_done ? op_strdup(op_buffer_text(&output.text)) : NULL;

	op_buffer_deinit(&output.text);
	return name;
}
