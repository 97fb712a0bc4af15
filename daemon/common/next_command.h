/* The command that operf and opimport suggest when they are done. */
#ifndef DAEMON_COMMON_NEXT_COMMAND_H
#define DAEMON_COMMON_NEXT_COMMAND_H

/* Returns "opreport --summary" for a session directory, which may be NULL. The caller frees it. */
char *op_next_command(const char *session_dir);

#endif
