#include "daemon/kernel/bpf.h"

#include <linux/bpf.h>
#include <sys/syscall.h>

#include "libutil/buffer.h"

enum { MAX_FUNCTIONS = 256 };

static int call_bpf(enum bpf_cmd command, union bpf_attr *attr)
{
	return (int)syscall(SYS_bpf, command, attr, sizeof(*attr));
}

/* Asking the programs is faster than reading kallsyms, and gives their sizes too. */
static void list_functions(int fd, op_record_handler *handle, void *context)
{
	uint64_t addresses[MAX_FUNCTIONS] = { 0 };
	uint32_t sizes[MAX_FUNCTIONS] = { 0 };
	uint8_t tags[MAX_FUNCTIONS][BPF_TAG_SIZE] = { 0 };
	struct bpf_prog_info info;
	union bpf_attr attr;

	memset(&info, 0, sizeof(info));
	info.nr_jited_ksyms = info.nr_jited_func_lens = info.nr_prog_tags = MAX_FUNCTIONS;
	info.jited_ksyms = (uintptr_t)addresses;
	info.jited_func_lens = (uintptr_t)sizes;
	info.prog_tags = (uintptr_t)tags;
	memset(&attr, 0, sizeof(attr));
	attr.info.bpf_fd = (uint32_t)fd;
	attr.info.info_len = sizeof(info);
	attr.info.info = (uintptr_t)&info;
	if (call_bpf(BPF_OBJ_GET_INFO_BY_FD, &attr) < 0)
		return;

	for (size_t i = 0; i < MAX_FUNCTIONS && addresses[i] && sizes[i]; i++) {
		auto_buffer struct op_buffer name = { 0 };
		struct op_record record = { .kind = OP_RECORD_KERNEL_FUNCTION };

		op_buffer_printf(&name, "bpf_prog_");
		for (size_t byte = 0; byte < BPF_TAG_SIZE; byte++)
			op_buffer_printf(&name, "%02x", tags[i][byte]);
		if (*info.name)
			op_buffer_printf(&name, "_%.*s", (int)sizeof(info.name), info.name);
		record.mapping.start = addresses[i];
		record.mapping.end = addresses[i] + sizes[i];
		record.mapping.path = op_buffer_text(&name);
		handle(context, &record);
	}
}

bool op_bpf_list_programs(op_record_handler *handle, void *context)
{
	union bpf_attr attr;

	for (uint32_t id = 0;;) {
		memset(&attr, 0, sizeof(attr));
		attr.start_id = id;
		if (call_bpf(BPF_PROG_GET_NEXT_ID, &attr) < 0)
			return errno != EPERM;
		id = attr.next_id;
		memset(&attr, 0, sizeof(attr));
		attr.prog_id = id;

		auto_close int fd = call_bpf(BPF_PROG_GET_FD_BY_ID, &attr);

		if (fd >= 0)
			list_functions(fd, handle, context);
	}
}
