/* Parses the path of one of OProfile's sample files: APP/{dep}/IMAGE[/{cg}/CALLEE]/LEAF. */
#ifndef LIBOP_ODB_NAME_H
#define LIBOP_ODB_NAME_H

#include "libop/session/format/window.h"

enum op_odb_form { OP_ODB_NOTHING, OP_ODB_ROOT, OP_ODB_KERN, OP_ODB_ANON };

struct op_odb_place {
	enum op_odb_form form;
	char *label; /* as in OProfile's reports */
	char *jit_file; /* for anonymous memory: its .jo file, relative to the session */
};

struct op_odb_name {
	struct op_odb_place application;
	struct op_odb_place image;
	struct op_odb_place callee; /* only in a file of arcs */
	char *event;
	uint64_t count;
	uint64_t unit_mask;
	struct op_context context; /* without its strings */
};

/* The path is relative to the session. Returns false if it is not that of a sample file. */
bool op_odb_name_parse(struct op_odb_name *name, const char *path);
void op_odb_name_deinit(struct op_odb_name *name);

#endif
