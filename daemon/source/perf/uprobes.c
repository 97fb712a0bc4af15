#include "daemon/source/perf/uprobes.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "libop/event/tracefs.h"
#include "libutil/capabilities.h"
#include "libutil/descriptors.h"
#include "libutil/file.h"
#include "libutil/units.h"

#define DEFINITIONS "uprobe_events"

/* The kernel keeps a definition until its last event is closed, which may be just after our end. */
#define REMOVAL_PATIENCE (30 * OP_SECOND)
#define REMOVAL_INTERVAL OP_MILLISECOND

/* A definition that is not in use by then has been left behind. */
#define LONGEST_START OP_MINUTE

/* O_TRUNC would remove everyone's definitions. */
static int write_command(int tracefs_fd, const char *command)
{
	auto_close int fd = openat(tracefs_fd, DEFINITIONS, O_WRONLY | O_APPEND | O_CLOEXEC);

	return fd < 0 ? -1 : op_write_all(fd, command, strlen(command));
}

/* Adds the GROUP/NAME of each site whose group begins with the prefix. */
static void list_sites(int tracefs_fd, const char *prefix, struct op_words *names)
{
	auto_buffer struct op_buffer text = { 0 };

	op_read_file(tracefs_fd, DEFINITIONS, 16 * OP_MIB, &text);
	for (char *rest = op_buffer_text(&text); rest;) {
		char *line = strsep(&rest, "\n");
		const char *name = op_after_prefix(op_next_word(&line) ?: "", "p:");

		if (name && op_after_prefix(name, prefix))
			op_words_add(names, name);
	}
}

/* False if it is still in use. */
static bool remove_definition(int tracefs_fd, const char *name)
{
	auto_free char *command = op_format("-:%s\n", name);

	return write_command(tracefs_fd, command) == 0 || errno != EBUSY;
}

static void remove_group(int tracefs_fd, const char *group)
{
	const struct timespec interval = op_ns_timespec(REMOVAL_INTERVAL);
	uint64_t give_up_at = op_clock_ns(CLOCK_MONOTONIC) + REMOVAL_PATIENCE;
	auto_words struct op_words names = { 0 };

	list_sites(tracefs_fd, group, &names);
	op_each (name, &names) {
		while (!remove_definition(tracefs_fd, *name) &&
		       op_clock_ns(CLOCK_MONOTONIC) < give_up_at)
			nanosleep(&interval, NULL);
	}
}

/* A group's name has the time at which it was made, since a pid may be of another namespace. */
static char *make_group_name(void)
{
	return op_format(OP_PROBE_GROUP_PREFIX "%" PRIu64 "_%d", op_clock_ns(CLOCK_REALTIME),
			 getpid());
}

/* The kernel refuses to remove those that another of us is using. */
static void remove_abandoned(int tracefs_fd)
{
	auto_words struct op_words names = { 0 };

	list_sites(tracefs_fd, OP_PROBE_GROUP_PREFIX, &names);
	op_each (name, &names) {
		uint64_t made_at = strtoull(*name + strlen(OP_PROBE_GROUP_PREFIX), NULL, 10);

		if (made_at + LONGEST_START < op_clock_ns(CLOCK_REALTIME))
			remove_definition(tracefs_fd, *name);
	}
}

/* The owner of the file of definitions needs no capability to remove one. */
static void drop_capabilities(int tracefs_fd)
{
	struct stat status;

	if (fstatat(tracefs_fd, DEFINITIONS, &status, 0) == 0 && status.st_uid == geteuid() &&
	    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0)
		op_set_capabilities(0, 0);
}

__attribute__((noreturn)) static void run_remover(int tracefs_fd, int socket_fd, const char *group)
{
	sigset_t all;
	char nothing;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	drop_capabilities(tracefs_fd);
	prctl(PR_SET_NAME, "remove-probes");

	/*
	 * An inherited pipe or lock would keep others waiting, such as the command before its exec.
	 */
	op_close_all_but((const int[]){ tracefs_fd, socket_fd }, 2);
	TEMP_FAILURE_RETRY(read(socket_fd, &nothing, 1));
	remove_group(tracefs_fd, group);
	_exit(EXIT_SUCCESS);
}

/* It is a grandchild in a session of its own, so that it outlives our process group. */
static int start_remover(struct op_uprobes *uprobes, int tracefs_fd, const char *group,
			 struct op_error *err)
{
	int ends[2];
	int status = 0;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return op_fail_os(err, errno, "cannot start a process to remove the probes");

	auto_close int theirs = ends[1];
	pid_t child = fork();

	if (child == 0) {
		pid_t grandchild = setsid() < 0 ? -1 : fork();

		if (grandchild == 0)
			run_remover(tracefs_fd, theirs, group);
		_exit(grandchild < 0);
	}
	*uprobes = (struct op_uprobes){ true, ends[0] };
	if (child > 0)
		TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
	if (child < 0 || status != 0)
		return op_fail(err, "cannot start a process to remove the probes; raise ulimit -u");
	return 0;
}

/* A definition cannot have blanks in its path, so it gets that of a descriptor. */
static int define_sites(int tracefs_fd, const char *name, const struct op_event *event,
			struct op_error *err)
{
	auto_close int file_fd = open(event->setup.probed_file, O_PATH | O_CLOEXEC);
	auto_words struct op_words defined = { 0 };

	op_each (site, &event->setup.probe_sites) {
		auto_free char *command =
			op_format("p:%s /proc/self/fd/%d:0x%" PRIx64 "\n", name, file_fd, *site);

		if (file_fd >= 0 && write_command(tracefs_fd, command) == 0)
			continue;
		op_error_set(err, errno, "cannot set %s", event->name);
		op_error_append(err, "; that takes root, and a kernel with CONFIG_UPROBE_EVENTS");
		return -1;
	}

	/* On older kernels, each site has replaced the one before. */
	list_sites(tracefs_fd, name, &defined);
	if (defined.count != event->setup.probe_sites.count)
		return op_fail(err, "%s has %zu copies, and to probe them all takes Linux 5.4",
			       event->name, event->setup.probe_sites.count);
	return 0;
}

static int define_probe(int tracefs_fd, const char *group, size_t number, struct op_event *event,
			struct op_error *err)
{
	auto_free char *name = op_format("probe%02zu", number);
	auto_free char *whole_name = op_format("%s/%s", group, name);

	if (define_sites(tracefs_fd, whole_name, event, err) < 0)
		return -1;

	int64_t id = op_tracefs_read_id(tracefs_fd, group, name);

	if (id < 0)
		return op_fail_os(err, errno, "cannot read the id of %s", event->name);
	event->setup.encodings.items[0].config[0] = (uint64_t)id;
	return 0;
}

int op_uprobes_define(struct op_uprobes *uprobes, struct op_event_list *events,
		      struct op_error *err)
{
	bool has_probes = false;

	op_each (event, events)
		has_probes |= event->setup.probed_file != NULL;
	if (!has_probes)
		return 0;

	auto_close int tracefs_fd = op_tracefs_open("", err);
	auto_free char *group = make_group_name();

	if (tracefs_fd < 0 || start_remover(uprobes, tracefs_fd, group, err) < 0)
		return -1;
	remove_abandoned(tracefs_fd);
	for (size_t i = 0; i < events->count; i++) {
		if (events->items[i].setup.probed_file &&
		    define_probe(tracefs_fd, group, i, &events->items[i], err) < 0)
			return -1;
	}
	return 0;
}

/* The remover closes its end when it is done. */
void op_uprobes_remove(struct op_uprobes *uprobes)
{
	char nothing;

	if (!uprobes->are_defined)
		return;
	shutdown(uprobes->remover_fd, SHUT_WR);
	TEMP_FAILURE_RETRY(read(uprobes->remover_fd, &nothing, 1));
	op_close(&uprobes->remover_fd);
	uprobes->are_defined = false;
}
