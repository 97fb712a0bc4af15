#include "libop/image/dwarf/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>

#include "libop/image/dwarf/debug_file.h"
#include "libop/image/elf/module.h"
#include "libutil/io_fault.h"
#include "libutil/string_pool.h"
#include "libutil/text.h"

enum { MAX_NESTING = 256, COMPRESSED_WITH_ZSTD = 2 };

struct range {
	uint64_t start;
	uint64_t end;
	uint64_t reach; /* the highest end up to this range, which bounds a search among overlaps */
	size_t owner;
};

struct ranges {
	OP_VECTOR_FIELDS(struct range);
};

/* A function (DW_TAG_subprogram) or an inlined call (DW_TAG_inlined_subroutine). */
struct scope {
	Dwarf_Die die;
	size_t caller; /* index plus one of the enclosing scope; 0 for a function */
	bool is_expanded;
	struct ranges calls; /* the calls that are inlined directly into this scope */
};

struct unit {
	Dwarf_Die die; /* the compilation unit's DIE, which has the line table */
	Dwarf_Die contents; /* the same DIE, or with split DWARF the one in the .dwo file */
	bool is_indexed;
	struct ranges functions;
};

struct module_section {
	uint64_t start; /* from op_module_section_start */
	uint64_t address; /* the address that libdwfl assigned to the section */
};

struct op_debug_info {
	Elf *elf;
	Dwarf *dwarf;
	int shared_fd; /* the supplementary file made by dwz, or -1 */
	Dwarf *shared;
	bool with_lines;
	Dwfl *module; /* only for a kernel module, whose DWARF needs relocating */
	OP_VECTOR(struct module_section) sections;
	OP_VECTOR(struct unit) units;
	struct ranges unit_ranges;
	OP_VECTOR(struct scope) scopes;
	struct op_string_pool paths;
	char *shortcoming;
};

static void add_ranges(const struct op_debug_info *info, Dwarf_Die *die, size_t owner,
		       struct ranges *ranges)
{
	Dwarf_Addr base;
	Dwarf_Addr start;
	Dwarf_Addr end;

	/* Skip ranges at address 0 or 1, where linkers put discarded code. */
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		if (end > start && (start > 1 || info->module))
			op_vector_push(ranges, ((struct range){ start, end, 0, owner }));
	}
}

/* Among equal starts the earliest owner sorts last, since find_range searches backwards. */
static int compare_ranges(const void *left, const void *right)
{
	const struct range *a = left;
	const struct range *b = right;

	return a->start != b->start ? OP_COMPARE(a->start, b->start) :
				      OP_COMPARE(b->owner, a->owner);
}

static void finish_ranges(struct ranges *ranges)
{
	uint64_t reach = 0;

	op_vector_sort(ranges, compare_ranges);
	op_each (range, ranges) {
		reach = OP_MAX(reach, range->end);
		range->reach = reach;
	}
}

static const struct range *find_range(const struct ranges *ranges, uint64_t address)
{
	for (size_t i = op_vector_count_up_to(ranges, start, address);
	     i-- > 0 && ranges->items[i].reach > address;) {
		if (address < ranges->items[i].end)
			return &ranges->items[i];
	}
	return NULL;
}

/* Reads each unit's own address ranges, because clang does not write .debug_aranges. */
static void index_units(struct op_debug_info *info)
{
	Dwarf_CU *cu = NULL;
	Dwarf_Die die;
	uint8_t type;

	while (dwarf_get_units(info->dwarf, cu, &cu, NULL, &type, &die, NULL) == 0) {
		if (type != DW_UT_compile && type != DW_UT_skeleton)
			continue;
		add_ranges(info, &die, info->units.count, &info->unit_ranges);
		op_vector_push(&info->units, ((struct unit){ .die = die, .contents = die }));
	}
	finish_ranges(&info->unit_ranges);
}

static int find_no_other_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			      const char *file, const char *link, GElf_Word checksum, char **found)
{
	(void)module, (void)data, (void)name, (void)base, (void)file, (void)link, (void)checksum,
		(void)found;
	return -1;
}

static void open_module(struct op_debug_info *info, int fd)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = find_no_other_file,
						  .section_address = dwfl_offline_section_address };
	auto_close int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	Dwarf_Addr bias;
	GElf_Shdr header;

	info->module = dwfl_begin(&callbacks);

	Dwfl_Module *module =
		info->module ? dwfl_report_offline(info->module, "", "module", copy) : NULL;

	if (!module)
		return;
	op_take_fd(&copy);
	dwfl_report_end(info->module, NULL, NULL);
	info->dwarf = dwfl_module_getdwarf(module, &bias);

	Elf *elf = info->dwarf ? dwarf_getelf(info->dwarf) : NULL;

	for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
		const char *name = op_elf_section_name(elf, section, &header);

		if (header.sh_flags & SHF_EXECINSTR)
			op_vector_push(&info->sections,
				       ((struct module_section){ op_module_section_start(name),
								 header.sh_addr }));
	}
}

static void explain_unreadable(Elf *elf, struct op_error *err)
{
	GElf_Shdr header;
	GElf_Chdr compression;
	Elf_Scn *section = op_elf_section_named(elf, ".debug_info", &header);

	if (section && gelf_getchdr(section, &compression) &&
	    compression.ch_type == COMPRESSED_WITH_ZSTD)
		op_error_set(err, 0,
			     "its debug information is compressed with zstd, which libdw reads "
			     "only from "
			     "0.189 on; run objcopy --decompress-debug-sections on it");
	else
		op_error_set(err, 0, "its debug information is damaged");
}

/*
 * libdw decompresses every DWARF section that it knows, so mark unneeded ones as SHT_NOBITS. This
 * changes only our copy of the section headers.
 */
static void hide_unneeded_sections(Elf *elf, bool with_lines)
{
	static const char *const unneeded[] = { ".debug_loc", ".debug_mac", ".debug_frame",
						".debug_pub", ".debug_aranges" };
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name = op_elf_section_name(elf, section, &header);
		bool is_hidden = !with_lines && strcmp(name, ".debug_line") == 0;

		for (size_t i = 0; i < OP_COUNT_OF(unneeded); i++)
			is_hidden |= op_after_prefix(name, unneeded[i]) != NULL;
		header.sh_type = SHT_NOBITS;
		if (is_hidden)
			gelf_update_shdr(section, &header);
	}
}

static void open_shared(struct op_debug_info *info, int fd)
{
	const char *name;
	const void *bytes;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(info->dwarf, &name, &bytes);

	if (size <= 0)
		return;

	struct op_image_id id = op_image_id_make(OP_ID_BUILD_ID, bytes, (size_t)size);

	info->shared_fd = op_open_shared_debug_file(fd, name, &id);
	info->shared = info->shared_fd < 0 ? NULL : dwarf_begin(info->shared_fd, DWARF_C_READ);
	if (info->shared)
		dwarf_setalt(info->dwarf, info->shared);
	else if (!dwarf_getalt(info->dwarf))
		info->shortcoming = op_format("the dwz file %s is missing", name);
}

int op_debug_info_shared_fd(const struct op_debug_info *info)
{
	return info->shared_fd;
}

struct op_debug_info *op_debug_info_open(int fd, bool with_lines, struct op_error *err)
{
	/* libdw opens .dwo files itself, and silently skips any that it cannot open. */
	op_note_if_out_of_descriptors("debug information");

	Elf *elf = op_elf_open(fd, err);

	if (!elf)
		return NULL;

	struct op_debug_info *info = op_new(struct op_debug_info);

	info->elf = elf;
	info->shared_fd = -1;
	info->with_lines = with_lines;
	hide_unneeded_sections(elf, with_lines);
	if (op_elf_is_module(elf))
		open_module(info, fd);
	else
		info->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	if (info->dwarf)
		index_units(info);
	if (!info->unit_ranges.count) {
		explain_unreadable(elf, err);
		op_debug_info_close(info);
		return NULL;
	}
	open_shared(info, fd);
	return info;
}

void op_debug_info_close(struct op_debug_info *info)
{
	if (!info)
		return;
	if (info->module)
		dwfl_end(info->module);
	else
		dwarf_end(info->dwarf);
	dwarf_end(info->shared);
	op_close(&info->shared_fd);
	elf_end(info->elf);
	op_each (unit, &info->units)
		op_vector_deinit(&unit->functions);
	op_each (scope, &info->scopes)
		op_vector_deinit(&scope->calls);
	op_vector_deinit(&info->sections);
	op_vector_deinit(&info->units);
	op_vector_deinit(&info->unit_ranges);
	op_vector_deinit(&info->scopes);
	op_string_pool_deinit(&info->paths);
	free(info->shortcoming);
	free(info);
}

const char *op_debug_info_shortcoming(const struct op_debug_info *info)
{
	return info->shortcoming;
}

/* For a kernel module, this also converts *address from section and offset to a DWARF address. */
static struct unit *find_unit(const struct op_debug_info *info, uint64_t *address)
{
	bool is_placed = !info->module;

	op_each (section, &info->sections) {
		if (!is_placed && section->start >> 32 == *address >> 32) {
			*address += section->address - section->start;
			is_placed = true;
		}
	}

	const struct range *range = is_placed ? find_range(&info->unit_ranges, *address) : NULL;

	return range ? &info->units.items[range->owner] : NULL;
}

static const char *text_attribute(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static const char *whole_path(struct op_debug_info *info, struct unit *unit, const char *file)
{
	const char *directory =
		file && *file != '/' ? text_attribute(&unit->die, DW_AT_comp_dir) : NULL;

	/* libdw has already prepended the directory if the line table refers to it. */
	if (!directory || strncmp(file, directory, strlen(directory)) == 0)
		return file;

	auto_free char *path = op_format("%s/%s", directory, file);

	return op_string_pool_keep(&info->paths, path);
}

static struct op_source_frame line_in(struct op_debug_info *info, struct unit *unit,
				      uint64_t address)
{
	Dwarf_Line *row = unit && info->with_lines ? dwarf_getsrc_die(&unit->die, address) : NULL;
	int line = 0;

	if (!row || dwarf_lineno(row, &line) < 0)
		return (struct op_source_frame){ 0 };
	return (struct op_source_frame){ NULL,
					 whole_path(info, unit, dwarf_linesrc(row, NULL, NULL)),
					 (unsigned)line };
}

struct op_source_frame op_debug_info_line(struct op_debug_info *info, uint64_t address)
{
	struct unit *unit = find_unit(info, &address);

	return line_in(info, unit, address);
}

/* Whether a DIE with this tag can contain the wanted one. Functions can nest, as lambdas do. */
static bool may_hold(int tag, int wanted)
{
	if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block)
		return true;
	return wanted == DW_TAG_subprogram &&
	       (tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
		tag == DW_TAG_structure_type || tag == DW_TAG_class_type ||
		tag == DW_TAG_union_type);
}

static void collect_scopes(struct op_debug_info *info, Dwarf_Die *parent, int wanted, size_t caller,
			   struct ranges *ranges, int depth)
{
	Dwarf_Die die;

	if (depth > MAX_NESTING || dwarf_child(parent, &die) != 0)
		return;
	do {
		int tag = dwarf_tag(&die);
		size_t before = ranges->count;

		if (tag == wanted)
			add_ranges(info, &die, info->scopes.count, ranges);
		if (ranges->count > before)
			op_vector_push(&info->scopes,
				       ((struct scope){ .die = die, .caller = caller }));
		if (may_hold(tag, wanted))
			collect_scopes(info, &die, wanted, caller, ranges, depth + 1);
	} while (dwarf_siblingof(&die, &die) == 0);
}

static void index_functions(struct op_debug_info *info, struct unit *unit)
{
	Dwarf_Die split;
	uint8_t type;

	unit->is_indexed = true;
	if (dwarf_cu_info(unit->die.cu, NULL, &type, NULL, &split, NULL, NULL, NULL) == 0 &&
	    type == DW_UT_skeleton) {
		if (split.addr)
			unit->contents = split;
		else if (!info->shortcoming)
			info->shortcoming =
				op_format("the split DWARF file %s is missing (.dwp packages need "
					  "libdw 0.191)",
					  text_attribute(&unit->die, DW_AT_dwo_name) ?: "*.dwo");
	}
	collect_scopes(info, &unit->contents, DW_TAG_subprogram, 0, &unit->functions, 0);
	finish_ranges(&unit->functions);
}

/* Returns the index plus one of the innermost scope at address, or 0 if there is none. */
static size_t find_scope(struct op_debug_info *info, struct unit *unit, uint64_t address)
{
	size_t found = 0;

	if (!unit->is_indexed)
		index_functions(info, unit);

	const struct range *range = find_range(&unit->functions, address);

	while (range) {
		struct scope scope = info->scopes.items[range->owner];

		found = range->owner + 1;
		if (!scope.is_expanded) {
			collect_scopes(info, &scope.die, DW_TAG_inlined_subroutine, found,
				       &scope.calls, 0);
			finish_ranges(&scope.calls);
			scope.is_expanded = true;
			info->scopes.items[found - 1] = scope;
		}
		range = find_range(&scope.calls, address);
	}
	return found;
}

static struct op_source_frame call_site(struct op_debug_info *info, struct unit *unit,
					Dwarf_Die *call)
{
	struct op_source_frame frame = { 0 };
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word number;

	if (!info->with_lines)
		return frame;
	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &number) == 0)
		frame.line = (unsigned)number;
	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &number) == 0 &&
	    dwarf_getsrcfiles(&unit->die, &files, NULL) == 0)
		frame.file =
			whole_path(info, unit, dwarf_filesrc(files, (size_t)number, NULL, NULL));
	return frame;
}

static const char *function_name(Dwarf_Die *die)
{
	return text_attribute(die, DW_AT_linkage_name)		    ?:
		       text_attribute(die, DW_AT_MIPS_linkage_name) ?:
								      text_attribute(die, DW_AT_name);
}

void op_debug_info_frames(struct op_debug_info *info, uint64_t address,
			  struct op_source_frames *frames)
{
	struct unit *unit = find_unit(info, &address);
	struct op_source_frame frame = line_in(info, unit, address);

	frames->count = 0;
	for (size_t number = unit ? find_scope(info, unit, address) : 0; number;) {
		struct scope *scope = &info->scopes.items[number - 1];

		frame.function = function_name(&scope->die);
		number = scope->caller;
		if (number) {
			op_vector_push(frames, frame);
			frame = call_site(info, unit, &scope->die);
		}
	}
	op_vector_push(frames, frame);
}
