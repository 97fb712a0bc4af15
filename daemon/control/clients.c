#include "daemon/control/clients.h"

#include <sys/socket.h>

#include "libutil/file.h"

void op_clients_init(struct op_clients *clients)
{
	for (size_t i = 0; i < OP_POLL_COUNT; i++)
		clients->polled[i] = (struct pollfd){ .fd = -1, .events = POLLIN };
	clients->accepted = 0;
}

void op_clients_deinit(struct op_clients *clients)
{
	for (size_t i = OP_POLL_LISTENER; i < OP_POLL_COUNT; i++)
		op_close(&clients->polled[i].fd);
}

/* The slots are reused round robin, so that idle clients cannot lock others out. */
static void accept_client(struct op_clients *clients)
{
	int client = accept4(clients->polled[OP_POLL_LISTENER].fd, NULL, NULL,
			     SOCK_CLOEXEC | SOCK_NONBLOCK);

	if (client < 0)
		return;

	struct pollfd *slot =
		&clients->polled[OP_POLL_FIRST_CLIENT + clients->accepted++ % OP_MOST_CLIENTS];

	op_close(&slot->fd);
	slot->fd = client;
}

int op_clients_take_next(struct op_clients *clients)
{
	for (size_t i = OP_POLL_FIRST_CLIENT; i < OP_POLL_COUNT; i++) {
		if (!clients->polled[i].revents)
			continue;
		clients->polled[i].revents = 0;
		return op_take_fd(&clients->polled[i].fd);
	}
	if (clients->polled[OP_POLL_LISTENER].revents)
		accept_client(clients);
	clients->polled[OP_POLL_LISTENER].revents = 0;
	return -1;
}
