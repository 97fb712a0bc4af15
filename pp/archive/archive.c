#include "pp/archive/archive.h"

#include "libutil/directory.h"
#include "libutil/escape.h"
#include "libutil/file.h"
#include "libutil/io_fault.h"
#include "libutil/log.h"
#include "libutil/path.h"
#include "libutil/units.h"
#include "pp/archive/binaries.h"
#include "pp/archive/kinds.h"
#include "pp/archive/names.h"
#include "pp/archive/samples.h"
#include "pp/load/load.h"
#include "pp/load/why_empty.h"
#include "pp/source/session/source.h"

#define SAMPLES_PATH OP_SYSTEM_SESSION_DIR "/" OP_SAMPLES_DIR

struct archiver {
	const struct op_archive_request *request;
	struct op_profile profile;
	const struct op_sessions *sessions; /* those that the profile was read from */
	struct op_finder finder;
	struct op_archive_tree tree;
	struct op_session_dir *dir; /* in the tree; NULL if only listing */
	struct op_string_pool missing_sources;
};

static int check_sessions(const struct archiver *archiver, struct op_error *err)
{
	auto_free char *samples = op_format("%s" SAMPLES_PATH "/", archiver->tree.root);
	auto_words struct op_words names = { 0 };

	op_each (session, archiver->sessions) {
		auto_free char *path = op_absolute_path(session->path);
		auto_free char *name = op_session_name(session);

		if (op_after_prefix(path, samples))
			return op_fail(err,
				       "%s is in that archive already; choose another directory",
				       session->path);
		if (op_words_contain(&names, name))
			return op_fail(err, "two sessions are called %s; archive them apart", name);
		op_words_add(&names, name);
	}
	return 0;
}

static int open_tree(struct archiver *archiver, struct op_error *err)
{
	const char *directory = archiver->request->directory;

	if (op_make_directories(directory, 0777) < 0 ||
	    !(archiver->tree.root = realpath(directory, NULL)))
		return op_fail_os(err, errno, "cannot create %s", directory);
	if (strcmp(archiver->tree.root, "/") == 0)
		return op_fail(err,
			       "an archive in / would replace the files that it copies; choose "
			       "another directory");
	if (check_sessions(archiver, err) < 0)
		return -1;

	auto_free char *path = op_format("%s" OP_SYSTEM_SESSION_DIR, archiver->tree.root);

	archiver->dir = op_session_dir_open(path, NULL, err);
	return archiver->dir ? 0 : -1;
}

/* Works out why a binary is missing, by trying the places where it was looked for. */
static const char *why_no_code(struct op_finder *finder, const struct op_image *image)
{
	auto_words struct op_words paths = { 0 };
	const char *reason = "was not found";

	op_finder_by_path(finder, image->path, &paths);
	op_each (path, &paths) {
		auto_close int fd = op_open_regular(AT_FDCWD, *path, 0, NULL);

		if (fd >= 0)
			return image->id.kind == OP_ID_NONE ? "cannot be told from other builds" :
							      "is now another build";
		if (op_error_kind_of(errno) == OP_ERROR_DENIED)
			reason = "may not be read by this user";
	}
	return reason;
}

static int add_image(struct archiver *archiver, uint32_t index, struct op_error *err)
{
	const struct op_profile *profile = &archiver->profile;
	const struct op_profile_image *image = &profile->images.items[index];
	auto_image_files struct op_image_files files = { 0 };

	op_image_files_open(&files, profile, &archiver->finder, index);
	if (op_check_io_faults(err) < 0)
		return -1;
	if (!files.code.path && !image->lacks_all_names &&
	    op_archive_kind_of(&image->image)->expects_binary)
		op_log("warning: %s %s, so the archive has its names but not its code; "
		       "give the recorded build with --image-path",
		       image->label, why_no_code(&archiver->finder, &image->image));
	if (op_archive_binary(&archiver->tree, profile, &archiver->finder, image, &files, err) <
		    0 ||
	    (archiver->dir && !image->located_path &&
	     op_copy_names(image, &files, archiver->dir, err) < 0))
		return -1;
	if (!archiver->request->with_sources)
		return 0;
	return op_archive_sources(&archiver->tree, profile, &archiver->request->query, index,
				  &files, &archiver->missing_sources, err);
}

static int add_companions(struct archiver *archiver, const char *const *companions,
			  const char *session_path, struct op_error *err)
{
	for (size_t i = 0; companions && companions[i]; i++) {
		auto_free char *relative = op_format("%s/../../%s", session_path, companions[i]);
		auto_free char *from = realpath(relative, NULL);
		auto_free char *to = op_format(OP_SYSTEM_SESSION_DIR "/%s", companions[i]);

		if (from && op_archive_tree_add_file(&archiver->tree, from, to, err) < 0)
			return -1;
	}
	return 0;
}

/* OProfile's sessions stay in its format, so that it can read the archive too. */
static int add_session(struct archiver *archiver, const struct op_open_session *session,
		       struct op_error *err)
{
	auto_free char *home = op_absolute_path(session->path);
	auto_free char *name = op_session_name(session);
	auto_words struct op_words paths = { 0 };
	struct op_query query = archiver->request->query;

	query.spec.takes_enclosing_window = archiver->profile.provenance.has_enclosing_window;
	if (!session->format->foreign_writer && archiver->dir)
		return op_copy_samples(session, &query, archiver->dir, err);
	if (archiver->dir && op_session_remove(archiver->dir, name, err) < 0)
		return -1;
	session->format->list_files(session, &archiver->request->query, &paths);
	op_each (path, &paths) {
		auto_free char *from = op_format("%s/%s", home, *path);
		auto_free char *to = op_format(SAMPLES_PATH "/%s/%s", name, *path);

		if (op_archive_tree_add_file(&archiver->tree, from, to, err) < 0)
			return -1;
	}
	return add_companions(archiver, session->format->companions, home, err);
}

static void print_summary(const struct archiver *archiver)
{
	const struct op_string_pool *missing = &archiver->missing_sources;

	auto_free char *archive = op_format("archive:%s", archiver->request->directory ?: "");
	auto_free char *name = op_session_name(&archiver->sessions->items[0]);
	auto_free char *session = op_format("session:%s", name);
	const char *next[] = { "opreport", "-l", archive, session };
	auto_free char *next_line = op_shell_line(next, strcmp(name, OP_CURRENT_SESSION) ? 4 : 3);

	op_each (source, &missing->table)
		op_debug("no source at %s", source->text);
	if (missing->table.count)
		op_log("warning: %zu source %s %s; --verbose=all names "
		       "them, and --root looks under another tree",
		       missing->table.count,
		       op_plural(missing->table.count,
				 "file was not found:", "files were not found, such as"),
		       op_string_pool_text(missing, 0));
	if (!archiver->dir)
		return;

	struct op_shown size = op_show_size(op_tree_size(AT_FDCWD, archiver->tree.root));
	struct op_error fault;

	/* The archive is whole even if its size cannot be measured. */
	op_log("archived %s; next: %s", op_check_io_faults(&fault) == 0 ? size.text : "it",
	       next_line);
}

static int run(struct archiver *archiver, struct op_error *err)
{
	struct op_profile *profile = &archiver->profile;
	int loaded = op_profile_load(profile, &archiver->request->query, err);

	op_print_warnings(&profile->provenance, false);
	if (loaded < 0)
		return -1;
	archiver->sessions = op_profile_sessions(profile);
	if (!profile->images.count)
		return op_explain_empty_profile(profile, err);
	if (!archiver->request->only_lists && open_tree(archiver, err) < 0)
		return -1;
	for (uint32_t image = 0; image < profile->images.count; image++) {
		if (add_image(archiver, image, err) < 0 || op_check_io_faults(err) < 0)
			return -1;
	}
	op_each (session, archiver->sessions) {
		if (add_session(archiver, session, err) < 0)
			return -1;
	}
	if (op_finish_output(stdout, err) < 0)
		return -1;
	print_summary(archiver);
	return 0;
}

int op_archive(const struct op_archive_request *request, struct op_error *err)
{
	struct archiver archiver = { .request = request, .finder.query = &request->query };
	int result = run(&archiver, err);

	op_session_dir_close(archiver.dir);
	op_archive_tree_deinit(&archiver.tree);
	op_finder_deinit(&archiver.finder);
	op_string_pool_deinit(&archiver.missing_sources);
	op_profile_deinit(&archiver.profile);
	return result;
}
