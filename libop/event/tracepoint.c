#include "libop/event/tracepoint.h"

#include <strings.h>

#include "libop/event/tracefs.h"
#include "libutil/directory.h"
#include "libutil/nearest.h"

#define DIGITS "0123456789"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_-" DIGITS

size_t op_tracepoint_measure(const char *spec)
{
	size_t subsystem = strspn(spec, NAME_CHARACTERS);
	const char *name = spec + subsystem + 1;
	size_t length = subsystem && spec[subsystem] == ':' ? strspn(name, NAME_CHARACTERS) : 0;

	if (!length || (name[length] && name[length] != ':') || strspn(name, DIGITS) == length ||
	    strncasecmp(name, "0x", 2) == 0)
		return 0;
	return subsystem + 1 + length;
}

/* The entries of the ftrace subsystem are the record formats of its tracers, and not events. */
static void list_subsystem(int tracefs_fd, const char *subsystem, struct op_words *names)
{
	auto_free char *directory = op_format("events/%s", subsystem);
	auto_words struct op_words files = { 0 };

	if (strcmp(subsystem, "ftrace") == 0 || op_after_prefix(subsystem, OP_PROBE_GROUP_PREFIX))
		return;
	op_list_directory(tracefs_fd, directory, &files);
	op_each (file, &files) {
		if (strcmp(*file, "enable") != 0 && strcmp(*file, "filter") != 0)
			op_vector_push(names, op_format("%s:%s", subsystem, *file));
	}
}

int op_tracepoints_list(const char *root, struct op_words *names, struct op_error *err)
{
	auto_close int tracefs_fd = op_tracefs_open(root, err);
	auto_words struct op_words subsystems = { 0 };

	if (tracefs_fd < 0)
		return -1;
	op_list_directory(tracefs_fd, "events", &subsystems);
	op_each (subsystem, &subsystems)
		list_subsystem(tracefs_fd, *subsystem, names);
	op_words_sort(names);
	return 0;
}

static int describe(int tracefs_fd, const char *name, struct op_event *event, struct op_error *err)
{
	auto_free char *subsystem = op_strndup(name, strcspn(name, ":"));
	int64_t id = op_tracefs_read_id(tracefs_fd, subsystem, name + strlen(subsystem) + 1);

	if (id < 0)
		return op_fail(err, "its id in tracefs cannot be read (%s); run this as root",
			       strerror(errno));
	op_event_describe_traced(event, name, "A tracepoint of the kernel");
	event->setup.encodings.items[0].config[0] = (uint64_t)id;
	return 0;
}

int op_tracepoint_resolve(const char *root, const char *name, struct op_event *event,
			  struct op_error *err)
{
	auto_close int tracefs_fd = op_tracefs_open(root, err);
	auto_free char *wanted = op_strndup(name, strcspn(name, ":"));
	auto_words struct op_words subsystems = { 0 };
	auto_words struct op_words names = { 0 };
	op_auto(op_nearest_deinit) struct op_nearest nearest = { .wanted = name };

	if (tracefs_fd < 0)
		return -1;
	op_list_directory(tracefs_fd, "events", &subsystems);
	op_each (subsystem, &subsystems) {
		if (strcasecmp(*subsystem, wanted) == 0)
			list_subsystem(tracefs_fd, *subsystem, &names);
	}
	if (!names.count)
		return op_fail_as(err, OP_ERROR_NOT_FOUND,
				  "this kernel has no tracepoints under %s", wanted);
	op_each (listed, &names) {
		if (strcasecmp(*listed, name) == 0)
			return describe(tracefs_fd, *listed, event, err);
		op_nearest_offer(&nearest, *listed);
	}
	op_error_set(err, 0, "this kernel has no such tracepoint");
	op_nearest_suggest(&nearest, err);
	op_error_append(err, "; ophelp --search=%s: lists them", wanted);
	return -1;
}
