/* The short summary that operf prints at its end, if it is on a terminal. */
#ifndef DAEMON_OPERF_FIRST_LOOK_H
#define DAEMON_OPERF_FIRST_LOOK_H

/* It runs opreport, and shows nothing if that is not installed beside operf. */
void op_show_first_look(const char *session_dir);

#endif
