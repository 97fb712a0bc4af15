/* BPF object files that are embedded in the collector. Only for builds with HAVE_BPF. */
#ifndef DAEMON_SOURCE_BPF_OBJECT_H
#define DAEMON_SOURCE_BPF_OBJECT_H

#include <bpf/libbpf.h>

#include "libutil/error.h"

/* Defines NAME_start and NAME_end. The path is from the top of the build directory. */
#define OP_EMBED_BPF_OBJECT(name, path)                                                           \
	__asm__(".pushsection .rodata\n.balign 8\n" #name "_start:\n.incbin \"" path "\"\n" #name \
		"_end:\n.popsection\n");                                                          \
	extern const char name##_start[] __attribute__((visibility("hidden")));                   \
	extern const char name##_end[] __attribute__((visibility("hidden")))

struct bpf_object *op_bpf_object_open(const char *start, const char *end, struct op_error *err);

/* Puts a program into the only slot of a map for tail calls, or with -1 takes it out. */
void op_bpf_set_tail_call(const struct bpf_object *object, const char *map, int program_fd);

/* Explains errno after a call into libbpf, and returns -1. action is a verb, such as "load". */
int op_bpf_fail_to(const char *action, struct op_error *err);

#endif
