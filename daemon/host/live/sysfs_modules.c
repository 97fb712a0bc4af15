#include "daemon/host/live/sysfs_modules.h"

#include <inttypes.h>

#include "libop/image/elf/elf_file.h"
#include "libop/image/elf/module.h"
#include "libutil/directory.h"
#include "libutil/file.h"
#include "libutil/units.h"

struct section {
	uint64_t address;
	const char *name;
};

struct sections {
	OP_VECTOR_FIELDS(struct section);
};

/* sysfs gives each new directory a new inode number. */
static uint64_t read_generation(const char *root, const char *name)
{
	auto_free char *path = op_format("%s/sys/module/%s", root, name);
	struct stat status;

	return stat(path, &status) == 0 ? status.st_ino : 0;
}

/* NAME SIZE USERS DEPENDENTS STATE ADDRESS [(TAINTS)] */
static bool parse_line(const char *root, char *line, struct op_host_module *module)
{
	enum { NAME, SIZE, STATE = 4, ADDRESS, FIELDS };
	char *fields[FIELDS];

	for (size_t i = 0; i < FIELDS; i++) {
		fields[i] = op_next_word(&line);
		if (!fields[i])
			return false;
	}
	*module = (struct op_host_module){
		.size = strtoull(fields[SIZE], NULL, 10),
		.base = strtoull(fields[ADDRESS], NULL, 16),
		.is_loading = strcmp(fields[STATE], "Loading") == 0,
	};
	snprintf(module->name, sizeof(module->name), "%s", fields[NAME]);
	module->generation = read_generation(root, module->name);

	/*
	 * An unloading module leaves sysfs, and sends its last uevent, just before it leaves this
	 * list.
	 */
	bool has_gone = !module->generation && strcmp(fields[STATE], "Unloading") == 0;

	return module->base && module->size && !has_gone;
}

void op_sysfs_list_modules(const char *root, struct op_host_modules *modules)
{
	auto_free char *text = op_read_setting(root, "/proc/modules");

	for (char *rest = text; rest;) {
		struct op_host_module module;

		if (parse_line(root, strsep(&rest, "\n"), &module))
			op_vector_push(modules, module);
	}
}

/* The .init sections are freed after loading, and other modules then get their addresses. */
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

/* sysfs gives only where each section starts, so each is taken to reach to the next. */
static void read_sections(const char *root, const struct op_host_module *module,
			  struct op_module_sections *code_sections)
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
			op_vector_push(code_sections, code);
	}
}

static struct op_image_id read_build_id(const char *root, const struct op_host_module *module)
{
	auto_free char *path =
		op_format("%s/sys/module/%s/notes/.note.gnu.build-id", root, module->name);
	auto_buffer struct op_buffer notes = { 0 };

	if (op_read_file(AT_FDCWD, path, OP_MIB, &notes) < 0)
		return (struct op_image_id){ 0 };
	return op_build_id_in_notes(notes.items, notes.count);
}

static struct op_image_id id_of_this_load(const char *root, const struct op_host_module *module,
					  size_t section_count)
{
	auto_free char *boot = op_read_setting(root, "/proc/sys/kernel/random/boot_id");
	auto_free char *load =
		op_format("%s %s %" PRIx64 " %" PRIu64 " %zu", boot ?: "", module->name,
			  module->base, module->generation, section_count);

	return op_image_id_of_bytes(load, strlen(load));
}

struct op_image_id op_sysfs_describe_module(const char *root, const struct op_host_module *module,
					    struct op_module_sections *sections)
{
	struct op_image_id id = { 0 };

	read_sections(root, module, sections);

	/* Only root may see the sections. Offsets from the base hold for this load alone. */
	if (sections->count)
		id = read_build_id(root, module);
	else
		op_vector_push(sections,
			       ((struct op_code_segment){ 0, module->size, module->base }));
	return id.kind != OP_ID_NONE ? id : id_of_this_load(root, module, sections->count);
}
