#include "daemon/source/perf/uevents.h"

#include <linux/netlink.h>
#include <string.h>
#include <sys/socket.h>

#include "libutil/memory.h"

enum { FROM_THE_KERNEL = 1 };

int op_uevents_open(void)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = FROM_THE_KERNEL };

	if (access("/proc/modules", F_OK) < 0)
		return -1;

	auto_close int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
				   NETLINK_KOBJECT_UEVENT);

	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0)
		return -1;
	return op_take_fd(&fd);
}

bool op_uevents_mention_modules(int fd)
{
	char start[64] = "";
	bool mentioned = false;

	/* A message begins ACTION@PATH. After an overflow, anything may have been missed. */
	for (ssize_t size;
	     (size = recv(fd, start, sizeof(start) - 1, 0)) > 0 || (size < 0 && errno == ENOBUFS);)
		mentioned |= size < 0 || strstr(start, "@/module/");
	return mentioned;
}
