/*
 * jit HOW [SECONDS]: runs code made at run time, as "early" for SECONDS (0.3) and then, at the same
 * address, as "late" for 0.6 s. HOW is the way it tells a profiler: agent, map, map-at-exit or
 * nothing.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "opagent.h"
#include "spin.h"

enum { CODE_SIZE = 128 };

static SPIN_FUNCTION(model, 1)

	static void write_map(const char *how, void *code, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, how);

	fprintf(map, "%lx %x %s\n", (unsigned long)code, CODE_SIZE, name);
	fclose(map);
}

static int announce(op_agent_t agent, void *code, const char *name, unsigned line)
{
	const struct debug_line_info lines[] = { { (unsigned long)code, line, "script.txt" } };

	return op_write_native_code(agent, name, (uintptr_t)code, (void *)model, CODE_SIZE) ||
	       op_write_debug_line_info(agent, (void *)model, 1, lines);
}

int main(int argc, char **argv)
{
	const char *how = argc > 1 ? argv[1] : "nothing";
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	op_agent_t agent = strcmp(how, "agent") == 0 ? op_open_agent() : NULL;

	memcpy(code, (void *)model, CODE_SIZE);
	__builtin___clear_cache(code, code + CODE_SIZE);
	printf("%d\n", getpid());
	if (strcmp(how, "map") == 0)
		write_map("w", code, "early");
	if (agent && announce(agent, code, "early", 7))
		return 1;
	spin_for((spin_function *)code, argc > 2 ? strtod(argv[2], NULL) : 0.3);

	if (strcmp(how, "map") == 0)
		write_map("a", code, "late");
	if (agent &&
	    (op_unload_native_code(agent, (uintptr_t)code) || announce(agent, code, "late", 9)))
		return 1;
	spin_for((spin_function *)code, 0.6);

	if (strcmp(how, "map-at-exit") == 0)
		write_map("w", code, "late");
	if (agent && op_close_agent(agent))
		return 1;
	return op_close_agent(NULL) == -1 && op_major_version() == 1 ? 0 : 1;
}
