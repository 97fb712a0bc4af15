/*
 * The socket in a session directory by which a running collector is controlled. A client sends one
 * request and gets one reply. The protocol is private to the tools of one installation.
 */
#ifndef DAEMON_CONTROL_SOCKET_H
#define DAEMON_CONTROL_SOCKET_H

#include "libop/session/write/directory.h"
#include "libutil/buffer.h"

/* Each has its own socket name, so that opcontrol does not mistake an operf for the daemon. */
enum op_controlled { OP_DAEMON, OP_OPERF };

enum op_verb {
	OP_VERB_STATUS,
	OP_VERB_DUMP,
	OP_VERB_START,
	OP_VERB_STOP,
	OP_VERB_RESET,
	OP_VERB_SAVE,
	OP_VERB_SHUTDOWN,
	OP_VERB_MARK,
	OP_VERB_COUNT,
};

struct op_control_request {
	enum op_verb verb;
	char argument[256];
};

/*
 * The client's side. The error's code is ESRCH if nothing is listening, and ETIMEDOUT if it does
 * not answer. reply may be NULL.
 */
int op_control_call(const char *session_dir, enum op_controlled whom, enum op_verb verb,
		    const char *argument, struct op_buffer *reply, struct op_error *err);

/* The collector's side. None of these blocks. */
int op_control_listen(const struct op_session_dir *dir, enum op_controlled who,
		      struct op_error *err);
bool op_control_exists(const struct op_session_dir *dir, enum op_controlled who);
void op_control_remove(const struct op_session_dir *dir, enum op_controlled who);

/* Fails if the request is malformed, or if this client is not permitted to make it. */
int op_control_receive(int client, const struct op_session_dir *dir,
		       struct op_control_request *request, struct op_error *err);

/* Both send the reply and close the client's socket. A NULL err reports success. */
void op_control_reply(int client, const char *text);
void op_control_conclude(int client, const struct op_error *err);

#endif
