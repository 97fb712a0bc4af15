#include "pp/image_finder.h"

#include "libutil/file.h"

enum { MAX_DEPTH = 32 };

void op_image_finder_deinit(struct op_image_finder *finder)
{
	op_words_deinit(&finder->listed);
}

static void list_files(const char *directory, int depth, struct op_words *files)
{
	auto_closedir DIR *dir = depth < MAX_DEPTH ? opendir(directory) : NULL;

	for (const struct dirent *entry; dir && (entry = readdir(dir));) {
		if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
			continue;

		auto_free char *path = op_format("%s/%s", directory, entry->d_name);

		if (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN)
			list_files(path, depth + 1, files);
		if (entry->d_type != DT_DIR)
			op_vector_push(files, op_take(&path));
	}
}

void op_image_candidates(struct op_image_finder *finder, const struct op_image *image,
			 struct op_words *paths)
{
	const struct op_query *query = finder->query;

	if (!finder->has_listed) {
		op_each (directory, &query->image_path)
			list_files(*directory, 0, &finder->listed);
		op_words_sort(&finder->listed);
		finder->has_listed = true;
	}
	if (query->root)
		op_vector_push(paths, op_format("%s%s", query->root, image->path));
	op_each (file, &finder->listed) {
		if (strcmp(op_base_name(*file), op_base_name(image->path)) == 0)
			op_words_add(paths, *file);
	}
	op_words_add(paths, image->path);
}

int op_open_if_image(const char *path, const struct op_image_id *id)
{
	auto_close int fd = id->kind == OP_ID_NONE ? -1 : op_open_regular(AT_FDCWD, path, 0, NULL);
	struct op_image_id found;

	if (fd < 0 || op_image_id_of_file(fd, &found) < 0 || !op_image_id_equal(&found, id))
		return -1;
	return op_take_fd(&fd);
}
