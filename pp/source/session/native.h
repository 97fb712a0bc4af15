/* Our own session format, which doc/session-format.md describes. */
#ifndef PP_SOURCE_SESSION_NATIVE_H
#define PP_SOURCE_SESSION_NATIVE_H

#include "pp/source/segments/open_session.h"

extern const struct op_session_format op_native_format;

#endif
