#include "libop/image/dwarf/split_files.h"

#include <dwarf.h>

#include "libutil/file.h"
#include "libutil/path.h"

#define DEBUG_SUFFIX ".debug"

char *op_dwarf_package_beside(const char *path)
{
	size_t length =
		strlen(path) - (op_has_suffix(path, DEBUG_SUFFIX) ? strlen(DEBUG_SUFFIX) : 0);

	return op_format("%.*s.dwp", (int)length, path);
}

void op_split_files_init(struct op_split_files *files, int fd)
{
	auto_free char *own_link = op_format("/proc/self/fd/%d", fd);
	auto_free char *path = realpath(own_link, NULL);

	*files = (struct op_split_files){ 0 };
	if (!path)
		return;
	files->directory = op_strndup(path, (size_t)(op_base_name(path) - path));

	auto_free char *package = op_dwarf_package_beside(path);

	op_split_files_add(files, package);
}

static void close_file(struct op_split_file *file)
{
	op_package_close(file->package);
	free(file->path);
}

void op_split_files_deinit(struct op_split_files *files)
{
	op_each (file, &files->packages)
		close_file(file);
	op_each (file, &files->single_units)
		close_file(file);
	op_vector_deinit(&files->packages);
	op_vector_deinit(&files->single_units);
	free(files->directory);
	free(files->problem);
}

void op_split_files_add(struct op_split_files *files, const char *path)
{
	op_each (file, &files->packages) {
		if (strcmp(file->path, path) == 0)
			return;
	}
	op_vector_add(&files->packages)->path = op_strdup(path);
}

static void open_file(struct op_split_files *files, struct op_split_file *file)
{
	auto_close int fd = op_open_regular(AT_FDCWD, file->path, 0, NULL);
	struct op_error err;

	file->is_tried = true;
	if (fd < 0 && (errno == ENOENT || errno == ENOTDIR))
		return;
	if (fd < 0)
		op_error_set(&err, errno, "cannot open it");
	else
		file->package = op_package_open(fd, &err);
	if (!file->package && !files->problem)
		files->problem = op_format("%s is not used: %s", file->path, err.message);
}

static bool find_in(struct op_split_files *files, struct op_split_file *file, uint64_t id,
		    struct op_package_unit *unit)
{
	if (!file->is_tried)
		open_file(files, file);
	return file->package && op_package_find(file->package, id, unit);
}

/* A relative name counts from directory, if that is known. */
static bool find_in_dwo(struct op_split_files *files, const char *directory, const char *name,
			uint64_t id, struct op_package_unit *unit)
{
	if (*name != '/' && !directory)
		return false;

	struct op_split_file file = { .path = *name == '/' ? op_strdup(name) :
							     op_format("%s/%s", directory, name) };
	bool is_found = find_in(files, &file, id, unit);

	if (is_found)
		op_vector_push(&files->single_units, file);
	else
		close_file(&file);
	return is_found;
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

static int explain_miss(const struct op_split_files *files, const char *name, struct op_error *err)
{
	op_error_set(err, 0, "the split DWARF file %s is missing or is of another build", name);
	if (files->problem) {
		op_error_append(err, ", and %s", files->problem);
		return -1;
	}
	op_each (file, &files->packages) {
		if (file->package) {
			op_error_append(err, ", and %s does not have its unit", file->path);
			return -1;
		}
	}
	op_error_append(err, ", and no .dwp package was found");
	return -1;
}

static uint64_t unit_id(Dwarf_Die *skeleton)
{
	uint64_t id = 0;

	dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
	return id;
}

static const char *find_in_packages(struct op_split_files *files, uint64_t id,
				    struct op_package_unit *unit)
{
	op_each (file, &files->packages) {
		if (find_in(files, file, id, unit))
			return file->path;
	}
	return NULL;
}

const char *op_split_files_package_of(struct op_split_files *files, Dwarf_Die *skeleton)
{
	struct op_package_unit unit;

	return find_in_packages(files, unit_id(skeleton), &unit);
}

int op_split_files_find(struct op_split_files *files, Dwarf_Die *skeleton,
			struct op_split_unit *unit, struct op_error *err)
{
	const char *name =
		text_of(skeleton, DW_AT_dwo_name) ?: text_of(skeleton, DW_AT_GNU_dwo_name);
	const char *directories[] = { text_of(skeleton, DW_AT_comp_dir), files->directory };
	uint64_t id = unit_id(skeleton);
	bool is_found = find_in_packages(files, id, &unit->contents);

	for (size_t i = 0; name && !is_found && i < OP_COUNT_OF(directories); i++)
		is_found = find_in_dwo(files, directories[i], name, id, &unit->contents);
	if (!is_found)
		return explain_miss(files, name ?: "*.dwo", err);
	op_split_unit_link(unit, skeleton);
	return 0;
}
