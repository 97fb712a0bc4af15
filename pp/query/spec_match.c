/* Decides which samples a parsed specification allows. */
#include "pp/query/spec.h"

#include <fnmatch.h>
#include <strings.h>

#include "libutil/path.h"

/* A number never matches a field that was not recorded. */
static bool allows_number(const struct op_words *list, bool recorded, int64_t number)
{
	op_each (value, list) {
		if (strcasecmp(*value, "all") == 0 ||
		    (recorded && strtoll(*value, NULL, 0) == number))
			return true;
	}
	return !list->count;
}

/* The default event is recorded as "cycles", and OProfile's scripts know it by its other names. */
static bool names_cycles(const char *name)
{
	return op_event_names_match(name, "cycles") || op_event_names_match(name, "CPU_CYCLES") ||
	       op_event_names_match(name, "CPU_CLK_UNHALTED");
}

bool op_spec_allows_event(const struct op_spec *spec, const struct op_event *event)
{
	const struct op_words *names = &spec->lists[OP_TAG_EVENT];
	const struct op_words *counts = &spec->lists[OP_TAG_COUNT];
	bool named = !names->count;

	/* A script that recorded cycles will report on cycles, even if another event stood in. */
	op_each (name, names)
		named |= op_event_names_match(*name, event->name) ||
			 (event->replaced_name &&
			  op_event_names_match(*name, event->replaced_name)) ||
			 ((event->replaced_name || op_event_is_cycles(event)) &&
			  names_cycles(*name));
	return named &&
	       (allows_number(counts, true, (int64_t)event->period) ||
		allows_number(counts, event->replaced_name, (int64_t)event->replaced_count)) &&
	       allows_number(&spec->lists[OP_TAG_UNIT_MASK], true, (int64_t)event->unit_mask);
}

bool op_spec_allows_context(const struct op_spec *spec, const struct op_context *context)
{
	bool has_thread = context->flags & (OP_CONTEXT_HAS_THREAD | OP_CONTEXT_KNOWS_THREAD);

	return allows_number(&spec->lists[OP_TAG_CPU], context->flags & OP_CONTEXT_HAS_CPU,
			     context->cpu) &&
	       allows_number(&spec->lists[OP_TAG_TID], has_thread, context->tid) &&
	       allows_number(&spec->lists[OP_TAG_TGID], has_thread, context->tgid);
}

static bool matches(const char *glob, const char *name)
{
	return strcmp(glob, name) == 0 || fnmatch(glob, name, 0) == 0;
}

static bool allows_name(const struct op_words *globs, const char *name)
{
	op_each (glob, globs) {
		if (matches(*glob, name))
			return true;
	}
	return !globs->count;
}

bool op_spec_allows_window(const struct op_spec *spec, uint64_t start_ns, uint64_t end_ns,
			   const char *mark)
{
	if (op_spec_has_marks(spec) && !(*mark && allows_name(&spec->lists[OP_TAG_MARK], mark)))
		return false;
	return op_spec_allows_times(spec, start_ns, start_ns) ||
	       (spec->takes_enclosing_window && op_spec_begins_within(spec, start_ns, end_ns));
}

bool op_spec_allows_host(const struct op_spec *spec, const char *host)
{
	return allows_name(&spec->lists[OP_TAG_HOST], host);
}

bool op_spec_allows_state(const struct op_spec *spec, enum op_thread_state state,
			  const char *reason)
{
	return allows_name(&spec->lists[OP_TAG_STATE], op_thread_state_names[state]) &&
	       allows_name(&spec->lists[OP_TAG_REASON], reason);
}

/* The kernel keeps a command name for each thread, and that is the thread's name. */
bool op_spec_allows_task(const struct op_spec *spec, const char *comm, const char *cgroup)
{
	bool cgroup_matches = !spec->lists[OP_TAG_CGROUP].count;

	/* As when recording, a cgroup includes those below it. */
	op_each (glob, &spec->lists[OP_TAG_CGROUP])
		cgroup_matches |= strcmp(*glob, "/") == 0 || matches(*glob, cgroup) ||
				  matches(*glob, op_base_name(cgroup)) ||
				  fnmatch(*glob, cgroup, FNM_LEADING_DIR) == 0;
	return cgroup_matches && allows_name(&spec->lists[OP_TAG_COMM], comm) &&
	       allows_name(&spec->lists[OP_TAG_THREAD], comm);
}

/* Reports print base names, so those match too. */
static bool matches_any(const struct op_words *globs, const char *path)
{
	op_each (glob, globs) {
		if (matches(*glob, path) || matches(*glob, op_base_name(path)))
			return true;
	}
	return false;
}

static bool matches_image(const struct op_words *globs, const char *path, const char *build)
{
	return matches_any(globs, path) || op_words_contain(globs, build) ||
	       op_words_contain(globs, op_base_name(build));
}

bool op_spec_allows_images(const struct op_spec *spec, const char *application, const char *image,
			   const char *build)
{
	const struct op_words *applications = &spec->lists[OP_TAG_IMAGE];
	const struct op_words *images = &spec->lists[OP_TAG_LIB_IMAGE];
	const struct op_words *either = &spec->lists[OP_TAG_ANY_IMAGE];
	const struct op_words *excluded = &spec->lists[OP_TAG_IMAGE_EXCLUDE];
	const char *application_build = strcmp(application, image) == 0 ? build : "";

	return (!applications->count ||
		matches_image(applications, application, application_build)) &&
	       (!images->count || matches_image(images, image, build)) &&
	       (!either->count || matches_any(either, application) ||
		matches_image(either, image, build)) &&
	       !matches_any(excluded, application) && !matches_image(excluded, image, build);
}

char *op_build_label(const struct op_image *image)
{
	struct op_image_id_text id = op_image_id_show(&image->id);

	return op_format("%s@%.8s", image->path,
			 image->id.kind ? op_after_prefix(id.text, "hash-") ?: id.text : "unknown");
}
