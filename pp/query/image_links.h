/* The kernel reports the file that holds the code, but people know it by the name of a link. */
#ifndef PP_QUERY_IMAGE_LINKS_H
#define PP_QUERY_IMAGE_LINKS_H

#include "libutil/text.h"

/*
 * If a command or a library of this name is a symbolic link on this machine, adds the path of the
 * file that it leads to. The name has no slash and no wildcard.
 */
void op_add_link_targets(const char *name, struct op_words *paths);

#endif
