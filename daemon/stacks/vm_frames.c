#include "daemon/stacks/vm_frames.h"

#include "libutil/units.h"

/*
 * A read of a VM's memory that hangs holds up all samples, so that VM is then left alone for a
 * while.
 */
#define FIRST_PAUSE (2 * OP_SECOND)
#define FORGIVEN_AFTER (5 * OP_MINUTE)
enum { MOST_DOUBLINGS = 7 };

void op_vm_groups_deinit(struct op_vm_groups *groups)
{
	op_vector_deinit(&groups->groups);
	op_vector_deinit(&groups->names);
}

/* V8 may map its builtins a second time, next to its JIT code. */
static void list_file_ranges(struct op_vm *vm, const struct op_interpreter *interpreter,
			     const struct op_address_space *space)
{
	if (!space || !vm->kind->has_frames_in_file || vm->space_serial == space->serial)
		return;
	vm->space_serial = space->serial;
	vm->file_ranges.count = 0;
	op_each (mapping, space) {
		if (op_is_runtimes_image(interpreter, mapping->image) &&
		    vm->file_ranges.count < OP_MOST_VM_FILE_RANGES)
			op_vector_push(&vm->file_ranges,
				       ((struct op_code_range){ mapping->start, mapping->end }));
	}
}

/* NULL during a pause. */
static struct op_vm *find_vm(const struct op_walk *walk)
{
	struct op_interpreter *interpreter = walk->in_vm;
	const struct op_process *process = walk->task->process;

	if (!interpreter->vm && walk->time >= interpreter->paused_until)
		interpreter->vm = op_vm_create(&interpreter->runtime, walk->machine->options.host,
					       process->pid, interpreter->code_address);
	if (interpreter->vm) {
		interpreter->vm->run.time = walk->time;
		interpreter->vm->memory.sampled_tid = walk->task->tid;
		list_file_ranges(interpreter->vm, interpreter, process->space);
	}
	return interpreter->vm;
}

/* NULL if the machine has been given up. */
static const struct op_vm_run *run_walk(struct op_walk *walk)
{
	struct op_interpreter *interpreter = walk->in_vm;

	if (!op_vm_walk(interpreter->vm)) {
		interpreter->vm = NULL;
		interpreter->has_stalled = true;
		if (walk->time > interpreter->paused_until + FORGIVEN_AFTER)
			interpreter->pauses = 0;
		interpreter->paused_until =
			walk->time + (FIRST_PAUSE << OP_MIN(interpreter->pauses++, MOST_DOUBLINGS));
		walk->vm_groups->is_void = true;
		return NULL;
	}
	if (*interpreter->vm->runtime.problem)
		op_interpreter_refuse(interpreter, interpreter->vm->runtime.problem);
	return &interpreter->vm->run;
}

static void keep_names(struct op_walk *walk, const struct op_vm_run *run,
		       const struct op_vm_frame *found, struct op_frame *frame)
{
	struct op_vm_groups *groups = walk->vm_groups;

	if (!found->name_count)
		return;
	op_vector_push(&groups->groups,
		       ((struct op_vm_group){ (uint32_t)groups->names.count, found->name_count }));
	for (size_t i = 0; i < found->name_count; i++)
		op_vector_push(&groups->names, run->names.items[found->first_name + i]);
	frame->vm_group = (uint32_t)groups->groups.count;
}

static bool add_frames(struct op_walk *walk, const struct op_vm_run *run)
{
	op_each (found, &run->frames) {
		if (!found->pc && found == run->frames.items)
			walk->stack->count--;
		if (!found->pc)
			op_walk_add_gap(walk);
		else if (found != run->frames.items &&
			 !op_walk_add_user_frame(walk, found->pc, true, found->stack_pointer))
			return false;
		keep_names(walk, run, found, op_walk_last_frame(walk));
	}
	return true;
}

enum op_vm_outcome op_add_vm_frames(struct op_walk *walk, struct op_unwind_state *state,
				    bool is_innermost)
{
	const struct op_unwind_arch *arch = state->registers.arch;
	struct op_vm *vm = find_vm(walk);

	walk->has_vm_frames = true;
	if (!vm)
		return OP_VM_FAILED;
	vm->run.state = *state;
	vm->run.has_stack = true;
	vm->run.was_called = op_walk_last_frame(walk)->is_return_address;
	vm->run.sampled = is_innermost ? walk->sample->registers : NULL;

	const struct op_vm_run *run = run_walk(walk);

	if (!run || !add_frames(walk, run))
		return OP_VM_FAILED;
	if (run->outcome == OP_VM_HAS_CALLER) {
		state->registers.pc = run->caller.pc;
		op_user_registers_set(&state->registers, arch->stack_pointer,
				      run->caller.stack_pointer);
		op_user_registers_set(&state->registers, arch->frame_pointer,
				      run->caller.frame_pointer);
		state->doubted =
			~(UINT32_C(1) << arch->stack_pointer | UINT32_C(1) << arch->frame_pointer);
	}
	return run->outcome;
}

bool op_step_out_of_builtin(struct op_walk *walk, struct op_unwind_state *state)
{
	const struct op_unwind_arch *arch = state->registers.arch;
	uint64_t top = op_unwind_stack_pointer(state);
	uint64_t address;

	if (op_walk_last_frame(walk)->is_return_address || !op_unwind_load(state, top, &address) ||
	    op_walk_check_caller(walk, address, OP_ANY_CALL) < OP_MAY_REACH)
		return false;
	state->registers.pc = address;
	state->registers.values[arch->stack_pointer] = top + arch->word_size;
	walk->has_vm_frames = true;
	return true;
}

void op_name_vm_frame(struct op_walk *walk, struct op_frame *frame)
{
	const struct op_user_registers registers = { &op_unwind_arch_x86_64,
						     .pc = frame->place.offset };
	struct op_vm *vm = find_vm(walk);

	if (!vm)
		return;
	op_unwind_begin(&vm->run.state, &registers, NULL, 0);
	vm->run.has_stack = false;
	vm->run.was_called = frame->is_return_address;
	vm->run.sampled = NULL;

	const struct op_vm_run *run = run_walk(walk);

	if (run && run->frames.count)
		keep_names(walk, run, &run->frames.items[0], frame);
}
