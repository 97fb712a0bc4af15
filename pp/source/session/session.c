#include "pp/source/session/session.h"

#include "libop/session/read/perf_data.h"
#include "libop/session/write/directory.h"
#include "libutil/directory.h"
#include "libutil/escape.h"
#include "libutil/io_fault.h"
#include "libutil/path.h"
#include "pp/source/odb/format.h"
#include "pp/source/session/native.h"

/* They are tried in this order. */
static const struct op_session_format *const formats[] = {
	&op_native_format,
	&op_odb_format,
};

static bool is_path(const char *name)
{
	return name[0] == '.' || name[0] == '/';
}

static bool names_only_paths(const struct op_query *query)
{
	const struct op_words *sessions = &query->spec.lists[OP_TAG_SESSION];

	op_each (name, sessions) {
		if (!is_path(*name))
			return false;
	}
	return sessions->count;
}

char *op_sessions_directory(const struct op_query *query)
{
	struct stat status;

	/* OProfile 0.9's archives have their samples wherever they were recorded. */
	if (query->archive) {
		auto_free char *usual = op_format("%s" OP_SYSTEM_SESSION_DIR, query->archive);

		if (!query->session_dir || access(usual, F_OK) == 0)
			return op_take(&usual);
		return op_format("%s/%s", query->archive, query->session_dir);
	}
	if (query->session_dir)
		return op_strdup(query->session_dir);

	bool is_local = stat(OP_LOCAL_SESSION_DIR, &status) == 0 && S_ISDIR(status.st_mode);
	char *chosen = op_absolute_path(is_local ? OP_LOCAL_SESSION_DIR : OP_SYSTEM_SESSION_DIR);

	static bool is_said;

	if (is_said || names_only_paths(query))
		return chosen;
	is_said = true;
	fputs("Using ", stderr);
	op_print_escaped(stderr, chosen);
	fputs("/" OP_SAMPLES_DIR "/ for samples directory.\n", stderr);
	return chosen;
}

static bool is_session(const char *path)
{
	for (size_t i = 0; i < OP_COUNT_OF(formats); i++) {
		if (formats[i]->is_at(path))
			return true;
	}
	return false;
}

void op_sessions_list(const char *directory, struct op_words *names)
{
	auto_free char *samples = op_format("%s/" OP_SAMPLES_DIR, directory);
	auto_words struct op_words entries = { 0 };

	op_list_directory(AT_FDCWD, samples, &entries);
	op_words_sort(&entries);
	op_each (name, &entries) {
		auto_free char *path = op_format("%s/%s", samples, *name);

		if (**name != '.' && is_session(path))
			op_words_add(names, *name);
	}
}

static int explain_failure(const char *directory, const char *name, const char *path,
			   struct op_error *err)
{
	if (err->kind == OP_ERROR_DENIED)
		return op_fail_as(
			err, OP_ERROR_DENIED,
			"permission denied: %s is private to the user who recorded it. Report "
			"as that user or with sudo, or record with --group",
			path);
	if (err->kind != OP_ERROR_NOT_FOUND)
		return op_fail_within(err, "cannot read the session %s", path);
	if (access(path, F_OK) == 0)
		return op_fail(err,
			       "%s is empty, or is not a session: it has no manifest, and none of "
			       "OProfile's sample files",
			       path);

	auto_words struct op_words names = { 0 };

	op_sessions_list(directory, &names);

	auto_free char *others = op_words_join(&names, ", session:");

	if (*others)
		return op_fail(err, "there is no session \"%s\" in %s; it has session:%s", name,
			       directory, others);
	if (op_is_perf_data("perf.data"))
		return op_fail(err,
			       "there is no session in %s; \"opimport perf.data\" makes one from "
			       "the recording that is here",
			       directory);
	return op_fail(err,
		       "there is no session \"%s\" in %s; record one with operf or opcontrol, or "
		       "give --session-dir",
		       name, directory);
}

static int read_session(struct op_open_session *session, const struct op_query *query,
			struct op_error *err)
{
	for (size_t i = 0; i < OP_COUNT_OF(formats); i++) {
		session->format = formats[i];
		if (session->format->open(session, query, err) == 0)
			return 0;
		if (err->kind != OP_ERROR_NOT_FOUND)
			break;
	}
	return -1;
}

static int open_directory(const char *path)
{
	return op_note_io(open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), AT_FDCWD, path);
}

/* A path may name a session, or a session directory and thereby its current session. */
static char *find_session(const struct op_query *query, const char *directory, const char *name)
{
	auto_free char *by_name = op_format("%s/" OP_SAMPLES_DIR "/%s", directory, name);
	auto_free char *current = op_format("%s/" OP_SAMPLES_DIR "/" OP_CURRENT_SESSION, name);

	if (!is_path(name) && (query->archive || access(by_name, F_OK) == 0))
		return op_take(&by_name);
	if (access(current, F_OK) == 0)
		return op_take(&current);
	if (is_path(name) || (strchr(name, '/') && access(name, F_OK) == 0))
		return op_strdup(name);
	return op_take(&by_name);
}

int op_session_open(struct op_open_session *session, const struct op_query *query,
		    const char *directory, const char *name, struct op_error *err)
{
	pid_t writer;

	session->path = find_session(query, directory, name);
	session->images_fd = -1;
	session->fd = open_directory(session->path);

	/*
	 * Test the lock before reading the manifest. In the other order, a run that ends between
	 * the two would look killed.
	 */
	auto_free char *home = op_format("%s/../..", session->path);
	auto_free char *real_path = op_absolute_path(session->path);

	session->is_recording = strcmp(op_base_name(real_path), OP_CURRENT_SESSION) == 0 &&
				op_session_dir_is_locked(home, &writer);
	if (session->fd < 0)
		op_error_set(err, errno, "cannot open it");
	if (session->fd < 0 || read_session(session, query, err) < 0)
		return explain_failure(directory, name, session->path, err);

	auto_free char *own_images = op_format("%s/" OP_IMAGES_DIR, home);
	auto_free char *shared_images = op_format("%s/" OP_IMAGES_DIR, directory);

	session->images_fd = open_directory(own_images);
	if (session->images_fd < 0)
		session->images_fd = open_directory(shared_images);
	return 0;
}

int op_sessions_open(struct op_sessions *sessions, const struct op_query *query,
		     struct op_error *err)
{
	const struct op_words *wanted = &query->spec.lists[OP_TAG_SESSION];
	auto_free char *directory = op_sessions_directory(query);

	for (size_t i = 0; i < OP_MAX(wanted->count, 1); i++) {
		const char *name = wanted->count ? wanted->items[i] : OP_CURRENT_SESSION;
		const struct op_words earlier = { .items = wanted->items, .count = i };

		if (op_words_contain(&query->spec.lists[OP_TAG_SESSION_EXCLUDE], name) ||
		    op_words_contain(&earlier, name))
			continue;
		if (op_session_open(op_vector_add(sessions), query, directory, name, err) < 0)
			return -1;
	}
	return sessions->count ? 0 :
				 op_fail(err, "session-exclude: leaves no session to report on");
}
