/* JavaScript on V8, as node has it, for x86-64. */
#ifndef DAEMON_VM_V8_V8_H
#define DAEMON_VM_V8_V8_H

#include "daemon/script/language.h"

extern const struct op_language op_javascript;

#endif
