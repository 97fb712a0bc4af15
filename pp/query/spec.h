/* The profile specification: the words on a report's command line that choose samples. */
#ifndef PP_QUERY_SPEC_H
#define PP_QUERY_SPEC_H

#include "libop/event/event.h"
#include "libop/session/format/window.h"
#include "libutil/text.h"

enum op_tag {
	OP_TAG_ARCHIVE,
	OP_TAG_SESSION,
	OP_TAG_SESSION_EXCLUDE,
	OP_TAG_IMAGE,
	OP_TAG_LIB_IMAGE,
	OP_TAG_IMAGE_EXCLUDE,
	OP_TAG_EVENT,
	OP_TAG_COUNT,
	OP_TAG_UNIT_MASK,
	OP_TAG_CPU,
	OP_TAG_TID,
	OP_TAG_TGID,
	OP_TAG_COMM,
	OP_TAG_THREAD,
	OP_TAG_STATE,
	OP_TAG_REASON,
	OP_TAG_CGROUP,
	OP_TAG_SINCE,
	OP_TAG_UNTIL,
	OP_TAG_MARK,
	OP_TAG_HOST,
	OP_TAG_LABEL,
	OP_TAG_ANY_IMAGE, /* the words without a tag */
	OP_TAGS,
};

/* An empty list allows everything. */
struct op_spec {
	struct op_words lists[OP_TAGS];
	uint64_t since_ns;
	uint64_t until_ns; /* 0 for no end */
	bool takes_enclosing_window; /* the window that contains since_ns is selected too */
};

int op_spec_parse(struct op_spec *spec, const struct op_words *words, uint64_t now_ns,
		  struct op_error *err);
void op_spec_deinit(struct op_spec *spec);

/*
 * A comparison is "COMMON { OLD } { NEW }", as many words or quoted as one. Splitting it gives each
 * side the common words and its own.
 */
bool op_spec_is_comparison(const struct op_words *typed);
int op_spec_split(const struct op_words *typed, struct op_words *old_words,
		  struct op_words *new_words, struct op_error *err);

static inline bool op_spec_has_times(const struct op_spec *spec)
{
	return spec->lists[OP_TAG_SINCE].count || spec->lists[OP_TAG_UNTIL].count ||
	       spec->since_ns || spec->until_ns;
}

/* Whether a window that starts between these two times could be in its range. */
static inline bool op_spec_allows_times(const struct op_spec *spec, uint64_t earliest,
					uint64_t latest)
{
	return latest >= spec->since_ns && (!spec->until_ns || earliest < spec->until_ns);
}

static inline bool op_spec_begins_within(const struct op_spec *spec, uint64_t start_ns,
					 uint64_t end_ns)
{
	return start_ns < spec->since_ns && spec->since_ns < end_ns;
}

static inline bool op_spec_has_marks(const struct op_spec *spec)
{
	return spec->lists[OP_TAG_MARK].count;
}

bool op_spec_allows_window(const struct op_spec *spec, uint64_t start_ns, uint64_t end_ns,
			   const char *mark);
bool op_spec_allows_host(const struct op_spec *spec, const char *host);
bool op_spec_allows_event(const struct op_spec *spec, const struct op_event *event);
bool op_spec_allows_context(const struct op_spec *spec, const struct op_context *context);
bool op_spec_allows_task(const struct op_spec *spec, const char *comm, const char *cgroup);

/* reason is empty unless the state is waiting. */
bool op_spec_allows_state(const struct op_spec *spec, enum op_thread_state state,
			  const char *reason);

/* build is the image's label from op_build_label, which globs can match too. */
bool op_spec_allows_images(const struct op_spec *spec, const char *application, const char *image,
			   const char *build);

/* Returns "PATH@ID", which tells two builds at one path apart. The caller frees it. */
char *op_build_label(const struct op_image *image);

#endif
