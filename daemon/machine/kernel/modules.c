#include "daemon/machine/kernel/modules.h"

#include <inttypes.h>

#include "libop/image/elf/elf_file.h"
#include "libop/image/elf/module.h"
#include "libutil/file.h"
#include "libutil/units.h"

struct section {
	uint64_t address;
	const char *name;
};

struct sections {
	OP_VECTOR_FIELDS(struct section);
};

static void module_deinit(struct op_loaded_module *module)
{
	free(module->name);
	op_live_image_release(module->image);
}

void op_modules_deinit(struct op_modules *modules)
{
	op_each (module, modules)
		module_deinit(module);
	op_vector_deinit(modules);
}

/* sysfs gives each new directory a new inode number. */
static uint64_t read_generation(const char *root, const char *name)
{
	auto_free char *path = op_format("%s/sys/module/%s", root, name);
	struct stat status;

	return stat(path, &status) == 0 ? status.st_ino : 0;
}

/* Start-up code is freed at once, and its addresses go to others. */
static bool is_lasting_code(const char *section)
{
	return !op_after_prefix(section, ".init") &&
	       (strstr(section, "text") || strcmp(section, ".plt") == 0);
}

static int compare_sections(const void *left, const void *right)
{
	const struct section *a = left;
	const struct section *b = right;

	return OP_COMPARE(a->address, b->address);
}

/* sysfs gives only where each section starts. It reaches to the next, at most. */
static void read_sections(const char *root, const struct op_loaded_module *module)
{
	auto_free char *directory = op_format("%s/sys/module/%s/sections/", root, module->name);
	auto_vector struct sections sections = { 0 };
	auto_words struct op_words names = { 0 };

	op_list_directory(AT_FDCWD, directory, &names);
	op_each (name, &names) {
		auto_free char *text = op_read_setting(directory, *name);
		struct section section = { text ? strtoull(text, NULL, 16) : 0, *name };

		if (section.address)
			op_vector_push(&sections, section);
	}
	op_vector_sort(&sections, compare_sections);
	for (size_t i = 0; i < sections.count; i++) {
		const struct section *section = &sections.items[i];
		uint64_t size =
			i + 1 < sections.count ? section[1].address - section->address : UINT64_MAX;
		struct op_code_segment code = { op_module_section_start(section->name),
						OP_MIN(size, module->size), section->address };

		if (is_lasting_code(section->name) && code.size)
			op_vector_push(&module->image->sections, code);
	}
}

static void describe_module(const char *root, struct op_loaded_module *module)
{
	auto_free char *label = op_format("%s" OP_MODULE_SUFFIX, module->name);
	auto_free char *path =
		op_format("%s/sys/module/%s/notes/.note.gnu.build-id", root, module->name);
	auto_buffer struct op_buffer notes = { 0 };
	struct op_live_image *image = op_live_image_named(OP_IMAGE_MODULE, label);

	module->image = image;
	image->keep_state = OP_KEEP_WANTED;
	image->seen_at = op_clock_ns(CLOCK_REALTIME);
	image->seen_as.generation = module->generation;
	read_sections(root, module);

	/* Only root may see the sections. Offsets from the base are good for this load alone. */
	if (!image->sections.count)
		op_vector_push(&image->sections,
			       ((struct op_code_segment){ 0, module->size, module->base }));
	else if (op_read_file(AT_FDCWD, path, OP_MIB, &notes) == 0)
		image->id = op_build_id_in_notes(notes.items, notes.count);
	if (image->id.kind == OP_ID_NONE) {
		auto_free char *boot = op_read_setting(root, "/proc/sys/kernel/random/boot_id");
		auto_free char *load =
			op_format("%s %s %" PRIx64 " %" PRIu64 " %zu", boot ?: "", module->name,
				  module->base, module->generation, image->sections.count);

		image->id = op_image_id_of_bytes(load, strlen(load));
	}
}

/* NAME SIZE USERS DEPENDENTS STATE ADDRESS [(TAINTS)] */
static bool parse_line(char *line, struct op_loaded_module *module)
{
	enum { NAME, SIZE, STATE = 4, ADDRESS, FIELDS };
	char *fields[FIELDS];

	for (size_t i = 0; i < FIELDS; i++) {
		fields[i] = op_next_word(&line);
		if (!fields[i])
			return false;
	}
	*module = (struct op_loaded_module){
		.name = fields[NAME],
		.size = strtoull(fields[SIZE], NULL, 10),
		.base = strtoull(fields[ADDRESS], NULL, 16),
	};
	/* One that is still loading may not have all its files in sysfs yet. */
	return module->base && module->size && strcmp(fields[STATE], "Loading") != 0;
}

bool op_modules_update(struct op_modules *modules, const char *root)
{
	auto_free char *text = op_read_setting(root, "/proc/modules");
	struct op_modules updated = { 0 };
	size_t unchanged = 0;

	for (char *rest = text; rest;) {
		struct op_loaded_module module;

		if (!parse_line(strsep(&rest, "\n"), &module))
			continue;
		module.name = op_strdup(module.name);
		module.generation = read_generation(root, module.name);
		op_each (known, modules) {
			if (known->base == module.base && known->generation == module.generation &&
			    strcmp(known->name, module.name) == 0)
				module.image = op_live_image_hold(known->image);
		}
		module.is_new = !module.image;
		if (module.is_new)
			describe_module(root, &module);
		unchanged += !module.is_new;
		op_vector_push(&updated, module);
	}

	bool changed = unchanged != modules->count || unchanged != updated.count;

	op_modules_deinit(modules);
	*modules = updated;
	return changed;
}

static int compare_mappings(const void *left, const void *right)
{
	const struct op_mapping *a = left;
	const struct op_mapping *b = right;

	return OP_COMPARE(a->start, b->start);
}

struct op_address_space *op_modules_map(const struct op_modules *modules)
{
	struct op_address_space *space = op_new(struct op_address_space);

	space->references = 1;
	op_each (module, modules) {
		op_each (section, &module->image->sections) {
			struct op_mapping mapping = { section->address,
						      section->address + section->size,
						      section->offset, 0,
						      op_live_image_hold(module->image) };

			op_vector_push(space, mapping);
		}
	}
	op_vector_sort(space, compare_mappings);

	/* Since Linux 6.4 the code of one module can lie between that of another and its data. */
	for (size_t i = 1; i < space->count; i++)
		space->items[i - 1].end = OP_MIN(space->items[i - 1].end, space->items[i].start);
	return space;
}

bool op_module_is_loaded(const char *root, const struct op_live_image *image)
{
	auto_free char *name =
		op_strndup(image->path, strlen(image->path) - strlen(OP_MODULE_SUFFIX));

	return read_generation(root, name) == image->seen_as.generation;
}
