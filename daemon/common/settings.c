#include "daemon/common/settings.h"

#include <grp.h>
#include <strings.h>

#include "libop/event/event.h"
#include "libutil/log.h"
#include "libutil/path.h"
#include "libutil/units.h"

#define SHORTEST_WINDOW (10 * OP_MILLISECOND)
#define LONGEST_WINDOW OP_HOUR

const struct poptOption op_recording_options[] = {
	OP_SWITCH("wall", OP_OPTION_WALL,
		  "record where threads wait too, and for whom; this includes whole stacks"),
	OP_SWITCH("arguments", OP_OPTION_ARGUMENTS,
		  "store each process with its arguments (on for operf, off for the daemon)"),
	OP_SWITCH_WITH_LETTER(
		"branches", 'b', OP_OPTION_BRANCHES,
		"record the last branches taken before each sample; this needs LBR or BRBE"),
	OP_SWITCH("paused", OP_OPTION_PAUSED,
		  "take no samples until operf --resume, a further opcontrol --start, or SIGUSR1"),
	OP_VALUE("frequency", 'F', OP_OPTION_FREQUENCY, "HZ",
		 "samples a second for events that have no count (default 997)"),
	OP_VALUE("window", 0, OP_OPTION_WINDOW, "TIME",
		 "how often samples are written (default 1s for operf, 10s for the daemon)"),
	OP_VALUE("cgroup", 0, OP_OPTION_CGROUP, "PATH",
		 "sample only this cgroup and those below it, or \"all\""),
	OP_VALUE("group", 0, OP_OPTION_GROUP, "NAME",
		 "let this group read the session directory, or \"none\""),
	OP_VALUE("unwind", 0, OP_OPTION_UNWIND, "auto|fp",
		 "fp: let the kernel walk stacks, by frame pointers only"),
	OP_VALUE("stack-size", 0, OP_OPTION_STACK_SIZE, "SIZE",
		 "how much stack to copy with each sample (default 32K, at most 63K)"),
	OP_LATER_VALUE("runtimes", OP_OPTION_RUNTIMES, "auto|none",
		       "none: do not record the functions of Python, Ruby, PHP, Java and node"),
	OP_VALUE("keep", 0, OP_OPTION_KEEP, "TIME",
		 "drop samples older than this, or \"all\" to keep them (the default)"),
	OP_VALUE("max-size", 0, OP_OPTION_MAX_SIZE, "SIZE",
		 "drop the oldest samples so that the session and its images stay below this, or "
		 "\"none\" (the default)"),
	POPT_TABLEEND
};

static int find_group(const char *name, gid_t *gid, struct op_error *err)
{
	const struct group *group = getgrnam(name);
	uint64_t number;

	if (group)
		*gid = group->gr_gid;
	else if (op_parse_number(name, 0, UINT32_MAX - 1, &number, err) == 0)
		*gid = (gid_t)number;
	else
		return op_fail(err, "there is no group \"%s\"; \"getent group\" lists them", name);
	return 0;
}

static bool means_unset(const char *value)
{
	return !*value || strcasecmp(value, "none") == 0 || strcasecmp(value, "all") == 0;
}

static void set_images(struct op_settings *settings, const char *list)
{
	op_words_deinit(&settings->images);
	if (!means_unset(list))
		op_words_add_list(&settings->images, list);

	/* The kernel reports paths with their symlinks resolved. */
	op_each (image, &settings->images) {
		auto_free char *resolved = realpath(*image, NULL);

		if (resolved)
			op_replace_string(image, resolved);
	}
}

static int set_vmlinux(struct op_settings *settings, const char *path, struct op_error *err)
{
	op_replace_string(&settings->vmlinux, NULL);
	if (strcasecmp(path, "none") == 0)
		return 0;
	if (!*path)
		return op_fail(err, "the path is empty");
	settings->vmlinux = op_absolute_path(path);
	return 0;
}

static int set_stacks(struct op_settings *settings, int id, const char *value, struct op_error *err)
{
	static const char *const methods[] = { "auto", "fp", NULL };
	uint64_t depth = 1;
	int method;

	switch (id) {
	case OP_OPTION_CALLGRAPH:
		if (value && op_parse_number(value, 0, UINT32_MAX, &depth, err) < 0)
			return -1;
		settings->stacks = depth;
		return 0;
	case OP_OPTION_UNWIND:
		method = op_parse_choice(value, methods, err);
		settings->frame_pointers_only = method == 1;
		return method < 0 ? -1 : 0;
	default:
		if (op_parse_size(value, &settings->stack_size, err) < 0)
			return -1;
		if (settings->stack_size < OP_KIB || settings->stack_size > 64 * OP_KIB)
			return op_fail(err, "the kernel copies from 1K to 63K");
		settings->stack_size = OP_MIN(settings->stack_size, 63 * OP_KIB) & ~UINT64_C(7);
		return 0;
	}
}

static int set_runtimes(struct op_settings *settings, const char *value, struct op_error *err)
{
	static const char *const choices[] = { "auto", "none", NULL };
	int choice = op_parse_choice(value, choices, err);

	settings->ignores_runtimes = choice == 1;
	return choice < 0 ? -1 : 0;
}

static int set_keep(struct op_bounds *bounds, const char *value, struct op_error *err)
{
	bounds->keep_ns = 0;
	if (means_unset(value))
		return 0;
	if (op_parse_time(value, &bounds->keep_ns, err) < 0)
		return -1;
	if (bounds->keep_ns < OP_SECOND)
		return op_fail(err, "keep at least 1s; \"all\" drops nothing");
	return 0;
}

static int set_max_size(struct op_bounds *bounds, const char *value, struct op_error *err)
{
	bounds->max_size = 0;
	if (means_unset(value))
		return 0;
	if (op_parse_size(value, &bounds->max_size, err) < 0)
		return -1;
	if (bounds->max_size < 64 * OP_KIB)
		return op_fail(err, "give at least 64K, with a unit; \"none\" sets no bound");
	return 0;
}

static int set_switch(struct op_settings *settings, int id, const char *value, struct op_error *err)
{
	static const char *const words[] = { "off", "on", "0", "1", NULL };
	int choice = value && !*value ? 0 : op_parse_choice(value ?: "on", words, err);

	if (choice < 0)
		return -1;
	if (id == OP_OPTION_WALL)
		settings->wall = choice % 2;
	else if (id == OP_OPTION_BRANCHES)
		settings->branches = choice % 2;
	else if (id == OP_OPTION_PAUSED)
		settings->starts_paused = choice % 2;
	else if (choice % 2)
		settings->separation |= OP_KEEP_ARGUMENTS;
	else
		settings->separation &= ~(unsigned)OP_KEEP_ARGUMENTS;
	return 0;
}

static int set_verbose(const char *list, struct op_error *err)
{
	static const char *const topics[] = { "all",	"debug", "record", "convert",
					      "misc",	"sfile", "arcs",   "samples",
					      "module", "ext",	 NULL };
	unsigned chosen;

	if (list && op_parse_choices(list, topics, &chosen, err) < 0)
		return -1;
	op_log_set_verbose(true);
	return 0;
}

int op_settings_apply(struct op_settings *settings, int id, const char *value, struct op_error *err)
{
	gid_t gid;

	switch (id) {
	case OP_OPTION_EVENTS:
		op_event_split_list(&settings->events, value);
		return 0;
	case OP_OPTION_FREQUENCY:
		return op_parse_number(value, 1, OP_SECOND, &settings->frequency, err);
	case OP_OPTION_WINDOW:
		if (op_parse_time(value, &settings->window_ns, err) < 0)
			return -1;
		if (settings->window_ns < SHORTEST_WINDOW || settings->window_ns > LONGEST_WINDOW)
			return op_fail(err, "a window lasts from 10ms to 1h");
		settings->is_window_given = true;
		return 0;
	case OP_OPTION_WALL:
	case OP_OPTION_BRANCHES:
	case OP_OPTION_PAUSED:
	case OP_OPTION_ARGUMENTS:
		return set_switch(settings, id, value, err);
	case OP_OPTION_CGROUP:
		op_replace_string(&settings->cgroup, means_unset(value) ? NULL : value);
		return 0;
	case OP_OPTION_GROUP:
		if (strcasecmp(value, "none") == 0 || !*value)
			value = NULL;
		op_replace_string(&settings->group, value);
		return value ? find_group(value, &gid, err) : 0;
	case OP_OPTION_CALLGRAPH:
	case OP_OPTION_UNWIND:
	case OP_OPTION_STACK_SIZE:
		return set_stacks(settings, id, value, err);
	case OP_OPTION_RUNTIMES:
		return set_runtimes(settings, value, err);
	case OP_OPTION_KEEP:
		return set_keep(&settings->bounds, value, err);
	case OP_OPTION_MAX_SIZE:
		return set_max_size(&settings->bounds, value, err);
	case OP_OPTION_VMLINUX:
		return set_vmlinux(settings, value, err);
	case OP_OPTION_IMAGES:
		set_images(settings, value);
		return 0;
	default:
		return set_verbose(value, err);
	}
}

void op_settings_deinit(struct op_settings *settings)
{
	op_words_deinit(&settings->events);
	op_words_deinit(&settings->images);
	free(settings->vmlinux);
	free(settings->cgroup);
	free(settings->group);
	*settings = (struct op_settings){ 0 };
}

int op_settings_share(const struct op_settings *settings, struct op_ownership *ownership,
		      struct op_error *err)
{
	if (!settings->group)
		return 0;
	ownership->group_reads = true;
	return find_group(settings->group, &ownership->group, err);
}

bool op_is_disabled(const char *feature)
{
	auto_words struct op_words unwanted = { 0 };

	op_words_add_list(&unwanted, getenv("OPSCOPE_DISABLE") ?: "");
	return op_words_contain(&unwanted, feature);
}
