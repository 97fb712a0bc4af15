/* The host that this program runs on, as /proc and /sys show it. */
#ifndef DAEMON_HOST_LIVE_LIVE_HOST_H
#define DAEMON_HOST_LIVE_LIVE_HOST_H

#include "daemon/host/host.h"

/* root is put before every path. It is "" except in tests, and must last as long as the host. */
struct op_host op_live_host(const char *root);

#endif
