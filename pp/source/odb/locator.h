/* Finds the files that OProfile's recordings mean. Only their times can tell a wrong one. */
#ifndef PP_SOURCE_ODB_LOCATOR_H
#define PP_SOURCE_ODB_LOCATOR_H

#include "libop/odb/session.h"

/* Its context is a struct op_finder. */
op_odb_locator op_locate_odb_image;

#endif
