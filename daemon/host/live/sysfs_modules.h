/* What /proc/modules and sysfs say about loaded modules. These are as in struct op_host. */
#ifndef DAEMON_HOST_LIVE_SYSFS_MODULES_H
#define DAEMON_HOST_LIVE_SYSFS_MODULES_H

#include "daemon/host/host.h"

void op_sysfs_list_modules(const char *root, struct op_host_modules *modules);
struct op_image_id op_sysfs_describe_module(const char *root, const struct op_host_module *module,
					    struct op_module_sections *sections);

#endif
