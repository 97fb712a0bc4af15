#include "daemon/opcontrol/actions.h"

#include <pwd.h>
#include <spawn.h>
#include <sys/wait.h>

#include "daemon/control/socket.h"
#include "daemon/source/perf/sampler.h"
#include "libop/event/listing.h"
#include "libop/image/kernel/kallsyms.h"
#include "libop/session/write/image_sweep.h"
#include "libutil/log.h"
#include "libutil/path.h"

#define SETTINGS_FILE "daemonrc"
#define PENDING_FILE "daemonrc_new"

struct controller {
	const struct op_control_command *command;
	struct op_key_file rc; /* the settings of the running daemon, or of the next one */
	struct op_buffer daemon_status;
	bool daemon_runs;
	struct op_error timeout_error; /* its code is ETIMEDOUT once the daemon fails to answer */
};

static char *settings_path(const char *name)
{
	const char *home = getenv("HOME");

	if (!home || !*home) {
		const struct passwd *user = getpwuid(geteuid());

		home = user ? user->pw_dir : "/root";
	}
	return op_format("%s/.oprofile/%s", home, name);
}

static const char *session_dir(const struct op_key_file *rc)
{
	return op_key_file_get(rc, OP_KEY_SESSION_DIR, OP_SYSTEM_SESSION_DIR);
}

static int call(const struct controller *controller, enum op_verb verb, struct op_error *err)
{
	return op_control_call(session_dir(&controller->rc), OP_DAEMON, verb,
			       controller->command->save_name, NULL, err);
}

static int find_daemon(struct controller *controller, struct op_error *err)
{
	if (controller->timeout_error.code) {
		*err = controller->timeout_error;
		return -1;
	}
	controller->daemon_status.count = 0;
	controller->daemon_runs =
		op_control_call(session_dir(&controller->rc), OP_DAEMON, OP_VERB_STATUS, NULL,
				&controller->daemon_status, err) == 0;
	if (controller->daemon_runs || err->code == ESRCH)
		return 0;
	if (err->code == ETIMEDOUT) {
		controller->daemon_runs = true;
		controller->timeout_error = *err;
	}
	return -1;
}

/* Settings changed while a daemon ran wait in daemonrc_new, and apply once it has exited. */
static int load_settings(struct controller *controller, struct op_error *err)
{
	auto_free char *path = settings_path(SETTINGS_FILE);
	auto_free char *pending = settings_path(PENDING_FILE);
	struct op_error unreachable;

	op_key_file_deinit(&controller->rc);
	if (op_key_file_read(&controller->rc, path, err) < 0)
		return -1;
	if (find_daemon(controller, &unreachable) < 0 || controller->daemon_runs ||
	    rename(pending, path) < 0)
		return 0;
	return load_settings(controller, err);
}

static int save_settings(struct controller *controller, struct op_error *err)
{
	const struct op_setup_changes *changes = &controller->command->changes;
	auto_free char *path =
		settings_path(controller->daemon_runs ? PENDING_FILE : SETTINGS_FILE);
	const char *latest = access(path, F_OK) == 0 ? path : controller->rc.path;
	op_auto(op_key_file_deinit) struct op_key_file changed = { 0 };
	op_auto(op_settings_deinit) struct op_settings checked = { 0 };

	if (op_key_file_read(&changed, latest, err) < 0 ||
	    op_setup_apply(&changed, changes, err) < 0 ||
	    op_setup_to_settings(&changed, &checked, err) < 0 ||
	    op_key_file_write(&changed, path, err) < 0)
		return -1;
	if (!controller->daemon_runs)
		return op_setup_apply(&controller->rc, changes, err);
	op_log("the running daemon keeps its settings; the new ones apply after opcontrol "
	       "--shutdown");
	return 0;
}

static int check_machine(const struct controller *controller, struct op_error *err)
{
	op_auto(op_settings_deinit) struct op_settings settings = { 0 };
	op_auto(op_notices_deinit) struct op_notices notices = OP_NOTICES_INIT;
	op_auto(op_plan_deinit) struct op_plan plan = { .cgroup_fd = -1 };
	op_auto(op_sampler_deinit) struct op_sampler sampler = { 0 };
	struct op_target system = { OP_TARGET_SYSTEM, .pid = -1 };
	uint64_t text_start;

	if (op_setup_to_settings(&controller->rc, &settings, err) < 0 ||
	    op_plan_init(&plan, &settings, system, &notices, err) < 0 ||
	    op_sampler_init(&sampler, &plan, OP_SAMPLE_WHEN_ENABLED, &notices, err) < 0)
		return -1;
	if (op_kallsyms_text_start("", &text_start, err) < 0)
		op_log("kernel samples will have no names: %s", err->message);

	/* If the directory does not exist yet, check that its nearest ancestor is writable. */
	auto_free char *place = op_absolute_path(session_dir(&controller->rc));

	while (access(place, F_OK) < 0 && errno == ENOENT && strrchr(place, '/') > place)
		*strrchr(place, '/') = '\0';
	if (access(place, W_OK) < 0 && errno != ENOENT)
		return op_fail(err, "cannot write to %s: %s; choose another --session-dir", place,
			       strerror(errno));
	op_log("this machine is ready to profile");
	return 0;
}

static int spawn_daemon(const struct controller *controller, struct op_error *err)
{
	auto_free char *directory = op_program_directory();
	auto_words struct op_words arguments = { 0 };
	op_auto(op_settings_deinit) struct op_settings settings = { 0 };
	int status;
	pid_t pid;

	if (op_setup_to_settings(&controller->rc, &settings, err) < 0)
		return -1;
	if (!settings.events.count)
		printf("Using default event: cycles:0:0:1:1\n");
	fflush(stdout);

	op_vector_push(&arguments, op_format("%s/oprofiled", directory));
	if (controller->command->verbose)
		op_words_add(&arguments, "--verbose=all");
	op_setup_to_arguments(&controller->rc, &arguments);
	op_words_add(&arguments, "--paused");
	op_vector_push(&arguments, NULL);
	signal(SIGCHLD, SIG_DFL);

	int failure = posix_spawn(&pid, arguments.items[0], NULL, NULL, arguments.items, environ);

	if (failure)
		return op_fail_os(err, failure, "cannot run %s, which belongs beside opcontrol",
				  arguments.items[0]);
	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0 || status != 0)
		return op_fail(err, "the daemon did not start");
	printf("Daemon started.\n");
	return 0;
}

static int start(const struct controller *controller, struct op_error *err)
{
	if (!controller->daemon_runs && spawn_daemon(controller, err) < 0)
		return -1;
	if (controller->command->action == OP_ACTION_START_DAEMON) {
		if (controller->daemon_runs)
			op_log("the daemon is running already");
		return 0;
	}
	if (!controller->daemon_runs && op_setup_starts_paused(&controller->rc)) {
		printf("Profiler paused; opcontrol --start sets it going.\n");
		return 0;
	}
	if (call(controller, OP_VERB_START, err) < 0)
		return -1;
	printf("Profiler running.\n");
	return 0;
}

static int stop(struct controller *controller, struct op_error *err)
{
	bool ends = controller->command->action != OP_ACTION_STOP;

	if (!controller->daemon_runs) {
		if (controller->command->action != OP_ACTION_DEINIT)
			op_log("the daemon is not running");
		return 0;
	}
	if (call(controller, ends ? OP_VERB_SHUTDOWN : OP_VERB_STOP, err) < 0)
		return -1;
	printf("Stopping profiling.\n%s", ends ? "Killing daemon.\n" : "");
	return ends ? load_settings(controller, err) : 0;
}

/* Implements --reset and --save. */
static int retire_session(const struct controller *controller, struct op_error *err)
{
	const char *name = controller->command->save_name;
	const char *path = session_dir(&controller->rc);
	auto_free char *current = op_format("%s/" OP_SAMPLES_DIR "/" OP_CURRENT_SESSION, path);

	if (controller->daemon_runs) {
		if (call(controller, name ? OP_VERB_SAVE : OP_VERB_RESET, err) < 0)
			return -1;
		printf("Signalling daemon... done\n");
		return 0;
	}
	if (access(current, F_OK) < 0 && errno == ENOENT) {
		if (name)
			op_log("there is no current session to save in %s", path);
		return 0;
	}

	struct op_session_dir *dir = op_session_dir_open(path, NULL, err);

	if (!dir)
		return -1;

	int result = name ? op_session_rename(dir, OP_CURRENT_SESSION, name, err) :
			    op_session_remove(dir, OP_CURRENT_SESSION, err);

	op_sweep_images(dir);
	op_session_dir_close(dir);
	return result;
}

static int list_events(struct op_error *err)
{
	auto_catalogue struct op_catalogue catalogue = { 0 };
	op_auto(op_listing_deinit) struct op_listing listing = { 0 };

	if (op_catalogue_load(&catalogue, "", err) < 0)
		return -1;
	op_listing_init(&listing, &catalogue, &(struct op_words){ 0 });
	op_listing_print(&listing, stdout);
	return 0;
}

/* OProfile's lines come first; the daemon's live counts follow them. */
static int print_status(struct controller *controller, struct op_error *err)
{
	op_auto(op_settings_deinit) struct op_settings checked = { 0 };

	if (find_daemon(controller, err) < 0 ||
	    op_setup_to_settings(&controller->rc, &checked, err) < 0)
		return -1;

	char *counts = op_buffer_text(&controller->daemon_status);

	printf("%s\n", controller->daemon_runs ? strsep(&counts, "\n") : "Daemon not running");
	op_setup_print(&controller->rc, stdout);
	fputs(counts ?: "", stdout);
	return 0;
}

static int act(struct controller *controller, struct op_error *err)
{
	switch (controller->command->action) {
	case OP_ACTION_INIT:
		return check_machine(controller, err);
	case OP_ACTION_START_DAEMON:
	case OP_ACTION_START:
		return start(controller, err);
	case OP_ACTION_DUMP:
		return call(controller, OP_VERB_DUMP, err);
	case OP_ACTION_STOP:
	case OP_ACTION_SHUTDOWN:
	case OP_ACTION_DEINIT:
		return stop(controller, err);
	case OP_ACTION_RESET:
	case OP_ACTION_SAVE:
		return retire_session(controller, err);
	default:
		return 0;
	}
}

static int run(struct controller *controller, struct op_error *err)
{
	const struct op_control_command *command = controller->command;
	const struct op_setup_changes *changes = &command->changes;
	const char *chosen_dir = op_key_file_get(&changes->values, OP_KEY_SESSION_DIR, NULL);
	bool has_changes = changes->events.count || changes->values.count;
	bool only_directory = chosen_dir && !changes->events.count && changes->values.count == 1;
	bool starts =
		command->action == OP_ACTION_START || command->action == OP_ACTION_START_DAEMON;
	bool overrides_directory = !starts && only_directory && !command->setup &&
				   (command->action || command->status);

	if (command->setup && !has_changes)
		return op_fail(err, "--setup needs a setting, such as --event=default");
	if (has_changes && command->action && !starts && !overrides_directory)
		return op_fail(err, "settings go alone, or with --start or --start-daemon");
	if (command->action == OP_ACTION_LIST_EVENTS)
		return list_events(err);
	if (load_settings(controller, err) < 0)
		return -1;

	bool names_other_dir = chosen_dir && strcmp(chosen_dir, session_dir(&controller->rc)) != 0;
	bool changes_nothing = only_directory && !names_other_dir;

	if (starts && controller->daemon_runs && names_other_dir)
		return op_fail(err, "a daemon is recording into %s; run opcontrol --shutdown first",
			       session_dir(&controller->rc));

	/* A timeout of the old directory's daemon says nothing about the new one's. */
	if (only_directory && names_other_dir)
		controller->timeout_error.code = 0;
	if (overrides_directory)
		op_key_file_set(&controller->rc, OP_KEY_SESSION_DIR, chosen_dir);
	else if (has_changes && !(changes_nothing && starts) && save_settings(controller, err) < 0)
		return -1;
	if (command->action > OP_ACTION_INIT && find_daemon(controller, err) < 0)
		return -1;
	if (act(controller, err) < 0)
		return -1;
	return command->status ? print_status(controller, err) : 0;
}

int op_control_run(const struct op_control_command *command, struct op_error *err)
{
	struct controller controller = { .command = command };
	int result = run(&controller, err);

	op_key_file_deinit(&controller.rc);
	op_buffer_deinit(&controller.daemon_status);
	return result;
}
