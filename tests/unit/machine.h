/* Machines made of files in the current directory, and their catalogues. */
#ifndef TESTS_UNIT_MACHINE_H
#define TESTS_UNIT_MACHINE_H

#include "libop/event/spec.h"
#include "tests/unit/unit.h"

#define auto_event op_auto(op_event_deinit)

#define FILES(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* files holds names and contents in turn, and ends with NULL. */
void fake_pmu(const char *name, int type, const char *const files[]);

/* Adds to /proc/cpuinfo, and puts CPUs 0 to last online. */
void fake_x86_cpus(int last, const char *vendor, int family, int model);
void fake_arm_cpus(int first, int last, int implementer, int architecture, int part);

void load_machine(struct op_catalogue *catalogue);
void load_type(struct op_catalogue *catalogue, const char *cpu_type);

/* For sampling, at 997 Hz. */
struct op_event parse_event(struct op_catalogue *catalogue, const char *spec);
void assert_refused(struct op_catalogue *catalogue, const char *spec, const char *message);

#endif
