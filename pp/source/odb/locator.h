/*
 * Finds the binaries of OProfile's recordings. Those have no ids, so only a modification time can
 * show that a file is the wrong one.
 */
#ifndef PP_SOURCE_ODB_LOCATOR_H
#define PP_SOURCE_ODB_LOCATOR_H

#include "libop/odb/session.h"

/* Its context is a struct op_finder. */
op_odb_locator op_locate_odb_image;

#endif
