/* An op_host that answers from a perf recording. It cannot read the memory of processes. */
#ifndef DAEMON_IMPORT_RECORDED_HOST_H
#define DAEMON_IMPORT_RECORDED_HOST_H

#include "daemon/import/origin.h"
#include "daemon/machine/kernel/kernel_code.h"

struct op_recorded_host {
	struct op_host host;
	struct op_host live;
	const struct op_origin_of_recording *origin;
	struct op_perf_beginning *beginning; /* its processes are handed over, once each */
	struct op_host_modules live_modules; /* those that are still where they were */
	void *vdso;
};

void op_recorded_host_init(struct op_recorded_host *host,
			   const struct op_origin_of_recording *origin,
			   struct op_perf_beginning *beginning);
void op_recorded_host_deinit(struct op_recorded_host *host);

/* The extent of the kernel's code, for a kernel whose symbols are not available. */
struct op_kernel_text op_nameless_kernel(const struct op_origin_of_recording *origin);

#endif
