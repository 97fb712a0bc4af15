/* A control socket and the clients that have connected to it, as descriptors to poll. */
#ifndef DAEMON_CONTROL_CLIENTS_H
#define DAEMON_CONTROL_CLIENTS_H

#include <poll.h>

#include "daemon/control/socket.h"

enum {
	OP_POLL_SIGNALS, /* the caller's signalfd, so that one poll waits for both */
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

/*
 * Call after poll. Returns the socket of a client with a request, or -1. The caller then owns it.
 */
int op_clients_take_next(struct op_clients *clients);

#endif
