#include "daemon/source/perf/bpf.h"

#include <linux/bpf.h>
#include <sys/syscall.h>

#include "daemon/source/perf/btf.h"
#include "libutil/buffer.h"

enum { MAX_FUNCTIONS = 256 };

/* The first function is the program itself, and the others are its subprograms. */
struct program {
	struct bpf_prog_info info;
	uint64_t addresses[MAX_FUNCTIONS];
	uint32_t sizes[MAX_FUNCTIONS];
	uint8_t tags[MAX_FUNCTIONS][BPF_TAG_SIZE];
	struct bpf_func_info types[MAX_FUNCTIONS];
};

static int call_bpf(enum bpf_cmd command, union bpf_attr *attr)
{
	return (int)syscall(SYS_bpf, command, attr, sizeof(*attr));
}

static bool get_info(int fd, void *info, uint32_t size)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.info.bpf_fd = (uint32_t)fd;
	attr.info.info_len = size;
	attr.info.info = (uintptr_t)info;
	return call_bpf(BPF_OBJ_GET_INFO_BY_FD, &attr) == 0;
}

static bool read_program(int fd, struct program *program)
{
	struct bpf_prog_info *info = &program->info;

	memset(program, 0, sizeof(*program));
	info->nr_jited_ksyms = info->nr_jited_func_lens = MAX_FUNCTIONS;
	info->nr_prog_tags = info->nr_func_info = MAX_FUNCTIONS;
	info->jited_ksyms = (uintptr_t)program->addresses;
	info->jited_func_lens = (uintptr_t)program->sizes;
	info->prog_tags = (uintptr_t)program->tags;
	info->func_info = (uintptr_t)program->types;
	info->func_info_rec_size = sizeof(*program->types);
	return get_info(fd, info, sizeof(*info));
}

/* Leaves the buffer empty if it cannot. */
static void read_btf(uint32_t id, struct op_buffer *btf)
{
	struct bpf_btf_info info;
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	memset(&info, 0, sizeof(info));
	attr.btf_id = id;

	auto_close int fd = call_bpf(BPF_BTF_GET_FD_BY_ID, &attr);

	if (fd < 0 || !get_info(fd, &info, sizeof(info)))
		return;
	op_vector_reserve(btf, info.btf_size);
	info.btf = (uintptr_t)btf->items;
	if (get_info(fd, &info, sizeof(info)))
		btf->count = info.btf_size;
}

/* As the kernel names it in kallsyms and in records. Without BTF, every subprogram is "F". */
static void name_function(const struct program *program, size_t index, const struct op_buffer *btf,
			  struct op_buffer *name)
{
	const struct bpf_prog_info *info = &program->info;
	const uint8_t *tag = index ? program->tags[index] : info->tag;
	const char *typed_name =
		op_btf_type_name(op_buffer_cursor(btf), program->types[index].type_id);

	op_buffer_printf(name, "bpf_prog_");
	for (size_t byte = 0; byte < BPF_TAG_SIZE; byte++)
		op_buffer_printf(name, "%02x", tag[byte]);
	if (typed_name)
		op_buffer_printf(name, "_%s", typed_name);
	else if (index && !info->nr_func_info)
		op_buffer_printf(name, "_F");
	else if (!index && *info->name)
		op_buffer_printf(name, "_%.*s", (int)sizeof(info->name), info->name);
}

/* Asking the programs is faster than reading kallsyms, and gives their sizes too. */
static void list_functions(int fd, op_record_handler *handle, void *context)
{
	auto_buffer struct op_buffer btf = { 0 };
	struct program program;

	if (!read_program(fd, &program))
		return;
	if (program.info.nr_func_info)
		read_btf(program.info.btf_id, &btf);

	for (size_t i = 0; i < MAX_FUNCTIONS && program.addresses[i] && program.sizes[i]; i++) {
		auto_buffer struct op_buffer name = { 0 };
		struct op_record record = { .kind = OP_RECORD_KERNEL_FUNCTION };

		name_function(&program, i, &btf, &name);
		record.mapping.start = program.addresses[i];
		record.mapping.end = program.addresses[i] + program.sizes[i];
		record.mapping.path = op_buffer_text(&name);
		handle(context, &record);
	}
}

/* Opens the program that follows the one with this id, or gives -1. False at the end. */
static bool open_next(uint32_t *id, int *fd)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.start_id = *id;
	if (call_bpf(BPF_PROG_GET_NEXT_ID, &attr) < 0)
		return false;
	*id = attr.next_id;
	memset(&attr, 0, sizeof(attr));
	attr.prog_id = *id;
	*fd = call_bpf(BPF_PROG_GET_FD_BY_ID, &attr);
	return true;
}

void op_bpf_list_programs(op_record_handler *handle, void *context)
{
	int fd;

	handle(context, &(struct op_record){ .kind = OP_RECORD_UNLISTED_FUNCTIONS });
	for (uint32_t id = 0; open_next(&id, &fd); op_close(&fd)) {
		if (fd >= 0)
			list_functions(fd, handle, context);
	}
}

bool op_bpf_has_probes(void)
{
	bool has_probes = false;
	int fd;

	for (uint32_t id = 0; !has_probes && open_next(&id, &fd); op_close(&fd)) {
		struct bpf_prog_info info;

		memset(&info, 0, sizeof(info));
		has_probes = fd >= 0 && get_info(fd, &info, sizeof(info)) &&
			     (info.type == BPF_PROG_TYPE_KPROBE ||
			      info.type == BPF_PROG_TYPE_TRACEPOINT);
	}
	return has_probes;
}
