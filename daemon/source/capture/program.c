#include "daemon/source/capture/program.h"

#include "libutil/memory.h"

#if defined(HAVE_BPF) && (defined(__x86_64__) || defined(__aarch64__))

#include <bpf/bpf.h>

#include "daemon/source/bpf/object.h"
#include "libutil/units.h"

OP_EMBED_BPF_OBJECT(op_capture_object, "daemon/source/capture/capture.bpf.o");

/* The kernel's struct pt_regs starts like the one in its ABI. */
#ifdef __x86_64__
enum { STACK_POINTER_OFFSET = 19 * 8 };
#else
enum { STACK_POINTER_OFFSET = 31 * 8 };
#endif

#define RING_SIZE (8 * OP_MIB)

struct op_capture_program {
	struct bpf_object *object;
	struct ring_buffer *messages;
	int next_fd;
};

static struct bpf_map *map_named(const struct op_capture_program *program, const char *name)
{
	return bpf_object__find_map_by_name(program->object, name);
}

static int load(struct op_capture_program *program, uint32_t copy_size, struct op_error *err)
{
	const struct op_capture_constants constants = { STACK_POINTER_OFFSET, copy_size };

	program->object = op_bpf_object_open(op_capture_object_start, op_capture_object_end, err);
	if (!program->object)
		return -1;
	bpf_map__set_initial_value(map_named(program, ".rodata"), &constants, sizeof(constants));
	bpf_map__set_max_entries(map_named(program, "messages"), RING_SIZE);
	return bpf_object__load(program->object) < 0 ? op_bpf_fail_to("load", err) : 0;
}

struct op_capture_program *op_capture_program_load(uint32_t copy_size, op_capture_handler *handle,
						   void *context, struct op_error *err)
{
	struct op_capture_program *program = op_new(struct op_capture_program);

	program->next_fd = -1;
	if (load(program, copy_size, err) == 0) {
		program->messages = ring_buffer__new(bpf_map__fd(map_named(program, "messages")),
						     handle, context, NULL);
		if (!program->messages)
			op_bpf_fail_to("set up", err);
	}
	if (!program->messages)
		op_capture_program_destroy(op_take(&program));
	return program;
}

void op_capture_program_destroy(struct op_capture_program *program)
{
	if (!program)
		return;
	ring_buffer__free(program->messages);
	bpf_object__close(program->object);
	free(program);
}

int op_capture_program_fd(const struct op_capture_program *program)
{
	return bpf_program__fd(bpf_object__next_program(program->object, NULL));
}

void op_capture_program_go_on_to(struct op_capture_program *program, int next_fd)
{
	if (next_fd != program->next_fd)
		op_bpf_set_tail_call(program->object, "next_program", next_fd);
	program->next_fd = next_fd;
}

int op_attach_to_event(int program_fd, int event_fd)
{
	return OP_MAX(bpf_link_create(program_fd, event_fd, BPF_PERF_EVENT, NULL), -1);
}

void op_capture_program_read(struct op_capture_program *program)
{
	ring_buffer__consume(program->messages);
}

void op_capture_program_want(struct op_capture_program *program,
			     const char name[OP_CAPTURE_NAME_SIZE], bool is_wanted)
{
	int names = bpf_map__fd(map_named(program, "names"));

	if (is_wanted)
		bpf_map_update_elem(names, name, &(uint8_t){ 1 }, BPF_ANY);
	else
		bpf_map_delete_elem(names, name);
}

void op_capture_program_set_top(struct op_capture_program *program, uint32_t thread, uint64_t top)
{
	bpf_map_update_elem(bpf_map__fd(map_named(program, "stack_tops")), &thread, &top, BPF_ANY);
}

#else

struct op_capture_program *op_capture_program_load(uint32_t copy_size, op_capture_handler *handle,
						   void *context, struct op_error *err)
{
	(void)copy_size;
	(void)handle;
	(void)context;
	op_error_set(err, 0, "this build of opscope has no BPF");
	return NULL;
}

/* Loading always fails, so the rest are never called with a program. */
void op_capture_program_destroy(struct op_capture_program *program)
{
	(void)program;
}

int op_capture_program_fd(const struct op_capture_program *program)
{
	(void)program;
	return -1;
}

void op_capture_program_go_on_to(struct op_capture_program *program, int next_fd)
{
	(void)program;
	(void)next_fd;
}

int op_attach_to_event(int program_fd, int event_fd)
{
	(void)program_fd;
	(void)event_fd;
	return -1;
}

void op_capture_program_read(struct op_capture_program *program)
{
	(void)program;
}

void op_capture_program_want(struct op_capture_program *program,
			     const char name[OP_CAPTURE_NAME_SIZE], bool is_wanted)
{
	(void)program;
	(void)name;
	(void)is_wanted;
}

void op_capture_program_set_top(struct op_capture_program *program, uint32_t thread, uint64_t top)
{
	(void)program;
	(void)thread;
	(void)top;
}

#endif
