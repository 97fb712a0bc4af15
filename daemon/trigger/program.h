/* A traced program as it starts: which files are loaded where, and whether the loader is done. */
#ifndef DAEMON_TRIGGER_PROGRAM_H
#define DAEMON_TRIGGER_PROGRAM_H

#include "libop/image/lookup/functions.h"

/* Values from the program's auxiliary vector. */
struct op_startup {
	unsigned long entry;
	unsigned long headers;
	unsigned long header_count;
	unsigned long loader; /* 0 for a static program */
	unsigned long name; /* the address of the path that exec was given */
};

struct op_startup op_program_startup(pid_t pid);

/* Fails for a program of another architecture. Libraries that cannot be read are left out. */
int op_program_list_files(pid_t pid, const struct op_startup *startup, struct op_code_files *files,
			  struct op_loaded_files *loaded, struct op_error *err);

/* Whether exec was given a "#!" script, so that the process is running its interpreter. */
bool op_program_is_script(pid_t pid, const struct op_startup *startup, int memory_fd);

/*
 * Returns the address of the dynamic loader's debugger hook, or 0 if none is known. One of its
 * calls comes when all libraries are mapped and no constructor has run.
 */
unsigned long op_program_loader_hook(const struct op_loaded_files *loaded);

/* At a call of that hook, tells whether r_debug says RT_CONSISTENT. bias is the main program's. */
bool op_program_is_loaded(const struct op_startup *startup, unsigned long bias, int memory_fd);

#endif
