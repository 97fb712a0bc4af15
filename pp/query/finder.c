#include "pp/query/finder.h"

#include "libop/image/elf/file_id.h"
#include "libutil/directory.h"
#include "libutil/file.h"
#include "libutil/path.h"

void op_finder_deinit(struct op_finder *finder)
{
	op_words_deinit(&finder->listed);
	op_each (tree, &finder->trees) {
		free(tree->path);
		op_words_deinit(&tree->files);
	}
	op_vector_deinit(&finder->trees);
}

static void list_files(const char *directory, struct op_words *files)
{
	auto_words struct op_words below = { 0 };

	op_list_tree(directory, &below);
	op_each (path, &below)
		op_vector_push(files, op_format("%s/%s", directory, *path));
}

const struct op_words *op_finder_listing(struct op_finder *finder)
{
	if (!finder->has_listed) {
		op_each (directory, &finder->query->image_path)
			list_files(*directory, &finder->listed);
		op_words_sort(&finder->listed);
		finder->has_listed = true;
	}
	return &finder->listed;
}

const struct op_words *op_finder_tree(struct op_finder *finder, const char *directory)
{
	op_each (tree, &finder->trees) {
		if (strcmp(tree->path, directory) == 0)
			return &tree->files;
	}

	struct op_listed_tree *tree = op_vector_add(&finder->trees);

	tree->path = op_strdup(directory);
	list_files(directory, &tree->files);
	return &tree->files;
}

void op_finder_by_name(struct op_finder *finder, const char *name, struct op_words *paths)
{
	const struct op_words *files = op_finder_listing(finder);

	op_each (file, files) {
		if (strcmp(op_base_name(*file), name) == 0)
			op_words_add(paths, *file);
	}
}

void op_finder_by_path(struct op_finder *finder, const char *path, struct op_words *paths)
{
	op_each (root, &finder->query->roots) {
		if (**root)
			op_vector_push(paths, op_format("%s%s", *root, path));
	}
	op_finder_by_name(finder, op_base_name(path), paths);
	op_words_add(paths, path);
}

int op_open_if_image(const char *path, const struct op_image_id *id)
{
	auto_close int fd = id->kind == OP_ID_NONE ? -1 : op_open_regular(AT_FDCWD, path, 0, NULL);
	struct op_image_id found;

	if (fd < 0 || op_image_id_like(fd, id, &found) < 0 || !op_image_id_equal(&found, id))
		return -1;
	return op_take_fd(&fd);
}
