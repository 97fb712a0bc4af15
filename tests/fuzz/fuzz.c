#include "tests/fuzz/fuzz.h"

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	(void)argc;
	(void)argv;
	if (access("seeds", F_OK) < 0) {
		fputs("It writes files where it runs. Start it with ./dev fuzz.\n", stderr);
		_exit(EXIT_FAILURE);
	}
	return 0;
}

struct op_cursor take_piece(struct op_cursor *input)
{
	size_t size = (size_t)op_cursor_fixed(input, 2);

	size = OP_MIN(size, input->left);
	return op_cursor_take_part(input, size);
}

void write_bytes(const char *path, const void *bytes, size_t size)
{
	auto_close int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	int result = op_write_all(fd, bytes, size);

	assert(result == 0);
}
