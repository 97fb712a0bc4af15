#include "pp/archive/import.h"

#include "libop/odb/file.h"
#include "libop/odb/session.h"
#include "libop/store/image_store.h"
#include "libutil/file.h"
#include "libutil/io_fault.h"
#include "libutil/log.h"
#include "libutil/path.h"
#include "libutil/units.h"
#include "pp/archive/names.h"
#include "pp/archive/samples.h"
#include "pp/load/load.h"
#include "pp/source/session/session.h"
#include "pp/source/session/source.h"

/* The output may be the input, so it is renamed into place only once it is complete. */
static int replace_file(const char *path, const struct op_buffer *bytes, struct op_error *err)
{
	auto_free char *draft = op_format("%s.%d.new", path, getpid());
	auto_close int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

	if (fd >= 0 && op_write_all(fd, bytes->items, bytes->count) == 0 &&
	    rename(draft, path) == 0)
		return 0;
	op_error_set(err, errno, "cannot write %s", path);
	if (fd >= 0)
		unlink(draft);
	return -1;
}

int op_import_file(const struct op_import_request *request, struct op_error *err)
{
	auto_vector struct op_odb_file file = { 0 };
	auto_buffer struct op_buffer bytes = { 0 };
	struct op_odb_layout layout = { 0 };
	struct stat status;

	if (request->abi && op_odb_layout_read(&layout, request->abi, err) < 0)
		return -1;
	if (op_odb_file_read(&file, AT_FDCWD, request->input, &layout, err) < 0)
		return op_fail_within(err, "%s", request->input);
	if (file.is_native && !request->force)
		return op_fail(err,
			       "%s is in this machine's layout already; --force writes it anyway",
			       request->input);
	if (lstat(request->output, &status) == 0 && !S_ISREG(status.st_mode))
		return op_fail(err, "%s is not a plain file; choose another --output",
			       request->output);
	op_debug("%zu %s, in version 0x%x", file.count, op_plural(file.count, "count", "counts"),
		 (unsigned)file.header[OP_ODB_VERSION]);
	op_odb_file_encode(&file, &bytes);
	return replace_file(request->output, &bytes, err);
}

static int keep_image(const struct op_profile *profile, struct op_finder *finder, uint32_t index,
		      const struct op_session_dir *dir, struct op_error *err)
{
	const struct op_profile_image *image = &profile->images.items[index];
	auto_image_files struct op_image_files files = { 0 };

	op_image_files_open(&files, profile, finder, index);

	bool has_debug_file =
		files.dwarf.path && strcmp(files.dwarf.path, files.code.path ?: "") != 0;

	if (op_check_io_faults(err) < 0 || op_copy_names(image, &files, dir, err) < 0 ||
	    (files.code.path &&
	     op_copy_to_store(image, files.code.fd, OP_KEPT_BINARY, dir, err) < 0))
		return -1;
	return has_debug_file ?
		       op_copy_to_store(image, files.dwarf.fd, OP_KEPT_DEBUG_FILE, dir, err) :
		       0;
}

static int import_session(struct op_query *query, const char *path,
			  const struct op_session_dir *dir, struct op_error *err)
{
	op_auto(op_profile_deinit) struct op_profile profile = { 0 };
	op_auto(op_finder_deinit) struct op_finder finder = { .query = query };

	op_words_deinit(&query->spec.lists[OP_TAG_SESSION]);
	op_words_add(&query->spec.lists[OP_TAG_SESSION], path);

	int loaded = op_profile_load(&profile, query, err);

	op_print_warnings(&profile.provenance, false);
	if (loaded < 0)
		return -1;
	for (uint32_t image = 0; image < profile.images.count; image++) {
		if (keep_image(&profile, &finder, image, dir, err) < 0)
			return -1;
	}
	if (op_copy_samples(&op_profile_sessions(&profile)->items[0], query, dir, err) < 0)
		return -1;

	uint64_t stored = profile.provenance.ledger.counts[OP_STORED];

	op_log("session:%s has %s %s", op_base_name(path), op_show_count(stored).text,
	       op_plural(stored, "sample", "samples"));
	return 0;
}

static int find_sessions(const char *input, struct op_words *paths, struct op_words *words,
			 struct op_error *err)
{
	auto_free char *home = op_absolute_path(input);
	auto_free char *archived = op_format("%s" OP_SYSTEM_SESSION_DIR, home);
	const char *session_dir = access(archived, F_OK) == 0 ? archived : home;
	auto_words struct op_words names = { 0 };

	if (op_odb_session_exists(home))
		op_words_add(paths, home);
	else
		op_sessions_list(session_dir, &names);
	op_each (name, &names) {
		auto_free char *path = op_format("%s/" OP_SAMPLES_DIR "/%s", session_dir, *name);

		if (op_odb_session_exists(path))
			op_words_add(paths, path);
	}

	/* The input may lie inside an archive. If so, that archive has the right binaries. */
	const char *inside = strstr(session_dir, OP_SYSTEM_SESSION_DIR);
	int length = inside ? (int)(inside - session_dir) : 0;

	if (length)
		op_vector_push(words, op_format("archive:%.*s", length, home));
	if (!paths->count)
		return op_fail(err, "%s holds no session of OProfile's", input);
	return 0;
}

static int check_output(const struct op_import_request *request, const struct op_words *paths,
			const struct op_session_dir *dir, struct op_error *err)
{
	op_each (path, paths) {
		const char *name = op_base_name(*path);
		auto_free char *target = op_format("%s/" OP_SAMPLES_DIR "/%s", dir->path, name);

		if (op_odb_session_exists(target))
			return op_fail(
				err,
				"%s would replace OProfile's own files; choose another --output",
				target);
		if (op_session_exists(dir, name) && !request->force)
			return op_fail(err, "%s is there already; --force replaces it", target);
	}
	return 0;
}

int op_import_sessions(struct op_import_request *request, struct op_error *err)
{
	auto_words struct op_words paths = { 0 };
	auto_words struct op_words words = { 0 };

	if (request->abi)
		op_log("--abi has no effect on a whole session: its directory's own is used");
	request->query.wants_stacks = true;
	op_replace_string(&request->query.session_dir, request->input);
	if (find_sessions(request->input, &paths, &words, err) < 0 ||
	    op_query_finish(&request->query, &words, err) < 0)
		return -1;

	struct op_session_dir *dir = op_session_dir_open(request->output, NULL, err);
	int result = dir ? check_output(request, &paths, dir, err) : -1;

	for (size_t i = 0; result == 0 && i < paths.count; i++)
		result = import_session(&request->query, paths.items[i], dir, err);
	op_session_dir_close(dir);
	return result;
}
