/* A control socket and the clients that have connected to it, as descriptors to poll. */
#ifndef DAEMON_CONTROL_CLIENTS_H
#define DAEMON_CONTROL_CLIENTS_H

#include <poll.h>

#include "daemon/control/socket.h"

enum {
	OP_POLL_SIGNALS, /* this one is the owner's, which waits for both at once */
	OP_POLL_LISTENER,
	OP_POLL_FIRST_CLIENT,
	OP_MOST_CLIENTS = 16,
	OP_POLL_COUNT = OP_POLL_FIRST_CLIENT + OP_MOST_CLIENTS,
};

struct op_clients {
	struct pollfd polled[OP_POLL_COUNT];
	size_t accepted;
};

void op_clients_init(struct op_clients *clients);

/* Closes the listener and the clients. */
void op_clients_deinit(struct op_clients *clients);

/* After a poll: the socket of a client that has sent something, which is then the caller's, or -1.
 */
int op_clients_take_next(struct op_clients *clients);

#endif
