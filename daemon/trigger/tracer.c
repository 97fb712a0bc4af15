#include "daemon/trigger/tracer.h"

#include <sys/wait.h>

#include "daemon/host/live/proc.h"
#include "daemon/trigger/tracee.h"

struct report {
	pid_t tid;
	int status;
};

struct op_tracer {
	struct op_child *child;
	struct op_traced_threads threads;
	OP_VECTOR(struct report) reports;
};

struct op_tracer *op_tracer_create(const struct op_tracer_options *options, struct op_error *err)
{
	pid_t pid = options->child->pid;

	if (op_tracee_seize(pid, err) < 0)
		return NULL;

	struct op_tracer *tracer = op_new(struct op_tracer);
	struct op_traced_threads *threads = &tracer->threads;

	tracer->child = options->child;
	threads->context.triggers = options->triggers;
	threads->context.notices = options->notices;
	threads->meter = options->meter;
	op_traced_thread_adopt(threads, op_traced_thread_get(threads, pid), NULL, false);
	return tracer;
}

static void detach_thread(struct op_tracer *tracer, struct op_traced_thread *thread, int signal)
{
	pid_t tid = thread->tid;

	op_traced_thread_remove(&tracer->threads, thread);
	op_tracee_request(PTRACE_DETACH, tid, (unsigned long)signal);
}

static void resume(struct op_tracer *tracer, struct op_traced_thread *thread, int signal)
{
	if (tracer->threads.has_failed)
		kill(thread->pid, SIGKILL);
	if (tracer->threads.is_over && !op_tracee_has_pending_trap(thread->tid))
		detach_thread(tracer, thread, signal);
	else
		op_tracee_request(PTRACE_CONT, thread->tid, (unsigned long)signal);
}

/*
 * If a thread hits a breakpoint while SIGTRAP is blocked or ignored, the kernel resets the signal's
 * action before we see the stop. We cannot restore it, so we only warn.
 */
static void explain_fatal_trap(struct op_tracer *tracer, pid_t tid)
{
	auto_free char *name = op_format("%d", tid);
	uint64_t survived = op_proc_status_number("", name, "SigCgt", 16) |
			    op_proc_status_number("", name, "SigIgn", 16);

	if (!(survived >> (SIGTRAP - 1) & 1))
		op_notify(tracer->threads.context.notices, OP_WARNING,
			  "a process is ended by a SIGTRAP of its own. If it meant to handle or "
			  "ignore that, a trigger is the cause: one that is hit while SIGTRAP is "
			  "blocked or ignored resets it to the default");
}

/* Returns the signal to deliver, which is 0 if the trap came from one of our breakpoints. */
static int handle_trap(struct op_tracer *tracer, struct op_traced_thread *thread)
{
	struct op_registers registers = { 0 };
	siginfo_t info = { 0 };

	if (!op_tracee_request(PTRACE_GETSIGINFO, thread->tid, (unsigned long)&info) ||
	    !op_tracee_get_registers(thread->tid, &registers))
		return 0;

	unsigned long address = op_arch_pc(&registers) - op_arch.trap_advance;
	const struct op_breakpoint *breakpoint =
		op_breakpoints_find(&thread->space->breakpoints, address);
	bool was_sent = info.si_code <= 0;

	if (breakpoint && !was_sent) {
		op_arch_set_pc(&registers, address);
		op_traced_thread_hit(&tracer->threads, thread, &registers);
		op_tracee_set_registers(thread->tid, &registers);
		return 0;
	}

	/*
	 * Pending SIGTRAPs are merged, so one sent by tkill may hide our breakpoint's. Rewind the
	 * pc so that the thread hits the breakpoint again.
	 */
	if (breakpoint && breakpoint->is_inserted && info.si_code == SI_TKILL) {
		op_arch_set_pc(&registers, address);
		op_tracee_set_registers(thread->tid, &registers);
	}
	explain_fatal_trap(tracer, thread->tid);
	return SIGTRAP;
}

static pid_t event_message(pid_t tid)
{
	unsigned long message = 0;

	op_tracee_request(PTRACE_GETEVENTMSG, tid, (unsigned long)&message);
	return (pid_t)message;
}

static void handle_new_child(struct op_tracer *tracer, struct op_traced_thread *parent, int event)
{
	int memory_fd = parent->space->breakpoints.memory_fd;
	pid_t tid = event_message(parent->tid);

	/* If the parent has been killed since the event, the message is not the child's id. */
	if (!tid || !op_tracee_is_at_event(parent->tid, event))
		return;

	struct op_traced_thread *child = op_traced_thread_get(&tracer->threads, tid);

	op_traced_thread_adopt(&tracer->threads, child, parent,
			       op_tracee_shares_memory(parent->tid, event, memory_fd));
	if (child->early_status)
		op_vector_push(&tracer->reports, ((struct report){ tid, child->early_status }));
}

/* Handles PTRACE_EVENT_STOP: a new thread's first stop, our PTRACE_INTERRUPT, or a group-stop. */
static void handle_event_stop(struct op_tracer *tracer, struct op_traced_thread *thread, int signal)
{
	if (tracer->threads.is_over)
		op_tracee_resume_waiting(thread->tid);
	if (signal == SIGTRAP || tracer->threads.is_over)
		resume(tracer, thread, 0);
	else
		op_tracee_request(PTRACE_LISTEN, thread->tid, 0);
}

static void handle_report(struct op_tracer *tracer, struct report report)
{
	struct op_traced_threads *threads = &tracer->threads;
	int event = op_stop_event(report.status);
	int signal = WSTOPSIG(report.status);

	if (!WIFSTOPPED(report.status)) {
		op_traced_thread_remove(threads, op_traced_thread_find(threads, report.tid));
		return;
	}
	if (event == PTRACE_EVENT_EXEC)
		op_traced_thread_exec(threads, event_message(report.tid) ?: report.tid, report.tid);

	struct op_traced_thread *thread = op_traced_thread_get(threads, report.tid);

	/* Never delay an exit, because an exec in another thread may be waiting for it. */
	if (event == PTRACE_EVENT_EXIT) {
		detach_thread(tracer, thread, 0);
	} else if (!thread->space) {
		thread->early_status = report.status;
	} else if (!event) {
		resume(tracer, thread, signal == SIGTRAP ? handle_trap(tracer, thread) : signal);
	} else if (event == PTRACE_EVENT_STOP) {
		handle_event_stop(tracer, thread, signal);
	} else {
		if (event != PTRACE_EVENT_EXEC)
			handle_new_child(tracer, thread, event);
		resume(tracer, thread, 0);
	}
}

/* Collects all pending stops before resuming any thread, so a busy one cannot starve the rest. */
static bool serve_round(struct op_tracer *tracer, bool wait)
{
	struct report report;
	struct rusage usage;

	tracer->reports.count = 0;
	while ((report.tid = TEMP_FAILURE_RETRY(
			wait4(-1, &report.status, __WALL | (wait ? 0 : WNOHANG), &usage))) > 0) {
		if (report.tid == tracer->child->pid && !WIFSTOPPED(report.status))
			op_child_note_end(tracer->child, report.status, &usage);
		op_vector_push(&tracer->reports, report);
		wait = false;
	}
	for (size_t i = 0; i < tracer->reports.count; i++)
		handle_report(tracer, tracer->reports.items[i]);
	return tracer->reports.count;
}

int op_tracer_release(struct op_tracer *tracer, const char *name, struct op_error *err)
{
	const struct op_traced_threads *threads = &tracer->threads;

	op_child_open_gate(tracer->child);
	while (tracer->child->pid && (!threads->is_set_up || threads->has_failed)) {
		if (!serve_round(tracer, true))
			break;
	}
	if (op_child_release(tracer->child, name, err) < 0)
		return -1;
	if (!threads->has_failed)
		return 0;
	tracer->child->released = false;
	*err = threads->failure;
	return -1;
}

bool op_tracer_serve(struct op_tracer *tracer)
{
	serve_round(tracer, false);
	return !tracer->child->pid;
}

static bool awaits_stop(const struct op_traced_threads *threads)
{
	op_each (entry, &threads->table) {
		if (entry->thread->space)
			return true;
	}
	return false;
}

/* PTRACE_DETACH works only on a stopped thread, so interrupt each one first. */
static void detach_all(struct op_tracer *tracer)
{
	struct op_traced_threads *threads = &tracer->threads;

	op_traced_threads_end(threads);
	for (size_t i = threads->table.count; i-- > 0;) {
		struct op_traced_thread *thread = threads->table.items[i].thread;

		if (!op_tracee_request(PTRACE_INTERRUPT, thread->tid, 0))
			op_traced_thread_remove(threads, thread);
	}
	while (awaits_stop(threads)) {
		if (!serve_round(tracer, true))
			break;
	}

	/* The threads that remain had parents that were killed before reporting the clone event. */
	while (threads->table.count)
		detach_thread(tracer, threads->table.items[0].thread, 0);
}

void op_tracer_finish(struct op_tracer *tracer)
{
	const struct op_traced_threads *threads = &tracer->threads;

	detach_all(tracer);
	if (threads->is_set_up)
		op_explain_outcome(&threads->outcome, threads->context.triggers,
				   threads->context.notices);
}

void op_tracer_destroy(struct op_tracer *tracer)
{
	if (!tracer)
		return;
	detach_all(tracer);
	op_traced_threads_deinit(&tracer->threads);
	op_vector_deinit(&tracer->reports);
	free(tracer);
}

bool op_tracer_has_measured(const struct op_tracer *tracer)
{
	return tracer->threads.outcome.measured_threads;
}

struct op_detours *op_tracer_detours(struct op_tracer *tracer)
{
	return &tracer->threads.detours;
}
