/*
 * The collector's model of the profiled machine: its tasks, their mappings and the kernel's code,
 * as they were at the time of the latest record. To place a sample is to find its task, and to turn
 * its address into an image and an offset.
 */
#ifndef DAEMON_MACHINE_MACHINE_H
#define DAEMON_MACHINE_MACHINE_H

#include "daemon/machine/kernel/kernel_code.h"
#include "daemon/machine/tasks/cgroup_paths.h"
#include "daemon/machine/tasks/scan.h"
#include "daemon/source/record.h"
#include "libop/session/format/run.h"

struct op_machine_options {
	const struct op_host *host;
	enum op_target_kind target;
	uint64_t children_from; /* see struct op_rescan_scope */
	unsigned separation;
	struct op_kernel_text kernel; /* its image is taken over, even if the init fails */
	struct op_image_sink sink;
	int lookup_done_fd; /* see struct op_lookup_thread */
};

struct op_machine {
	struct op_machine_options options;
	struct op_tasks tasks;
	struct op_kernel_code kernel;
	struct op_cgroup_paths cgroups;
	struct op_live_image *unknown;
	struct op_live_image *guest;
	struct op_lookup_thread lookups;
	struct op_rescan *rescan; /* while the processes are being read again */
	uint64_t rescan_began_at; /* of the latest rescan */
};

/* A sample with its task, and the place of the sampled instruction. */
struct op_placed_sample {
	const struct op_record *record;
	struct op_task *task;
	struct op_place place; /* its image is never NULL */
};

/* Call deinit even if this fails. */
int op_machine_init(struct op_machine *machine, const struct op_machine_options *options,
		    struct op_error *err);
void op_machine_deinit(struct op_machine *machine);

/*
 * Learns the target's processes, which are those in pids unless it is the system. Task records must
 * be flowing already.
 */
void op_machine_start(struct op_machine *machine, const struct op_pids *pids);

/* Forgets the processes, whose files it would otherwise hold open. */
void op_machine_stop(struct op_machine *machine);

/*
 * Call this before handing over any record. False means that the record needs a lookup that is not
 * done yet. Then this record and all later ones must wait.
 */
bool op_machine_is_ready_for(struct op_machine *machine, const struct op_record *record);

/* Takes any record but a sample. Returns the task that it changed, or NULL. */
struct op_task *op_machine_apply(struct op_machine *machine, const struct op_record *record);

struct op_placed_sample op_machine_place(struct op_machine *machine,
					 const struct op_record *record);

/* Places an address in user or kernel code that the sample's task has run. */
struct op_place op_machine_place_address(struct op_machine *machine,
					 const struct op_placed_sample *sample, uint64_t address);

/* The path of the sample's cgroup, valid until the next call. */
const char *op_machine_cgroup_of(struct op_machine *machine, const struct op_placed_sample *sample);

/*
 * Asks the recorder thread to save the symbols of the place's image in the image store, unless it
 * has been asked already. task is one that was sampled there.
 */
void op_machine_keep(struct op_machine *machine, const struct op_task *task,
		     const struct op_place *place);

/* Lets go of tasks that have ended, and of the images that nothing maps. */
void op_machine_sweep(struct op_machine *machine, uint64_t now);

#endif
