/* OProfile's sample files, read into memory as a session with one run and one segment. */
#ifndef PP_SOURCE_ODB_FORMAT_H
#define PP_SOURCE_ODB_FORMAT_H

#include "pp/source/segments/open_session.h"

extern const struct op_session_format op_odb_format;

#endif
