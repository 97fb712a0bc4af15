/* The input is taken for a symbol, and is shown in each style. */
#include "libop/image/demangle.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_free char *symbol = op_strndup((const char *)data, size);

	free(op_styled_name(symbol, OP_NAMES_SHORT));
	free(op_styled_name(symbol, OP_NAMES_BRIEF));
	return 0;
}
