/*
 * code_churn unload|replace: tells libopagent of much short-lived code, each from a buffer of its
 * own, and prints by how many bytes the heap has grown.
 */
#include <malloc.h>
#include <stdio.h>
#include <string.h>

#include "opagent.h"

enum { FUNCTIONS = 10000, FIRST_ADDRESS = 0x1000 };

int main(int argc, char **argv)
{
	static const char buffers[FUNCTIONS];
	int unloads = argc > 1 && strcmp(argv[1], "unload") == 0;
	op_agent_t agent = op_open_agent();
	size_t before = mallinfo2().uordblks;

	for (unsigned i = 0; i < FUNCTIONS; i++) {
		uint64_t vma = FIRST_ADDRESS + (unloads ? i : 0);

		if (op_write_native_code(agent, "function", vma, &buffers[i], 1) ||
		    (unloads && op_unload_native_code(agent, vma)))
			return 1;
	}
	printf("%zu\n", mallinfo2().uordblks - before);
	return op_close_agent(agent) != 0;
}
