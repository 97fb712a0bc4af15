#include "pp/code/source_files.h"

#include "libutil/file.h"
#include "libutil/path.h"
#include "pp/query/finder.h"

#define LARGEST_SOURCE (64 * OP_MIB)

/* Some file systems and archive formats keep times to 2 s. */
#define TIME_SLACK (2 * OP_SECOND)

static uint32_t path_id(struct op_source_files *sources, const char *recorded)
{
	auto_free char *normal = *recorded == '/' ? op_normal_path(recorded) : NULL;

	return op_string_pool_add(&sources->paths, normal ?: recorded);
}

const char *op_source_files_path(struct op_source_files *sources, const char *recorded)
{
	return op_string_pool_text(&sources->paths, path_id(sources, recorded));
}

/*
 * Returns the latest time at which the image can have been built. A copy is never older than its
 * original, so the oldest copy gives the best bound.
 */
static uint64_t find_build_time(const struct op_source_files *sources,
				const struct op_profile_image *image)
{
	struct op_finder finder = { .query = sources->query };
	auto_words struct op_words paths = { 0 };
	uint64_t latest = sources->profile->provenance.end_ns ?: UINT64_MAX;
	struct stat status;

	if (image->located_path)
		op_words_add(&paths, image->located_path);
	if (op_image_traits(image->image.kind)->offsets == OP_OFFSET_IN_FILE)
		op_finder_by_path(&finder, image->image.path, &paths);
	op_each (path, &paths) {
		auto_close int fd = op_open_if_image(*path, &image->image.id);

		if (fd >= 0 && fstat(fd, &status) == 0)
			latest = OP_MIN(latest, op_timespec_ns(status.st_mtim));
	}
	op_finder_deinit(&finder);
	return latest;
}

static bool is_newer(struct op_source_files *sources, const struct stat *status, uint64_t image)
{
	struct op_build_time *built = op_table_get(&sources->build_times, &image);
	uint64_t changed = op_timespec_ns(status->st_mtim);

	if (!built->ns)
		built->ns = find_build_time(sources, &sources->profile->images.items[image]);
	return changed > built->ns &&
	       changed - built->ns > (status->st_mtim.tv_nsec ? 0 : TIME_SLACK);
}

static void add_candidate(struct op_words *candidates, const char *directory, const char *rest)
{
	auto_free char *path =
		op_format("%s%s%s", directory, op_has_suffix(directory, "/") ? "" : "/",
			  rest + (*rest == '/'));

	if (!op_words_contain(candidates, path))
		op_words_add(candidates, path);
}

static void add_likely_places(const struct op_source_files *sources, const char *recorded,
			      const char *path, struct op_words *candidates)
{
	auto_free char *rooted = op_normal_path(recorded);

	op_each (directory, &sources->search->directories) {
		op_each (base, &sources->search->bases) {
			const char *rest = op_after_prefix(path, *base);

			if (rest && (*rest == '/' || op_has_suffix(*base, "/")))
				add_candidate(candidates, *directory, rest);
		}
		add_candidate(candidates, *directory, path);
	}
	op_each (root, &sources->query->roots) {
		if (**root)
			add_candidate(candidates, *root, rooted);
	}
	op_words_add(candidates, recorded);
}

/* Tries each suffix of the path in the search directories, with the longest first. */
static void add_guesses(const struct op_source_files *sources, const char *path,
			struct op_words *candidates)
{
	for (const char *rest = path; *rest && (rest = strchr(rest + 1, '/'));) {
		op_each (directory, &sources->search->directories)
			add_candidate(candidates, *directory, rest);
	}
}

static void split_lines(struct op_source_file *file)
{
	/* A NUL would hide the rest of its line. */
	op_each (byte, &file->text)
		*byte = *byte ?: ' ';

	char *rest = op_buffer_text(&file->text);

	if (op_after_prefix(rest, "\xef\xbb\xbf"))
		rest += 3;
	while (rest && *rest) {
		char *line = strsep(&rest, "\n");

		if (op_has_suffix(line, "\r"))
			line[strlen(line) - 1] = '\0';
		op_vector_push(&file->lines, line);
	}
}

static void load(struct op_source_files *sources, struct op_source_file *file, const char *recorded,
		 uint32_t image)
{
	auto_words struct op_words candidates = { 0 };
	auto_words struct op_words tried = { 0 };
	struct stat status;

	add_likely_places(sources, recorded, file->path, &candidates);

	size_t likely = candidates.count;

	add_guesses(sources, file->path, &candidates);
	for (size_t i = 0; i < candidates.count; i++) {
		const char *path = candidates.items[i];
		auto_close int fd = op_open_regular(AT_FDCWD, path, 0, &status);

		if (fd < 0 || op_read_fd(fd, LARGEST_SOURCE, &file->text) < 0) {
			op_vector_push(&tried, errno == ENOENT ?
						       op_strdup(path) :
						       op_format("%s (%s)", path, strerror(errno)));
			continue;
		}
		file->found = op_strdup(path);

		/* Ruby gives an extension a frame while it loads it. */
		if (op_after_prefix(op_buffer_text(&file->text), "\177ELF")) {
			file->problem = op_format("%s is a binary", path);
			return;
		}
		split_lines(file);
		if (is_newer(sources, &status, image))
			file->problem =
				op_format("%s is newer than %s, so the lines may be wrong", path,
					  sources->profile->images.items[image].label);
		else if (i >= likely)
			file->problem =
				op_format("%s is taken for it, by the end of its path", path);
		return;
	}

	auto_free char *list = op_words_join(&tried, ", ");

	file->problem = op_format("not found; tried %s", list);
}

const struct op_source_file *op_source_files_read(struct op_source_files *sources,
						  const char *recorded, uint32_t image,
						  bool *is_new)
{
	uint64_t id = path_id(sources, recorded);
	struct op_known_source *known = op_table_get(&sources->known, &id);

	*is_new = !known->file;
	if (*is_new) {
		known->file = op_new(struct op_source_file);
		known->file->path = op_string_pool_text(&sources->paths, (uint32_t)id);
		load(sources, known->file, recorded, image);
	}
	return known->file;
}

void op_source_files_deinit(struct op_source_files *sources)
{
	op_each (known, &sources->known) {
		free(known->file->found);
		free(known->file->problem);
		op_vector_deinit(&known->file->lines);
		op_buffer_deinit(&known->file->text);
		free(known->file);
	}
	op_table_deinit(&sources->known);
	op_table_deinit(&sources->build_times);
	op_string_pool_deinit(&sources->paths);
}
