/* The payload of a LINKS block, which holds all the links of one window. */
#ifndef LIBOP_SESSION_FORMAT_LINKS_H
#define LIBOP_SESSION_FORMAT_LINKS_H

#include "libop/session/format/window.h"

void op_links_encode(const struct op_links *links, struct op_buffer *payload);

/*
 * Replaces links with those of the payload. The caller must still check the ids in them. Columns
 * that a later version has added are left in the payload.
 */
bool op_links_decode(struct op_cursor *payload, struct op_links *links);

#endif
