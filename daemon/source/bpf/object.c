#ifdef HAVE_BPF

#include "daemon/source/bpf/object.h"

#include <bpf/bpf.h>

#include "libutil/log.h"
#include "libutil/text.h"

__attribute__((format(printf, 2, 0))) static int log_for_libbpf(enum libbpf_print_level level,
								const char *format,
								va_list arguments)
{
	enum { LONGEST = 500 };
	auto_free char *text = NULL;
	int length = level == LIBBPF_WARN ? vasprintf(&text, format, arguments) : -1;

	/* The verifier's log is very long, and has the cause at its end. */
	if (length >= 0)
		op_debug("%s", op_trim(text + OP_MAX(length - LONGEST, 0)));
	return 0;
}

int op_bpf_fail_to(const char *action, struct op_error *err)
{
	if (errno == EPERM)
		return op_fail_as(err, OP_ERROR_DENIED,
				  "BPF needs root, or CAP_BPF and CAP_PERFMON");
	return op_fail_as(err, OP_ERROR_UNSUPPORTED,
			  "cannot %s our BPF programs (%s), which need Linux 5.15 with BTF", action,
			  strerror(errno));
}

struct bpf_object *op_bpf_object_open(const char *start, const char *end, struct op_error *err)
{
	libbpf_set_print(log_for_libbpf);

	struct bpf_object *object = bpf_object__open_mem(start, (size_t)(end - start), NULL);

	if (!object)
		op_bpf_fail_to("open", err);
	return object;
}

void op_bpf_set_tail_call(const struct bpf_object *object, const char *map, int program_fd)
{
	int slots = bpf_object__find_map_fd_by_name(object, map);
	const uint32_t only = 0;

	if (program_fd < 0)
		bpf_map_delete_elem(slots, &only);
	else if (bpf_map_update_elem(slots, &only, &program_fd, BPF_ANY) < 0)
		op_log("cannot join our BPF programs (%s), so some script frames are unknown",
		       strerror(errno));
}

#endif
