#include "pp/annotate/lines.h"

struct builder {
	struct op_source_files *sources;
	OP_TABLE(struct op_annotated_file) files;
};

static struct op_annotated_file *file_of(struct builder *builder, const char *path, uint32_t image)
{
	struct op_file_key key = { path ? (uintptr_t)op_source_files_path(builder->sources, path) :
					  image,
				   path != NULL };
	struct op_annotated_file *file = op_table_get(&builder->files, &key);

	if (!file->amounts) {
		file->path = path;
		file->image = image;
		file->amounts =
			op_alloc(builder->sources->profile->columns.count, sizeof(*file->amounts));
	}
	return file;
}

static void add_body(struct builder *builder, const struct op_body *body)
{
	const struct op_profile *profile = builder->sources->profile;
	const struct op_symbol *symbol = &profile->symbols.items[body->symbol];

	op_each (spot, &body->spots) {
		struct op_source_line line = profile->locations.items[spot->location].line;
		struct op_annotated_file *file = file_of(builder, line.file, body->image);

		op_amounts_add(file->amounts, spot->amounts, profile->columns.count);
		op_vector_push(
			&file->notes,
			((struct op_line_note){ line.file ? line.number : 0,
						line.file ? NULL : symbol->name, spot->amounts }));
	}
	if (symbol->line.file && symbol->line.number) {
		struct op_annotated_file *file = file_of(builder, symbol->line.file, body->image);

		op_vector_push(&file->notes,
			       ((struct op_line_note){ symbol->line.number, symbol->name,
						       body->amounts }));
	}
}

static int compare_notes(const void *left, const void *right)
{
	const struct op_line_note *a = left;
	const struct op_line_note *b = right;

	return OP_COMPARE(a->number, b->number) ?: strcmp(a->function ?: "", b->function ?: "");
}

static int compare_files(const void *left, const void *right, void *context)
{
	const struct op_profile *profile = context;
	const struct op_annotated_file *a = left;
	const struct op_annotated_file *b = right;

	if (a->key.has_path != b->key.has_path)
		return OP_COMPARE(b->key.has_path, a->key.has_path);
	return op_amounts_order(a->amounts, b->amounts, profile->columns.count) ?:
		       strcmp(a->path ?: "", b->path ?: "");
}

void op_annotated_files_build(struct op_annotated_files *files, const struct op_bodies *bodies,
			      struct op_source_files *sources)
{
	struct builder builder = { .sources = sources };

	op_each (body, bodies)
		add_body(&builder, body);
	op_each (file, &builder.files) {
		/* Notes without lines are in order already: by function, with the hottest first. */
		if (file->path)
			op_vector_sort(&file->notes, compare_notes);
		op_vector_push(files, *file);
	}
	op_table_deinit(&builder.files);
	op_vector_sort_with(files, compare_files, sources->profile);
}

void op_annotated_files_deinit(struct op_annotated_files *files)
{
	op_each (file, files) {
		free(file->amounts);
		op_vector_deinit(&file->notes);
	}
	op_vector_deinit(files);
}
