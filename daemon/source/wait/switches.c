/*
 * The collector's side of switches.bpf.c: it loads the programs, and turns messages into records.
 */
#include "daemon/source/wait/wall_source.h"

#ifdef HAVE_BPF

#include "daemon/common/clock.h"
#include "daemon/source/wait/blocked_stack.h"
#include "daemon/source/wait/reasons.h"
#include "daemon/source/wait/switch_programs.h"
#include "libutil/errand.h"
#include "libutil/file.h"
#include "libutil/units.h"

/* The kernel would run a program twice for a row that overflows its buffer of 32 KB. */
enum { ROWS_READ_AT_ONCE = 16 * 1024 };

struct switch_source {
	struct op_wall_source wall;
	struct op_switch_programs programs;
	struct op_notices *notices;
	bool is_started;
	bool has_started_before;
	uint64_t refused_accounts; /* the programs' count at the end of the last census */

	/* The census under way. */
	bool is_in_census;
	bool is_last_census;
	int census_fd;
	uint64_t census_at;
	struct op_buffer rows;

	/* The arguments of the current call of read_records. */
	op_record_handler *handle;
	void *context;

	/* What the record that was decoded last points to. */
	struct op_off_cpu off_cpu;
	struct op_thread_times times;
	uint64_t chain[OP_BPF_LONGEST_CHAIN];
	char outsider[OP_COMM_SIZE];
};

static const struct op_plan *plan_of(const struct switch_source *switches)
{
	return switches->wall.live->sampler.plan;
}

static enum op_wait_reason reason_of(const struct op_bpf_message *message)
{
	return op_reason_for(&(struct op_wait_clues){
		.system_call = message->system_call,
		.file_mode = message->file_mode,
		.is_in_io_wait = message->flags & OP_BPF_IN_IO_WAIT,
		.is_stopped = message->flags & OP_BPF_IS_STOPPED,
		.is_kernel_thread = message->flags & OP_BPF_IS_KERNEL_THREAD,
		.is_32_bit = message->flags & OP_BPF_IS_32_BIT,
	});
}

static struct op_stretch stretch_of(const struct op_bpf_message *message, size_t state)
{
	return (struct op_stretch){ message->stretches[state].from,
				    message->stretches[state].until };
}

static uint64_t cgroup_of(const struct switch_source *switches,
			  const struct op_bpf_message *message)
{
	return plan_of(switches)->features & OP_FEATURE_CGROUP_IDS ? message->cgroup : 0;
}

/* Takes a message and its chain, which need not be aligned. */
static bool take_message(struct switch_source *switches, struct op_cursor *bytes,
			 struct op_bpf_message *message)
{
	op_cursor_copy(bytes, message, sizeof(*message));
	if (bytes->failed || message->chain_length > OP_BPF_LONGEST_CHAIN)
		return false;
	op_cursor_copy(bytes, switches->chain, message->chain_length * sizeof(uint64_t));
	return !bytes->failed;
}

static void make_times(struct switch_source *switches, const struct op_bpf_message *message,
		       struct op_record *record)
{
	struct op_thread_times *times = &switches->times;

	*times = (struct op_thread_times){ .serial = message->serial,
					   .complete_until = message->time,
					   .cgroup = cgroup_of(switches, message),
					   .is_last = message->flags & OP_BPF_IS_LAST };
	for (size_t state = 0; state < OP_THREAD_STATES; state++) {
		times->spent_ns[state] = message->spent_ns[state];
		times->lost_ns[state] = message->lost_ns[state];
		times->open[state] = stretch_of(message, state);
	}
	record->kind = OP_RECORD_THREAD_TIMES;
	record->times = times;
}

static void make_sample(struct switch_source *switches, const struct op_bpf_message *message,
			struct op_sample *sample)
{
	switches->off_cpu = (struct op_off_cpu){ .reason = reason_of(message),
						 .first_argument = message->first_argument,
						 .thread_pointer = message->thread_pointer };
	sample->off_cpu = &switches->off_cpu;
	sample->mode = OP_MODE_KERNEL;
	sample->kernel_chain = (struct op_chain){ switches->chain, message->chain_length };
	sample->address = message->chain_length ? switches->chain[0] : 0;
	if (message->flags & (OP_BPF_IS_KERNEL_THREAD | OP_BPF_IS_OUTSIDER))
		sample->registers = NULL;

	/* There are no kernel frames right after a fork, or if the switch was missed. */
	if (!message->chain_length && sample->registers) {
		sample->mode = OP_MODE_USER;
		sample->address = sample->registers->pc;
	}
	switches->off_cpu.lacks_stack = !sample->address;
}

static bool decode_message(void *context, struct op_cursor bytes, struct op_record *record)
{
	struct switch_source *switches = context;
	struct op_off_cpu *off_cpu = &switches->off_cpu;
	struct op_bpf_message message;

	if (!take_message(switches, &bytes, &message))
		return false;
	record->pid = message.pid;
	record->tid = message.tid;
	if (message.kind == OP_BPF_TIMES) {
		make_times(switches, &message, record);
		return true;
	}
	make_sample(switches, &message, &record->sample);
	off_cpu->woken_tid = message.woken_tid;
	if (message.flags & OP_BPF_IS_OUTSIDER) {
		memcpy(switches->outsider, message.comm, sizeof(switches->outsider) - 1);
		off_cpu->outsider = switches->outsider;
	}
	for (size_t state = 0; message.kind == OP_BPF_STRETCH && state < OP_THREAD_STATES;
	     state++) {
		off_cpu->exact[state] = stretch_of(&message, state);
		off_cpu->estimate_ns[state] = message.estimate_ns[state];
	}
	return true;
}

static void pass_on(void *context, const struct op_record *record)
{
	struct switch_source *switches = context;
	bool is_sample = record->kind == OP_RECORD_SAMPLE;

	/* A CPU that has come online has new events. */
	if (record->kind == OP_RECORD_GAP)
		op_switch_programs_connect(&switches->programs, &switches->wall.live->sampler);

	/* Drop CPU samples whose thread is unknown, since they belong to no account. */
	if (is_sample && !record->sample.off_cpu && (record->pid <= 0 || record->tid <= 0))
		return;
	if (switches->is_started || !(is_sample || record->kind == OP_RECORD_THREAD_TIMES))
		switches->handle(switches->context, record);
}

/* The job of an errand: the stacks of some threads of one process. */
struct stack_job {
	size_t size;
	OP_VECTOR(struct op_blocked_stack) stacks;
};

static void read_stacks(void *argument)
{
	struct stack_job *job = argument;

	op_each (stack, &job->stacks)
		op_blocked_stack_read(stack, job->size);
}

static void destroy_job(void *argument)
{
	auto_free struct stack_job *job = argument;

	if (!job)
		return;
	op_each (stack, &job->stacks)
		op_buffer_deinit(&stack->bytes);
	op_vector_deinit(&job->stacks);
}

static bool has_user_stack(const struct op_bpf_message *row)
{
	return (row->flags & OP_BPF_HAS_REGISTERS) && !(row->flags & OP_BPF_IS_KERNEL_THREAD);
}

static bool take_row(struct switch_source *switches, struct op_cursor *rows,
		     struct op_bpf_message *row, uint64_t registers[OP_BPF_REGISTERS])
{
	if (!rows->left || !take_message(switches, rows, row))
		return false;
	if (row->flags & OP_BPF_HAS_REGISTERS)
		op_cursor_copy(rows, registers, OP_BPF_REGISTERS * sizeof(*registers));
	return !rows->failed;
}

/* Reads the user stacks for the leading rows that belong to one process, and counts those rows. */
static struct stack_job *read_stacks_of_process(struct switch_source *switches,
						struct op_cursor rows, size_t *row_count)
{
	struct stack_job *job = op_new(struct stack_job);
	uint64_t registers[OP_BPF_REGISTERS];
	struct op_bpf_message row;
	struct op_error ignored;
	int32_t pid = 0;

	job->size = plan_of(switches)->stack_size;
	for (*row_count = 0; take_row(switches, &rows, &row, registers); ++*row_count) {
		if (!has_user_stack(&row))
			continue;
		if (pid && row.pid != pid)
			break;
		pid = row.pid;

		struct op_blocked_stack stack = { row.pid, row.tid, .serial = row.serial };

		op_user_registers_decode(&stack.registers, op_unwind_own_arch(), registers);
		if (row.flags & OP_BPF_IS_32_BIT)
			op_user_registers_narrow(&stack.registers);
		op_vector_push(&job->stacks, stack);
	}

	auto_free char *path = op_blocked_stack_errand_path(pid);
	const struct op_errand errand = { read_stacks, destroy_job, job, path,
					  OP_BLOCKED_STACK_PATIENCE };

	return !pid || op_errand_run(&errand, &ignored) == 0 ? job : NULL;
}

static void emit_open_sample(struct switch_source *switches, const struct op_bpf_message *row,
			     const struct op_blocked_stack *stack, struct op_record record)
{
	record.sample = (struct op_sample){ .cgroup = cgroup_of(switches, row) };
	if (stack) {
		record.sample.registers = &stack->registers;
		record.sample.stack = stack->bytes.items;
		record.sample.stack_size = stack->bytes.count;
	}
	if (has_user_stack(row) && (!stack || stack->is_denied))
		op_notify(switches->notices, OP_WARNING,
			  "the memory of some waiting threads could not be read, so their stacks "
			  "have only the kernel's frames; %s",
			  stack ? "that takes CAP_SYS_PTRACE" : "their process kept it locked");
	make_sample(switches, row, &record.sample);
	switches->off_cpu.serial = row->serial;
	switches->handle(switches->context, &record);
}

/*
 * Whether a row's open stretch is left to the next window. One that began during the census belongs
 * there. One that has just ended waits for its sample, unless there will be no next window.
 */
static bool is_postponed(const struct switch_source *switches, const struct op_bpf_message *row,
			 bool has_run)
{
	bool is_last = switches->is_last_census || (row->flags & OP_BPF_IS_LAST);

	return (has_run && !is_last) || row->stretches[OP_BPF_WAITING].from >= switches->census_at;
}

static void emit_row(struct switch_source *switches, const struct op_bpf_message *row,
		     const struct op_blocked_stack *stack)
{
	struct op_record record = {
		.time = row->time, .cpu = OP_NO_CPU, .pid = row->pid, .tid = row->tid
	};
	bool has_run = stack && stack->has_run;

	if ((row->flags & OP_BPF_HAS_REGISTERS) && !has_run)
		emit_open_sample(switches, row, stack, record);
	make_times(switches, row, &record);
	switches->times.is_from_census = true;
	if (is_postponed(switches, row, has_run))
		switches->times.complete_until = row->stretches[OP_BPF_WAITING].from;
	switches->handle(switches->context, &record);
}

static void emit_rows(struct switch_source *switches)
{
	struct op_cursor rows = op_buffer_cursor(&switches->rows);
	uint64_t registers[OP_BPF_REGISTERS];
	struct op_bpf_message row;

	for (size_t count = 1; count && rows.left;) {
		struct stack_job *job = read_stacks_of_process(switches, rows, &count);
		const struct op_blocked_stack *next = job ? job->stacks.items : NULL;

		for (size_t i = 0; i < count && take_row(switches, &rows, &row, registers); i++)
			emit_row(switches, &row, next && has_user_stack(&row) ? next++ : NULL);
		destroy_job(job);
	}
}

static bool ends_in_mid_row(struct switch_source *switches)
{
	struct op_cursor rows = op_buffer_cursor(&switches->rows);
	uint64_t registers[OP_BPF_REGISTERS];
	struct op_bpf_message row;

	while (take_row(switches, &rows, &row, registers))
		continue;
	return rows.failed;
}

/*
 * Returns false at the end of the census. If a read ends within a row, the next read returns just
 * the rest of that row.
 */
static bool read_rows(struct switch_source *switches)
{
	struct op_buffer *rows = &switches->rows;
	ssize_t size;

	rows->count = 0;
	do {
		op_vector_reserve(rows, rows->count + ROWS_READ_AT_ONCE);
		size = read(switches->census_fd, rows->items + rows->count, ROWS_READ_AT_ONCE);
		rows->count += (size_t)OP_MAX(size, 0);
	} while (size > 0 ? ends_in_mid_row(switches) : size < 0 && errno == EAGAIN);
	return size > 0;
}

static uint64_t read_rings(struct switch_source *switches)
{
	struct op_source *live = &switches->wall.live->source;

	return live->read(live, pass_on, switches);
}

static void open_census(struct switch_source *switches)
{
	struct op_error err;

	switches->census_at = op_record_clock();
	switches->census_fd =
		op_switch_programs_begin_census(&switches->programs, switches->census_at, &err);
	if (switches->census_fd < 0)
		op_notify(switches->notices, OP_WARNING,
			  "%s; some wall time is in a later window than it should be", err.message);
}

/* Only new refusals count, since the earlier ones may belong to a session that is over. */
static void tell_of_refused_accounts(struct switch_source *switches)
{
	uint64_t refused = switches->programs.settings->refused_accounts;

	if (refused != switches->refused_accounts)
		op_notify(switches->notices, OP_WARNING,
			  "the kernel had no memory to follow some threads, so some of their "
			  "waits are missing");
	switches->refused_accounts = refused;
}

static void end_census(struct switch_source *switches)
{
	struct op_record end = { .kind = OP_RECORD_CENSUS_END,
				 .time = read_rings(switches),
				 .census_began_at = switches->census_at };

	op_close(&switches->census_fd);
	tell_of_refused_accounts(switches);
	switches->is_in_census = false;
	switches->handle(switches->context, &end);
	if (switches->is_last_census) {
		switches->is_started = false;
		op_switch_programs_stop(&switches->programs);
	}
}

/* The rings come first, since they tell of the threads and mappings that the rows refer to. */
static uint64_t read_records(struct op_source *source, op_record_handler *handle, void *context)
{
	struct switch_source *switches = (struct switch_source *)source;

	switches->handle = handle;
	switches->context = context;

	uint64_t reached = read_rings(switches);

	op_switch_programs_add_scripts(&switches->programs, source->scripts);
	if (!switches->is_in_census || !source->may_continue_census)
		return reached;
	if (switches->census_fd >= 0 && read_rows(switches))
		emit_rows(switches);
	else
		end_census(switches);
	return reached;
}

static void begin_census(struct op_source *source, bool is_last)
{
	struct switch_source *switches = (struct switch_source *)source;

	switches->is_in_census = true;
	switches->is_last_census = is_last;
	switches->census_at = op_record_clock();
	if (switches->is_started)
		open_census(switches);
}

static void start(struct op_wall_source *wall, const struct op_pids *pids)
{
	struct switch_source *switches = (struct switch_source *)wall;
	bool is_first = !switches->has_started_before;
	bool names_processes = is_first && plan_of(switches)->target.kind == OP_TARGET_PROCESS;
	struct op_error err;

	op_switch_programs_connect(&switches->programs, &wall->live->sampler);
	if (op_switch_programs_start(&switches->programs, names_processes ? pids : NULL, &err) < 0)
		op_notify(switches->notices, OP_WARNING, "%s; some waits are missing", err.message);
	switches->is_started = true;
	switches->has_started_before = true;
}

static void destroy(struct op_wall_source *wall)
{
	auto_free struct switch_source *switches = (struct switch_source *)wall;

	op_close(&switches->census_fd);
	op_switch_programs_deinit(&switches->programs);
	op_buffer_deinit(&switches->rows);
}

struct op_wall_source *op_switch_source_create(struct op_live_source *live,
					       struct op_notices *notices, struct op_error *err)
{
	struct switch_source *switches = op_new(struct switch_source);
	struct op_wall_source *wall = &switches->wall;

	*wall = (struct op_wall_source){ live->source, live, start, destroy, OP_NO_DEADLINE };
	wall->source.read = read_records;
	wall->source.event_time = NULL;
	wall->source.begin_census = begin_census;
	switches->notices = notices;
	switches->census_fd = -1;
	if (op_switch_programs_init(&switches->programs, live->sampler.plan, err) < 0 ||
	    op_sampler_open_outputs(&live->sampler, decode_message, switches, err) < 0) {
		destroy(wall);
		return NULL;
	}
	if (live->source.scripts)
		live->source.scripts->options.switch_hook = switches->programs.hook;
	return wall;
}

#else

struct op_wall_source *op_switch_source_create(struct op_live_source *live,
					       struct op_notices *notices, struct op_error *err)
{
	(void)live;
	(void)notices;
	op_error_set(err, 0, "this opscope was built without libbpf and clang");
	return NULL;
}

#endif
