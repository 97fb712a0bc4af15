#include "daemon/opcontrol/setup.h"

#include <strings.h>

#include "libop/event/spec.h"
#include "libop/session/format/run.h"
#include "libop/session/write/directory.h"
#include "libutil/escape.h"
#include "libutil/log.h"
#include "libutil/path.h"
#include "libutil/units.h"

#define KEY_EVENT_PREFIX "CHOSEN_EVENTS_"
#define KEY_EVENT_COUNT "NR_CHOSEN"
#define KEY_PAUSED "PAUSED"

enum {
	SESSION_DIR = OP_OPTION_FIRST_SETTING,
	SEPARATE,
	NO_VMLINUX,
	KERNEL_RANGE,
	BUFFER_SIZE,
	BUFFER_WATERSHED,
	CPU_BUFFER_SIZE,
	NOTE_TABLE_SIZE,
	S390_BUFFER_SIZE,
	XEN,
	ACTIVE_DOMAINS,
};

const struct poptOption op_setup_options[] = {
	OP_VALUE("event", 'e', OP_OPTION_EVENTS, "SPEC",
		 "NAME[:COUNT[:UNITMASK[:KERNEL[:USER]]]] or \"default\"; may be repeated"),
	OP_GROUP(NULL, op_recording_options),
	OP_VALUE("separate", 'p', SEPARATE, "LIST",
		 "none, all, or some of: lib and kernel (report them under the application), "
		 "thread and cpu (keep them apart)"),
	OP_VALUE("image", 'i', OP_OPTION_IMAGES, "PATHS",
		 "record only these programs and libraries, or \"all\""),
	OP_VALUE("callgraph", 'c', OP_OPTION_CALLGRAPH, "N",
		 "any N above 0 records whole call stacks"),
	OP_VALUE("vmlinux", 0, OP_OPTION_VMLINUX, "FILE",
		 "the kernel's ELF file, for source lines"),
	OP_FLAG("no-vmlinux", 0, NO_VMLINUX,
		"do without it (the default); names come from kallsyms"),
	OP_VALUE("session-dir", 0, SESSION_DIR, "DIR",
		 "where to record (default " OP_SYSTEM_SESSION_DIR
		 "). With an action other than the two starts, it holds for that call only"),
	OP_VALUE("kernel-range", 0, KERNEL_RANGE, "START,END", NULL),
	OP_VALUE("buffer-size", 0, BUFFER_SIZE, "N", NULL),
	OP_VALUE("buffer-watershed", 0, BUFFER_WATERSHED, "N", NULL),
	OP_VALUE("cpu-buffer-size", 0, CPU_BUFFER_SIZE, "N", NULL),
	OP_VALUE("note-table-size", 0, NOTE_TABLE_SIZE, "N", NULL),
	OP_VALUE("s390hwsampbufsize", 0, S390_BUFFER_SIZE, "N", NULL),
	OP_VALUE("xen", 0, XEN, "FILE", NULL),
	OP_VALUE("active-domains", 0, ACTIVE_DOMAINS, "LIST", NULL),
	POPT_TABLEEND
};

enum key_kind {
	SHARED, /* parsed by op_settings_apply, and passed on to oprofiled */
	OWN,
	OBSOLETE,
	OBSOLETE_NUMBER,
};

/* The rows are in the order in which --status prints them. */
static const struct key {
	const char *name;
	int id;
	enum key_kind kind;
	const char *option;
	const char *label; /* in --status, or NULL */
	const char *unset; /* what --status shows if it is unset, or NULL to omit the line */
} keys[] = {
	{ OP_KEY_SESSION_DIR, SESSION_DIR, OWN, "session-dir", NULL, NULL },
	{ "VMLINUX", OP_OPTION_VMLINUX, SHARED, "vmlinux", "vmlinux file", "none" },
	{ "IMAGE_FILTER", OP_OPTION_IMAGES, SHARED, "image", "Image filter", "none" },
	{ "CALLGRAPH", OP_OPTION_CALLGRAPH, SHARED, "callgraph", "Call-graph depth", "0" },
	{ "BUF_SIZE", BUFFER_SIZE, OBSOLETE_NUMBER, "buffer-size", "Buffer size", NULL },
	{ "BUF_WATERSHED", BUFFER_WATERSHED, OBSOLETE_NUMBER, "buffer-watershed",
	  "CPU buffer watershed", NULL },
	{ "CPU_BUF_SIZE", CPU_BUFFER_SIZE, OBSOLETE_NUMBER, "cpu-buffer-size", "CPU buffer size",
	  NULL },
	{ "FREQUENCY", OP_OPTION_FREQUENCY, SHARED, "frequency", "Frequency", NULL },
	{ "WINDOW", OP_OPTION_WINDOW, SHARED, "window", "Window", NULL },
	{ "WALL", OP_OPTION_WALL, SHARED, "wall", "Wall time", NULL },
	{ "ARGUMENTS", OP_OPTION_ARGUMENTS, SHARED, "arguments", "Arguments", NULL },
	{ "BRANCHES", OP_OPTION_BRANCHES, SHARED, "branches", "Branch records", NULL },
	{ KEY_PAUSED, OP_OPTION_PAUSED, SHARED, "paused", "Starts paused", NULL },
	{ "UNWIND", OP_OPTION_UNWIND, SHARED, "unwind", "Unwind", NULL },
	{ "STACK_SIZE", OP_OPTION_STACK_SIZE, SHARED, "stack-size", "Stack size", NULL },
	{ "RUNTIMES", OP_OPTION_RUNTIMES, SHARED, "runtimes", "Runtimes", NULL },
	{ "CGROUP", OP_OPTION_CGROUP, SHARED, "cgroup", "Cgroup", NULL },
	{ "GROUP", OP_OPTION_GROUP, SHARED, "group", "Group", NULL },
	{ "KEEP", OP_OPTION_KEEP, SHARED, "keep", "Keep", NULL },
	{ "MAX_SIZE", OP_OPTION_MAX_SIZE, SHARED, "max-size", "Maximum size", NULL },
	{ "NOTE_SIZE", NOTE_TABLE_SIZE, OBSOLETE_NUMBER, "note-table-size", NULL, NULL },
	{ "S390_HW_SAMPLER_BUFSIZE", S390_BUFFER_SIZE, OBSOLETE_NUMBER, "s390hwsampbufsize", NULL,
	  NULL },
	{ "KERNEL_RANGE", KERNEL_RANGE, OBSOLETE, "kernel-range", NULL, NULL },
	{ "XENIMAGE", XEN, OBSOLETE, "xen", NULL, NULL },
	{ "XEN_RANGE", 0, OBSOLETE, NULL, NULL, NULL },
	{ "ACTIVE_DOMAINS", ACTIVE_DOMAINS, OBSOLETE, "active-domains", NULL, NULL },
};

/* In the order of the bits of enum op_separation. */
static const struct {
	const char *key;
	const char *word; /* in --status */
	const char *option;
} separations[] = {
	{ "SEPARATE_LIB", "library", "separate-lib" },
	{ "SEPARATE_KERNEL", "kernel", "separate-kernel" },
	{ "SEPARATE_THREAD", "thread", "separate-thread" },
	{ "SEPARATE_CPU", "cpu", "separate-cpu" },
};

static const struct key *key_by_id(int id)
{
	for (size_t i = 0; i < OP_COUNT_OF(keys); i++) {
		if (keys[i].id == id)
			return &keys[i];
	}
	return NULL;
}

static int apply_value(const struct key *key, const char *value, struct op_settings *settings,
		       struct op_error *err)
{
	uint64_t number;

	if (key->kind == SHARED)
		return op_settings_apply(settings, key->id, value, err);
	return key->kind == OBSOLETE_NUMBER ? op_parse_number(value, 0, UINT32_MAX, &number, err) :
					      0;
}

static int set_separation(struct op_key_file *values, const char *list, struct op_error *err)
{
	static const char *const words[] = { "lib",	"kernel", "thread", "cpu",
					     "library", "all",	  "none",   NULL };
	enum { LIBRARY = 1 << 4, ALL = 1 << 5 };
	unsigned chosen;

	if (op_parse_choices(list, words, &chosen, err) < 0)
		return -1;
	if (chosen & (LIBRARY | OP_SEPARATE_KERNEL))
		chosen |= OP_SEPARATE_LIBRARY;
	for (size_t i = 0; i < OP_COUNT_OF(separations); i++)
		op_key_file_set(values, separations[i].key, chosen & (ALL | 1U << i) ? "1" : "0");
	return 0;
}

/* Paths are saved absolute, because the next call may come from another directory. */
static char *value_to_save(int id, const char *value, const struct op_settings *parsed)
{
	auto_words struct op_words escaped = { 0 };

	if (id == SESSION_DIR || parsed->vmlinux)
		return op_absolute_path(value);
	if ((id == OP_OPTION_CGROUP && !parsed->cgroup) ||
	    (id == OP_OPTION_GROUP && !parsed->group))
		return op_strdup("");
	if (id != OP_OPTION_IMAGES)
		return op_strdup(value);
	op_each (image, &parsed->images) {
		struct op_buffer text = { 0 };

		for (const char *at = *image; *at; at++)
			op_buffer_printf(&text, "%s%c", *at == ',' ? "\\" : "", *at);
		op_vector_push(&escaped, op_buffer_text(&text));
	}
	return op_words_join(&escaped, ",");
}

int op_setup_option(struct op_setup_changes *changes, int id, const char *value,
		    struct op_error *err)
{
	op_auto(op_settings_deinit) struct op_settings parsed = { 0 };

	if (id == OP_OPTION_EVENTS) {
		op_event_split_list(&changes->events, value);
		return changes->events.count ? 0 : op_fail(err, "name an event, or \"default\"");
	}
	if (id == SEPARATE)
		return set_separation(&changes->values, value, err);
	if (id == NO_VMLINUX) {
		id = OP_OPTION_VMLINUX;
		value = "none";
	}
	if (!value)
		value = "on";
	if (id == SESSION_DIR && !*value)
		return op_fail(err, "the path is empty");

	const struct key *key = key_by_id(id);

	if (apply_value(key, value, &parsed, err) < 0)
		return -1;
	if (parsed.vmlinux && access(parsed.vmlinux, F_OK) < 0)
		return op_fail_os(err, errno, "%s", value);
	if (key->kind == OBSOLETE || key->kind == OBSOLETE_NUMBER)
		op_note_obsolete_option(key->option);

	auto_free char *saved = value_to_save(id, value, &parsed);

	op_key_file_set(&changes->values, key->name, saved);
	return 0;
}

void op_setup_changes_deinit(struct op_setup_changes *changes)
{
	op_key_file_deinit(&changes->values);
	op_words_deinit(&changes->events);
}

static int replace_events(struct op_key_file *rc, const struct op_words *specs,
			  struct op_error *err)
{
	op_auto(op_event_list_deinit) struct op_event_list events = { 0 };
	bool is_default = specs->count == 1 && strcasecmp(specs->items[0], "default") == 0;

	if (!is_default && op_event_parse_all(specs, OP_DEFAULT_FREQUENCY, &events, err) < 0)
		return -1;
	for (size_t i = 0; i < OP_MAX_EVENTS; i++) {
		auto_free char *key = op_format(KEY_EVENT_PREFIX "%zu", i);
		auto_free char *spec = i < events.count ? op_event_spec(&events.items[i]) : NULL;

		op_key_file_set(rc, key, spec);
	}

	auto_free char *count = op_format("%zu", events.count);

	op_key_file_set(rc, KEY_EVENT_COUNT, count);
	return 0;
}

int op_setup_apply(struct op_key_file *rc, const struct op_setup_changes *changes,
		   struct op_error *err)
{
	op_each (change, &changes->values)
		op_key_file_set(rc, change->key, change->value);
	return changes->events.count ? replace_events(rc, &changes->events, err) : 0;
}

static void list_event_specs(const struct op_key_file *rc, struct op_words *specs)
{
	const char *count = op_key_file_get(rc, KEY_EVENT_COUNT, NULL);
	size_t limit = count ? strtoul(count, NULL, 0) : OP_MAX_EVENTS;

	for (size_t i = 0; i < OP_MIN(limit, (size_t)OP_MAX_EVENTS); i++) {
		auto_free char *key = op_format(KEY_EVENT_PREFIX "%zu", i);

		op_event_split_list(specs, op_key_file_get(rc, key, ""));
	}
}

static int apply_entry(const struct op_key_entry *entry, struct op_settings *settings,
		       bool *is_known, struct op_error *err)
{
	uint64_t number = 0;

	*is_known = true;
	for (size_t i = 0; i < OP_COUNT_OF(keys); i++) {
		if (strcmp(entry->key, keys[i].name) == 0)
			return apply_value(&keys[i], entry->value, settings, err);
	}
	for (size_t i = 0; i < OP_COUNT_OF(separations); i++) {
		if (strcmp(entry->key, separations[i].key) != 0)
			continue;

		int result = op_parse_number(entry->value, 0, 1, &number, err);

		settings->separation |= (unsigned)number << i;
		return result;
	}
	if (strcmp(entry->key, KEY_EVENT_COUNT) == 0)
		return op_parse_number(entry->value, 0, OP_MAX_EVENTS, &number, err);
	*is_known = op_after_prefix(entry->key, KEY_EVENT_PREFIX);
	return 0;
}

int op_setup_to_settings(const struct op_key_file *rc, struct op_settings *settings,
			 struct op_error *err)
{
	op_each (entry, rc) {
		bool is_known = true;

		if (entry->value && *entry->value &&
		    apply_entry(entry, settings, &is_known, err) < 0)
			return op_fail_within(err, "%s:%u: %s", rc->path, entry->line, entry->key);
		if (!is_known)
			op_log("%s:%u: %s is not a setting, and has no effect", rc->path,
			       entry->line, entry->key);
	}
	list_event_specs(rc, &settings->events);
	return 0;
}

bool op_setup_starts_paused(const struct op_key_file *rc)
{
	struct op_settings settings = { 0 };
	struct op_error ignored;

	op_settings_apply(&settings, OP_OPTION_PAUSED, op_key_file_get(rc, KEY_PAUSED, "off"),
			  &ignored);
	return settings.starts_paused;
}

static bool separates(const struct op_key_file *rc, size_t index)
{
	return strtoul(op_key_file_get(rc, separations[index].key, "0"), NULL, 0);
}

void op_setup_to_arguments(const struct op_key_file *rc, struct op_words *arguments)
{
	auto_words struct op_words events = { 0 };

	list_event_specs(rc, &events);
	op_each (event, &events)
		op_vector_push(arguments, op_format("--events=%s", *event));
	for (size_t i = 0; i < OP_COUNT_OF(keys); i++) {
		const char *value = op_key_file_get(rc, keys[i].name, NULL);

		if (value && (keys[i].kind == SHARED || keys[i].id == SESSION_DIR))
			op_vector_push(arguments, op_format("--%s=%s", keys[i].option, value));
	}
	for (size_t i = 0; i < OP_COUNT_OF(separations); i++) {
		if (separates(rc, i))
			op_vector_push(arguments, op_format("--%s=1", separations[i].option));
	}
}

static void print_line(FILE *out, const char *label, const char *value)
{
	fprintf(out, "%s: ", label);
	op_print_escaped(out, value);
	fputc('\n', out);
}

void op_setup_print(const struct op_key_file *rc, FILE *out)
{
	auto_words struct op_words events = { 0 };
	auto_words struct op_words separated = { 0 };

	print_line(out, "Session-dir",
		   op_key_file_get(rc, OP_KEY_SESSION_DIR, OP_SYSTEM_SESSION_DIR));
	list_event_specs(rc, &events);
	for (size_t i = 0; i < events.count; i++) {
		auto_free char *label = op_format("Event %zu", i);

		print_line(out, label, events.items[i]);
	}
	for (size_t i = 0; i < OP_COUNT_OF(separations); i++) {
		if (separates(rc, i))
			op_words_add(&separated, separations[i].word);
	}

	auto_free char *separation = op_words_join(&separated, " ");

	print_line(out, "Separate options", *separation ? separation : "none");
	for (size_t i = 0; i < OP_COUNT_OF(keys); i++) {
		const char *value = op_key_file_get(rc, keys[i].name, keys[i].unset);

		if (keys[i].label && value && (keys[i].unset || strcmp(value, "0") != 0))
			print_line(out, keys[i].label, value);
	}
}
