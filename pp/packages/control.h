/* Reads Debian's control format, in which dpkg and apt describe packages, one stanza each. */
#ifndef PP_PACKAGES_CONTROL_H
#define PP_PACKAGES_CONTROL_H

#include "pp/packages/package.h"

/* Only the name and the source are never NULL. */
struct op_stanza {
	struct op_os_package package;
	char *build_ids; /* those of the files that a debug package serves, with spaces between */
};

/* The stanza lasts only for the call. */
typedef void op_stanza_visitor(const struct op_stanza *stanza, void *context);

void op_visit_stanzas(FILE *file, op_stanza_visitor *visit, void *context);

#endif
