#include "daemon/service/service.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>
#include <syslog.h>

#include "daemon/collect/collector.h"
#include "daemon/common/clock.h"
#include "daemon/common/signals.h"
#include "daemon/control/clients.h"
#include "daemon/service/privileges.h"
#include "libop/session/write/image_sweep.h"
#include "libutil/descriptors.h"
#include "libutil/file.h"
#include "libutil/log.h"
#include "libutil/units.h"

#define LOG_FILE "oprofiled.log"
#define DUMP_MARKER "complete_dump"
#define CHECK_INTERVAL OP_SECOND

struct service {
	const struct op_service_request *request;
	struct op_notices notices;
	struct op_plan plan;
	struct op_session_dir *dir;
	struct op_collector *collector;
	struct op_clients clients;
	bool ending;
	int ended_by; /* the client that asked for the shutdown and awaits a reply, or -1 */
};

static int open_log(const struct service *service, struct op_error *err)
{
	auto_close int fd =
		op_append_private(service->dir->samples_fd, LOG_FILE, &service->dir->ownership);

	if (fd < 0)
		return op_fail_os(err, errno, "cannot write %s/" OP_SAMPLES_DIR "/" LOG_FILE,
				  service->dir->path);
	dup2(fd, STDERR_FILENO);
	op_log_set_timestamps(true);
	return 0;
}

static int listen_for_clients(struct service *service, struct op_error *err)
{
	int *fd = &service->clients.polled[OP_POLL_LISTENER].fd;

	op_close(fd);
	*fd = op_control_listen(service->dir, OP_DAEMON, err);
	return *fd < 0 ? -1 : 0;
}

static int set_up(struct service *service, struct op_error *err)
{
	static const int signals[] = { SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2, 0 };
	const struct op_service_request *request = service->request;
	struct op_ownership ownership = op_own_files();
	struct op_target system = { OP_TARGET_SYSTEM, .pid = -1 };

	if ((service->clients.polled[OP_POLL_SIGNALS].fd = op_signals_open(signals, err)) < 0 ||
	    op_settings_share(&request->settings, &ownership, err) < 0 ||
	    op_plan_init(&service->plan, &request->settings, system, &service->notices, err) < 0 ||
	    !(service->dir = op_session_dir_open(request->session_dir, &ownership, err)) ||
	    listen_for_clients(service, err) < 0 ||
	    op_drop_privileges(service->dir, &service->plan, err) < 0)
		return -1;

	struct op_collector_options options = {
		.settings = &request->settings,
		.plan = &service->plan,
		.dir = service->dir,
		.session = OP_CURRENT_SESSION,
		.command_line = request->command_line,
		.notices = &service->notices,
	};

	service->collector = op_collector_create(&options, err);
	if (!service->collector)
		return -1;
	if (!request->settings.starts_paused)
		op_collector_start(service->collector);
	return 0;
}

/* Detaches: redirects messages from the caller's stderr to the log, and signals readiness. */
static int leave_caller(struct service *service, int ready_fd, struct op_error *err)
{
	auto_close int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
	op_auto(op_notice_list_deinit) struct op_notice_list so_far = { 0 };

	if (nothing < 0 || chdir("/") < 0)
		return op_fail_os(err, errno, "cannot detach");
	if (open_log(service, err) < 0)
		return -1;
	dup2(nothing, STDIN_FILENO);
	dup2(nothing, STDOUT_FILENO);
	op_notices_catch_up(&service->notices, &so_far);
	op_each (notice, &so_far)
		op_log("%s", notice->text);
	return op_write_all(ready_fd, "", 1) < 0 && errno != EPIPE ?
		       op_fail_os(err, errno, "cannot detach") :
		       0;
}

static void report_status(struct service *service, int client)
{
	struct op_collector_status status = op_collector_status(service->collector);
	const struct op_ledger *ledger = &status.totals.ledger;
	auto_buffer struct op_buffer text = { 0 };
	size_t index = 0;

	op_buffer_printf(&text, "Daemon %s: pid %d\n",
			 op_collector_is_sampling(service->collector) ? "running" : "paused",
			 getpid());
	op_each (event, &service->plan.events) {
		auto_free char *summary = op_event_summary(event);
		uint64_t samples = status.totals.samples[index++];

		op_buffer_printf(&text, "Sampling %s: %" PRIu64 " %s\n", summary, samples,
				 op_plural(samples, "sample", "samples"));
	}
	op_buffer_printf(&text, "Samples received: %" PRIu64 "\n", ledger->counts[OP_RECEIVED]);
	op_buffer_printf(&text, "Samples stored: %" PRIu64 "\n", ledger->counts[OP_STORED]);
	op_buffer_printf(&text, "Samples filtered: %" PRIu64 "\n", ledger->counts[OP_FILTERED]);
	op_buffer_printf(&text, "Samples lost: %" PRIu64 "\n", op_ledger_missing(ledger));
	if (status.health.failing)
		op_buffer_printf(&text, "Writing fails: %s\n", status.health.failure.message);
	op_control_reply(client, op_buffer_text(&text));
}

/* Also creates complete_dump, which OProfile's scripts wait for after a dump. */
static void conclude_dump(void *context, int client, const struct op_error *err)
{
	const struct op_session_dir *dir = context;
	auto_close int marker = err ? -1 : op_create_private(dir->fd, DUMP_MARKER, &dir->ownership);

	if (marker >= 0)
		dprintf(marker, "1\n");
	if (client >= 0)
		op_control_conclude(client, err);
}

static void ask_recorder(struct service *service, enum op_recorder_action action, const char *name,
			 int client)
{
	struct op_recorder_request request = { action, name, conclude_dump, service->dir, client };

	op_collector_request(service->collector, &request);
}

static void stop_sampling(struct service *service, int client)
{
	op_collector_stop(service->collector);
	ask_recorder(service, OP_RECORDER_SYNC, NULL, client);
}

/* Takes ownership of the client's socket. */
static void serve_client(struct service *service, int client)
{
	struct op_control_request request;
	struct op_error err;

	if (op_control_receive(client, service->dir, &request, &err) < 0 ||
	    (request.verb == OP_VERB_SAVE &&
	     op_session_check_new_name(service->dir, request.argument, &err) < 0)) {
		op_control_conclude(client, &err);
		return;
	}
	switch (request.verb) {
	case OP_VERB_START:
		op_collector_start(service->collector);
		op_control_conclude(client, NULL);
		break;
	case OP_VERB_STOP:
		stop_sampling(service, client);
		break;
	case OP_VERB_DUMP:
		ask_recorder(service, OP_RECORDER_SYNC, NULL, client);
		break;
	case OP_VERB_RESET:
		ask_recorder(service, OP_RECORDER_RESET, NULL, client);
		break;
	case OP_VERB_SAVE:
		ask_recorder(service, OP_RECORDER_SAVE, request.argument, client);
		break;
	case OP_VERB_MARK:
		op_collector_mark(service->collector, request.argument);
		op_control_conclude(client, NULL);
		break;
	case OP_VERB_SHUTDOWN:
		service->ending = true;
		service->ended_by = client;
		break;
	default:
		report_status(service, client);
	}
}

static void handle_signals(struct service *service)
{
	struct signalfd_siginfo info;
	struct op_error err;

	for (int number;
	     (number = op_signals_next(service->clients.polled[OP_POLL_SIGNALS].fd, &info));) {
		if (number == SIGUSR1)
			op_collector_start(service->collector);
		else if (number == SIGUSR2)
			stop_sampling(service, -1);
		else if (number != SIGHUP)
			service->ending = true;
		else if (!service->request->foreground && open_log(service, &err) < 0)
			op_log("%s", err.message);
	}
}

/* opcontrol finds the daemon by the directory's path, so exit if that no longer leads to us. */
static int check_directory(struct service *service, struct op_error *err)
{
	enum op_session_dir_state state = op_session_dir_state(service->dir);

	if (state != OP_DIR_IN_PLACE)
		return op_fail(err,
			       "%s was %s, so the daemon ends; opcontrol --start starts another",
			       service->dir->path, state == OP_DIR_MOVED ? "moved" : "removed");
	if (op_control_exists(service->dir, OP_DAEMON))
		return 0;
	op_log("the control socket was removed, and is made again");
	return listen_for_clients(service, err);
}

static int serve_until_ended(struct service *service, struct op_error *err)
{
	while (!service->ending) {
		op_collector_run(service->collector, service->clients.polled, OP_POLL_COUNT,
				 op_record_clock() + CHECK_INTERVAL);
		handle_signals(service);
		for (int client;
		     !service->ending && (client = op_clients_take_next(&service->clients)) >= 0;)
			serve_client(service, client);
		if (check_directory(service, err) < 0) {
			/* Use syslog, since our log file may have gone with the directory. */
			if (!service->request->foreground)
				syslog(LOG_DAEMON | LOG_ERR, "%s", err->message);
			return -1;
		}
	}
	return 0;
}

static int serve(struct service *service, struct op_error *err)
{
	struct op_error later;

	op_log("%s as process %d, recording into %s",
	       service->request->settings.starts_paused ? "paused" : "sampling", getpid(),
	       service->dir->path);

	int result = serve_until_ended(service, err);

	if (op_collector_finish(service->collector, 0, result < 0 ? &later : err) < 0)
		result = -1;

	struct op_ledger ledger = op_collector_status(service->collector).totals.ledger;

	op_log("ending: %s stored, %s lost", op_show_samples(ledger.counts[OP_STORED]).text,
	       op_show_count(op_ledger_missing(&ledger)).text);
	return result;
}

static int run_daemon(const struct op_service_request *request, int ready_fd)
{
	struct service service = {
		.request = request,
		.notices = OP_NOTICES_INIT,
		.plan.cgroup_fd = -1,
		.ended_by = -1,
	};
	struct op_error err;

	op_clients_init(&service.clients);

	bool failed = set_up(&service, &err) < 0 ||
		      (ready_fd >= 0 && leave_caller(&service, ready_fd, &err) < 0) ||
		      serve(&service, &err) < 0;

	if (failed)
		op_log("%s", err.message);
	op_collector_destroy(service.collector);
	if (service.dir) {
		if (op_session_dir_state(service.dir) != OP_DIR_REMOVED)
			op_control_remove(service.dir, OP_DAEMON);
		op_sweep_images(service.dir);
	}
	op_session_dir_close(service.dir);
	op_plan_deinit(&service.plan);
	if (service.ended_by >= 0)
		op_control_conclude(service.ended_by, failed ? &err : NULL);
	op_clients_deinit(&service.clients);
	op_close(&service.clients.polled[OP_POLL_SIGNALS].fd);
	op_notices_deinit(&service.notices);
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

int op_serve(const struct op_service_request *request)
{
	int ends[2];
	char ready;
	int status = 0;

	if (request->foreground)
		return run_daemon(request, -1);

	/* If the daemon kept an inherited pipe open, its reader would never see the end of it. */
	op_close_all_but((const int[]){ STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO }, 3);

	pid_t daemon = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();

	if (daemon < 0) {
		op_log("cannot start the daemon: %s", strerror(errno));
		return EXIT_FAILURE;
	}
	close(ends[daemon ? 1 : 0]);
	if (!daemon) {
		setsid();
		return run_daemon(request, ends[1]);
	}
	if (TEMP_FAILURE_RETRY(read(ends[0], &ready, 1)) == 1)
		return EXIT_SUCCESS;
	if (waitpid(daemon, &status, 0) > 0 && WIFSIGNALED(status))
		op_log("the daemon was killed while starting: %s", strsignal(WTERMSIG(status)));
	return EXIT_FAILURE;
}
