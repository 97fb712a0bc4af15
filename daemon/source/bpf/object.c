#ifdef HAVE_BPF

#include "daemon/source/bpf/object.h"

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

#endif
