#include "daemon/operf/recording.h"

#include "daemon/collect/collector.h"
#include "daemon/collect/coverage.h"
#include "daemon/common/clock.h"
#include "daemon/control/clients.h"
#include "daemon/host/live/proc.h"
#include "daemon/operf/first_look.h"
#include "daemon/operf/outcome.h"
#include "daemon/operf/script_command.h"
#include "daemon/operf/status_line.h"
#include "daemon/store/rotation.h"
#include "daemon/trigger/tracer.h"
#include "daemon/trigger/watch.h"
#include "libop/session/read/diagnosis.h"
#include "libop/session/write/image_sweep.h"
#include "libutil/log.h"
#include "libutil/units.h"

#define TICK (250 * OP_MILLISECOND)

struct recording {
	const struct op_recording_request *request;
	struct op_child child;
	struct op_watch watch;
	struct op_notices notices;
	struct op_plan plan;
	struct op_pids other_pids; /* those after the first, which is in the plan's target */
	struct op_session_dir *dir;
	struct op_collector *collector;
	struct op_clients clients;
	struct op_recording_outcome outcome;
	bool was_paused;
	struct op_status_line status_line;

	uint64_t sample_from; /* on the clock of op_record_clock */
	uint64_t sample_until;
};

static bool find_sudo_caller(struct op_ownership *caller)
{
	struct op_error ignored;
	uint64_t user;
	uint64_t group;

	if (geteuid() != 0 ||
	    op_parse_number(getenv("SUDO_UID") ?: "", 1, UINT32_MAX - 1, &user, &ignored) < 0 ||
	    op_parse_number(getenv("SUDO_GID") ?: "", 0, UINT32_MAX - 1, &group, &ignored) < 0)
		return false;
	caller->user = (uid_t)user;
	caller->group = (gid_t)group;
	return true;
}

static int open_directory(struct recording *recording, struct op_error *err)
{
	const struct op_recording_request *request = recording->request;
	struct op_ownership ownership = op_own_files();
	bool under_sudo = find_sudo_caller(&ownership);

	if (op_settings_share(&request->settings, &ownership, err) < 0)
		return -1;
	recording->dir =
		op_session_dir_open(request->session_dir ?: OP_LOCAL_SESSION_DIR, &ownership, err);
	if (!recording->dir)
		return -1;
	if (under_sudo && recording->dir->ownership.user != ownership.user)
		op_log("%s is root's already and stays so; report with sudo", recording->dir->path);
	if (under_sudo && request->command.count)
		op_log("the command runs as root; to run it as yourself, put \"runuser -u %s --\" "
		       "before it",
		       getenv("SUDO_USER") ?: "USER");
	return op_remove_temporary_sessions(recording->dir, err);
}

/* If a thread id was given, its whole process is profiled. */
static pid_t process_of(int32_t id)
{
	return op_proc_process_of("", id) ?: id;
}

static struct op_target choose_target(struct recording *recording)
{
	const struct op_recording_request *request = recording->request;

	if (request->system_wide || request->settings.cgroup)
		return (struct op_target){ OP_TARGET_SYSTEM, .pid = -1 };
	if (!request->pids.count)
		return (struct op_target){ OP_TARGET_COMMAND, recording->child.pid,
					   .is_by_thread = op_triggers_given(&request->triggers) };

	pid_t first = process_of(request->pids.items[0]);

	op_each (id, &request->pids) {
		pid_t pid = process_of(*id);

		if (pid != first && !op_pids_contain(&recording->other_pids, pid))
			op_vector_push(&recording->other_pids, pid);
	}
	return (struct op_target){ OP_TARGET_PROCESS, first, &recording->other_pids,
				   .has_children = request->takes_children };
}

static enum op_sampling_start choose_start(const struct op_recording_request *request)
{
	if (op_triggers_given(&request->triggers))
		return OP_SAMPLE_BY_THREAD;
	return request->delay_ns || request->settings.starts_paused ? OP_SAMPLE_WHEN_ENABLED :
								      OP_SAMPLE_AT_EXEC;
}

static int trace_command(struct recording *recording, struct op_error *err)
{
	struct op_tracer_options options = {
		.triggers = &recording->request->triggers,
		.child = &recording->child,
		.meter = op_collector_thread_meter(recording->collector),
		.notices = &recording->notices,
	};

	recording->watch.tracer = op_tracer_create(&options, err);
	if (!recording->watch.tracer)
		return -1;
	op_collector_correct_samples(recording->collector, op_detours_correct,
				     op_tracer_detours(recording->watch.tracer));
	return 0;
}

/* Some file systems do not support sockets. Recording goes on without one. */
static void listen_for_clients(struct recording *recording)
{
	struct op_error why;
	int fd = op_control_listen(recording->dir, OP_OPERF, &why);

	recording->clients.polled[OP_POLL_SIGNALS].fd = recording->watch.signal_fd;
	recording->clients.polled[OP_POLL_LISTENER].fd = fd;
	if (fd < 0 && recording->request->settings.starts_paused)
		op_log("%s; so only SIGUSR1 can start the sampling", why.message);
	else if (fd < 0)
		op_debug("%s", why.message);
}

static void stop_listening(struct recording *recording)
{
	if (recording->clients.polled[OP_POLL_LISTENER].fd >= 0)
		op_control_remove(recording->dir, OP_OPERF);
	op_clients_deinit(&recording->clients);
}

static int prepare(struct recording *recording, struct op_error *err)
{
	const struct op_recording_request *request = recording->request;

	if (request->command.count && op_child_fork(&recording->child, &request->command, err) < 0)
		return -1;
	if (op_watch_init(&recording->watch, &recording->child, err) < 0 ||
	    op_plan_init(&recording->plan, &request->settings, choose_target(recording),
			 &recording->notices, err) < 0 ||
	    open_directory(recording, err) < 0)
		return -1;
	listen_for_clients(recording);

	bool appends = request->append && op_session_exists(recording->dir, OP_CURRENT_SESSION);
	struct op_collector_options options = {
		.settings = &request->settings,
		.plan = &recording->plan,
		.dir = recording->dir,
		.session = appends ? OP_CURRENT_SESSION : OP_UNPUBLISHED_SESSION,
		.command_line = request->command_line,
		.notices = &recording->notices,
		.start = choose_start(request),
		.expects_script = op_may_start_script(&request->command),
	};

	recording->collector = op_collector_create(&options, err);
	if (!recording->collector)
		return -1;
	return op_triggers_given(&request->triggers) ? trace_command(recording, err) : 0;
}

static int release_command(struct recording *recording, struct op_error *err)
{
	const char *name = recording->request->command.items[0];

	if (recording->watch.tracer)
		return op_tracer_release(recording->watch.tracer, name, err);
	return op_child_release(&recording->child, name, err);
}

/* Reports take a time without samples for one in which the target slept. The delay is not that. */
static void leave_out_delay(struct recording *recording)
{
	if (recording->request->delay_ns && !recording->outcome.has_sampled)
		op_collector_restart_run(recording->collector);
}

static void start_or_pause(struct recording *recording)
{
	if (!recording->watch.is_paused) {
		leave_out_delay(recording);
		op_collector_start(recording->collector);
		recording->outcome.has_sampled = true;
		return;
	}
	op_collector_pause(recording->collector);
	recording->was_paused = true;
	op_notify(&recording->notices, OP_NOTE,
		  OP_WAS_PAUSED "; operf --resume or SIGUSR1 resumes it");
}

static void schedule_sampling(struct recording *recording, uint64_t from)
{
	uint64_t duration_ns = recording->request->duration_ns;

	recording->sample_from = from;
	recording->sample_until = duration_ns ? from + duration_ns : OP_NO_DEADLINE;
}

static int start(struct recording *recording, struct op_error *err)
{
	const struct op_recording_request *request = recording->request;
	struct op_rotation rotation = op_plan_rotation(recording->dir);

	op_collector_track(recording->collector);
	recording->watch.is_paused = request->settings.starts_paused;
	if (!request->delay_ns)
		start_or_pause(recording);
	schedule_sampling(recording, op_record_clock() + request->delay_ns);
	if (op_rotate_sessions(&rotation, err) < 0)
		return -1;
	op_log("Profiler started");
	if (!request->command.count || release_command(recording, err) == 0)
		return 0;
	op_undo_rotation(&rotation);
	return -1;
}

static void show_status(struct recording *recording, uint64_t now)
{
	struct op_ledger ledger = op_collector_status(recording->collector).totals.ledger;
	char text[192];

	if (now < recording->sample_from)
		snprintf(text, sizeof(text), "operf: sampling begins in %s",
			 op_show_time(recording->sample_from - now).text);
	else
		snprintf(text, sizeof(text), "operf: %s%s, %s, %s lost; Ctrl-C stops",
			 recording->watch.is_paused ? "paused, " : "",
			 op_show_time(now - recording->sample_from).text,
			 op_show_samples(ledger.counts[OP_STORED]).text,
			 op_show_count(op_ledger_missing(&ledger)).text);
	op_status_line_show(&recording->status_line, text);
}

static void stop_tracing(struct recording *recording)
{
	op_tracer_finish(recording->watch.tracer);
	recording->outcome.missed_start_trigger = !op_tracer_has_measured(recording->watch.tracer);
	op_collector_correct_samples(recording->collector, NULL, NULL);
	op_tracer_destroy(op_take(&recording->watch.tracer));
}

static int handle_request(struct recording *recording, const struct op_control_request *request,
			  struct op_error *err)
{
	if (request->verb == OP_VERB_MARK) {
		op_collector_mark(recording->collector, request->argument);
		return 0;
	}
	if (request->verb != OP_VERB_START && request->verb != OP_VERB_STOP)
		return op_fail(err, "operf does not know this request");

	/* A resume must not return before sampling has begun, so it cuts --delay short. */
	recording->watch.is_paused = request->verb == OP_VERB_STOP;
	if (!recording->watch.is_paused)
		schedule_sampling(recording, OP_MIN(recording->sample_from, op_record_clock()));
	start_or_pause(recording);
	return 0;
}

static void serve_clients(struct recording *recording)
{
	for (int client; (client = op_clients_take_next(&recording->clients)) >= 0;) {
		struct op_control_request request;
		struct op_error err;
		bool failed = op_control_receive(client, recording->dir, &request, &err) < 0 ||
			      handle_request(recording, &request, &err) < 0;

		op_control_conclude(client, failed ? &err : NULL);
	}
}

static bool has_lost_directory(const struct recording *recording)
{
	return op_session_dir_state(recording->dir) == OP_DIR_REMOVED;
}

static bool is_any_process_alive(const struct recording *recording)
{
	op_each (pid, &recording->other_pids) {
		if (op_proc_is_alive("", *pid, true))
			return true;
	}
	return op_proc_is_alive("", recording->plan.target.pid, true);
}

static void collect(struct recording *recording)
{
	bool is_attached = recording->plan.target.kind == OP_TARGET_PROCESS;
	uint64_t now = op_record_clock();

	recording->watch.can_pause = true;
	op_status_line_init(&recording->status_line, recording->request->command.count);

	uint64_t tick = is_attached || recording->status_line.enabled ? TICK : OP_SECOND;
	uint64_t next_tick = now + tick;

	while (now < recording->sample_until) {
		uint64_t deadline = now < recording->sample_from ? recording->sample_from :
								   recording->sample_until;

		if (now >= recording->sample_from)
			start_or_pause(recording);
		op_collector_run(recording->collector, recording->clients.polled, OP_POLL_COUNT,
				 OP_MIN(deadline, next_tick));

		bool is_over = op_watch_handle_signals(&recording->watch);

		if (!is_over)
			serve_clients(recording);
		now = op_record_clock();
		if (is_over)
			break;
		if (now < next_tick)
			continue;
		next_tick = now + tick;
		if (has_lost_directory(recording) ||
		    (is_attached && !is_any_process_alive(recording)))
			break;
		show_status(recording, now);
	}
	leave_out_delay(recording);
	op_collector_stop(recording->collector);
	stop_listening(recording);
	recording->outcome.elapsed_ns = now - OP_MIN(now, recording->sample_from);
	op_status_line_deinit(&recording->status_line);
	if (recording->watch.tracer)
		stop_tracing(recording);
}

static void check_command_coverage(struct recording *recording)
{
	const struct op_child *child = &recording->child;
	struct op_totals totals = op_collector_status(recording->collector).totals;
	struct op_coverage coverage = {
		.used = { child->user_ns, child->system_ns },
		.changes_identity =
			op_command_changes_identity(recording->request->command.items[0]),
		.has_captured = op_collector_has_captured(recording->collector),
	};

	if (op_collector_sampled_time(recording->collector, &coverage.sampled_ns, &coverage.event))
		op_check_coverage(&coverage, &recording->plan, &totals, &recording->notices);
	else if (recording->plan.is_wall_time && coverage.changes_identity &&
		 !recording->plan.samples_whole_cpus)
		op_notify(&recording->notices, OP_WARNING,
			  "the kernel stops profiling a program that is setuid or setgid. Run "
			  "\"sudo operf --wall --system-wide\" around it");
}

static int finish(struct recording *recording, struct op_error *err)
{
	const struct op_child *child = &recording->child;

	if (has_lost_directory(recording))
		return op_fail(err,
			       "%s was removed while recording, and the samples with it; choose a "
			       "--session-dir that nothing cleans up",
			       recording->dir->path);
	if (recording->request->command.count && !child->pid &&
	    choose_start(recording->request) == OP_SAMPLE_AT_EXEC && !recording->was_paused) {
		recording->outcome.command_cpu_ns = child->user_ns + child->system_ns;
		if (recording->plan.target.kind == OP_TARGET_COMMAND)
			check_command_coverage(recording);
	}

	if (recording->request->command.count && !child->pid && child->exit_status)
		op_notify(&recording->notices, OP_NOTE, OP_COMMAND_FAILED " %d",
			  child->exit_status);

	int result =
		op_collector_finish(recording->collector, recording->outcome.command_cpu_ns, err);
	struct op_collector_status status = op_collector_status(recording->collector);

	recording->outcome.ledger = status.totals.ledger;
	op_print_outcome(recording->request, &recording->plan, &recording->outcome);
	fputs("\nProfiling done.\n", stderr);
	if (result == 0 && status.health.unwritten) {
		*err = status.health.failure;
		return -1;
	}
	return result;
}

static void release_session(struct recording *recording)
{
	struct op_error ignored;

	stop_listening(recording);
	op_tracer_destroy(op_take(&recording->watch.tracer));
	op_collector_destroy(op_take(&recording->collector));
	if (recording->dir && op_remove_temporary_sessions(recording->dir, &ignored) == 0)
		op_sweep_images(recording->dir);
	op_session_dir_close(op_take(&recording->dir));
}

int op_record(const struct op_recording_request *request)
{
	struct recording recording = {
		.request = request,
		.watch = { .child = &recording.child, .signal_fd = -1 },
		.notices = OP_NOTICES_INIT,
		.plan.cgroup_fd = -1,
	};
	struct op_error err;

	op_clients_init(&recording.clients);

	bool started = prepare(&recording, &err) == 0 && start(&recording, &err) == 0;

	if (started)
		collect(&recording);
	else if (recording.collector)
		op_collector_cancel(recording.collector);

	bool failed = !started || finish(&recording, &err) < 0;
	bool exec_failed = !started && recording.child.released && !recording.child.pid;

	if (failed)
		op_log("%s", err.message);
	release_session(&recording);
	op_plan_deinit(&recording.plan);
	op_child_deinit(&recording.child);

	int status = op_watch_finish(&recording.watch);

	if (!failed && !recording.watch.given_up_by)
		op_show_first_look(request->session_dir ?: OP_LOCAL_SESSION_DIR);
	op_vector_deinit(&recording.other_pids);
	op_notices_deinit(&recording.notices);
	return failed && !exec_failed ? OP_EXIT_OWN_FAILURE : status;
}
