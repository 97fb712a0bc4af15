/* Guesses whether a command runs a script, from its words and from a "#!" line. */
#ifndef DAEMON_OPERF_SCRIPT_COMMAND_H
#define DAEMON_OPERF_SCRIPT_COMMAND_H

#include "libutil/text.h"

/* A wrong guess only changes whether BPF is loaded before the command starts or soon after. */
bool op_may_start_script(const struct op_words *command);

#endif
