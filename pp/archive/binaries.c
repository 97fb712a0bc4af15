#include "pp/archive/binaries.h"

#include "libop/image/dwarf/debug_file.h"
#include "libop/image/dwarf/split_files.h"
#include "libop/image/kernel/kallsyms.h"
#include "libop/session/write/directory.h"
#include "libop/store/image_store.h"
#include "libutil/file.h"
#include "libutil/log.h"
#include "libutil/path.h"
#include "pp/archive/kinds.h"
#include "pp/names/split_dwarf.h"

/* A copy in the image store has only a description, so its path is read from /proc/self/fd. */
static int add_found(struct op_archive_tree *tree, const struct op_found_file *file,
		     const char *path, struct op_error *err)
{
	auto_free char *link = op_format("/proc/self/fd/%d", file->fd);
	auto_free char *real_path = *file->path == '/' ? NULL : realpath(link, NULL);

	return op_archive_tree_add(tree, file->fd, real_path ?: file->path, path, err);
}

static char *place_in_store(const struct op_image_id *id, const char *suffix)
{
	auto_free char *name = op_image_store_name(id, suffix);

	return op_format(OP_SYSTEM_SESSION_DIR "/" OP_IMAGES_DIR "/%s", name);
}

static char *place_by_build_id(const struct op_image_id *id)
{
	struct op_debug_link link = op_debug_link_of(id, NULL);
	auto_words struct op_words paths = { 0 };

	op_debug_file_candidates(&link, "", "", &paths);
	return paths.count ? op_strdup(paths.items[0]) : place_in_store(id, OP_KEPT_DEBUG_FILE);
}

/* A binary keeps its path in the archive, unless the path is unsafe or another build has it. */
static bool may_take_own_path(const struct op_archive_tree *tree, const struct op_image *image)
{
	auto_free char *path = op_format("%s%s", tree->root ?: "", image->path);
	auto_close int same = op_open_if_image(path, &image->id);

	return op_archive_kind_of(image)->code_goes_to_own_path && op_is_plain_path(image->path) &&
	       !op_after_prefix(image->path, OP_SYSTEM_SESSION_DIR "/") &&
	       (same >= 0 || (access(path, F_OK) < 0 && errno == ENOENT));
}

static bool is_same_file(const struct op_found_file *a, const struct op_found_file *b)
{
	struct stat first;
	struct stat second;

	return a->path && b->path && fstat(a->fd, &first) == 0 && fstat(b->fd, &second) == 0 &&
	       first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static char *place_code(const struct op_image *image, bool has_own_path)
{
	if (has_own_path)
		return op_strdup(image->path);
	if (op_archive_kind_of(image)->code_goes_by_build_id)
		return place_by_build_id(&image->id);
	return place_in_store(&image->id, OP_KEPT_BINARY);
}

static char *place_debug_file(const struct op_image *image, const struct op_image_files *files,
			      bool has_own_path)
{
	struct op_error ignored;
	auto_elf Elf *elf = has_own_path ? op_elf_open(files->code.fd, &ignored) : NULL;
	struct op_debug_link link = op_debug_link_of(&image->id, elf);
	int directory_length = (int)(op_base_name(image->path) - image->path);

	if (*link.name && *link.name != '.' && op_is_debug_file(&link, files->dwarf.fd))
		return op_format("%.*s.debug/%s", directory_length, image->path, link.name);
	if (op_archive_kind_of(image)->debug_file_goes_to_store)
		return place_in_store(&image->id, OP_KEPT_DEBUG_FILE);
	return place_by_build_id(&image->id);
}

/* Archives the supplementary file, into which dwz moves the DWARF that debug files share. */
static int add_shared_dwarf(struct op_archive_tree *tree, const struct op_debug_info *info,
			    struct op_error *err)
{
	op_auto(op_found_file_deinit) struct op_found_file shared = { 0 };

	if (op_debug_info_shared_fd(info) >= 0)
		op_found_file_take(&shared, op_debug_info_shared_fd(info), "its dwz file");
	if (!shared.path)
		return 0;

	struct op_image_id id = op_elf_build_id_of_fd(shared.fd);
	auto_free char *path = place_by_build_id(&id);

	return add_found(tree, &shared, path, err);
}

/* The package goes beside the file with the skeletons, so that each build has its own. */
static int add_dwarf_package(struct op_archive_tree *tree, struct op_debug_info *info,
			     const char *place, struct op_error *err)
{
	const char *package = op_debug_info_package(info);
	auto_free char *path = op_dwarf_package_beside(place);

	return package ? op_archive_tree_add_file(tree, package, path, err) : 0;
}

/* Archives the files that the image's DWARF refers to. place is where that is in the archive. */
static int add_referenced_dwarf(struct op_archive_tree *tree, struct op_finder *finder,
				const struct op_image *image, int fd, const char *place,
				struct op_error *err)
{
	struct op_error ignored;
	struct op_debug_info *info = op_debug_info_open(fd, false, &ignored);

	if (!info)
		return 0;
	op_offer_dwarf_packages(info, finder, image);

	int result = add_shared_dwarf(tree, info, err);

	if (result == 0)
		result = add_dwarf_package(tree, info, place, err);
	op_debug_info_close(info);
	return result;
}

/* OProfile's recordings know a file only by its path, or a module by its name. */
static int add_located(struct op_archive_tree *tree, const struct op_profile *profile,
		       const struct op_profile_image *image, struct op_error *err)
{
	auto_free char *located = op_absolute_path(image->located_path);
	const char *path = image->image.path;

	if (op_archive_kind_of(&image->image)->is_recorded_by_name)
		path = op_after_prefix(located, profile->provenance.archive ?: "") ?: located;
	if (op_is_plain_path(path))
		return op_archive_tree_add_file(tree, located, path, err);
	op_log("warning: %s is left out: its path has no place in an archive", path);
	return 0;
}

int op_archive_binary(struct op_archive_tree *tree, const struct op_profile *profile,
		      struct op_finder *finder, const struct op_profile_image *image,
		      const struct op_image_files *files, struct op_error *err)
{
	const struct op_image *recorded = &image->image;
	bool has_own_path = files->code.path && may_take_own_path(tree, recorded);
	auto_free char *code_path = place_code(recorded, has_own_path);

	if (op_archive_kind_of(recorded)->has_only_jit_map)
		return 0;
	if (image->located_path) {
		if (add_located(tree, profile, image, err) < 0)
			return -1;
	} else if (files->code.path && add_found(tree, &files->code, code_path, err) < 0) {
		return -1;
	}
	if (!files->dwarf.path)
		return 0;

	auto_free char *debug_path = place_debug_file(recorded, files, has_own_path);
	bool is_separate = !is_same_file(&files->code, &files->dwarf);

	if (is_separate && add_found(tree, &files->dwarf, debug_path, err) < 0)
		return -1;
	return add_referenced_dwarf(tree, finder, recorded, files->dwarf.fd,
				    is_separate ? debug_path : code_path, err);
}

/* Annotated assembly shows every line of a function, not just the sampled ones. */
static void list_sources(const struct op_profile *profile, uint32_t image,
			 const struct op_image_files *files, struct op_string_pool *sources)
{
	struct op_source_map *map = op_image_files_source_map(files);
	auto_free bool *is_listed = op_alloc(profile->symbols.count, sizeof(*is_listed));

	op_each (sample, &profile->samples) {
		const struct op_location *location = op_sample_location(profile, sample);
		const struct op_symbol *symbol = op_sample_symbol(profile, sample);
		const char *last = NULL;

		if (location->key.image != image)
			continue;
		if (location->line.file)
			op_string_pool_add(sources, location->line.file);
		for (uint64_t at = 0; map && !is_listed[location->symbol] && at < symbol->size;
		     at++) {
			const char *file =
				op_source_map_line(map, symbol->address + files->profile_shift + at)
					.file;

			if (file && file != last)
				op_string_pool_add(sources, file);
			last = file;
		}
		is_listed[location->symbol] = true;
	}
	op_source_map_close(map);
}

static int open_source(const struct op_query *query, const char *path, char **found)
{
	op_each (root, &query->roots) {
		auto_free char *candidate =
			op_format("%s%s%s", *root, **root && *path != '/' ? "/" : "", path);
		int fd = op_open_regular(AT_FDCWD, candidate, 0, NULL);

		if (fd >= 0) {
			*found = op_take(&candidate);
			return fd;
		}
	}
	return -1;
}

int op_archive_sources(struct op_archive_tree *tree, const struct op_profile *profile,
		       const struct op_query *query, uint32_t image,
		       const struct op_image_files *files, struct op_string_pool *missing,
		       struct op_error *err)
{
	op_auto(op_string_pool_deinit) struct op_string_pool sources = { 0 };

	list_sources(profile, image, files, &sources);
	op_each (source, &sources.table) {
		auto_free char *path = op_normal_path(source->text);
		auto_free char *found = NULL;
		bool has_place =
			op_is_plain_path(path) && !op_after_prefix(path, OP_SYSTEM_SESSION_DIR);
		auto_close int fd = has_place ? open_source(query, source->text, &found) : -1;

		if (fd < 0)
			op_string_pool_add(missing, source->text);
		else if (op_archive_tree_add(tree, fd, found, path, err) < 0)
			return -1;
	}
	return 0;
}
