#include "libop/image/dwarf/debug_info.h"

#include <dwarf.h>

#include "libop/image/dwarf/dwarf_file.h"
#include "libop/image/dwarf/split_files.h"
#include "libop/image/elf/compressed.h"
#include "libutil/io_fault.h"
#include "libutil/string_pool.h"
#include "libutil/text.h"

enum { MAX_NESTING = 256 };

/* This is DW_AT_GNU_discriminator, which older versions of dwarf.h lack. */
enum { CALL_DISCRIMINATOR = 0x2136 };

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
	struct op_split_unit *split; /* NULL unless we found the contents and libdw did not */
	bool is_indexed;
	struct ranges functions;
};

struct op_debug_info {
	struct op_dwarf_file file;
	bool is_split;
	struct op_split_files split_files;
	bool with_lines;
	OP_VECTOR(struct unit) units;
	struct ranges unit_ranges;
	OP_VECTOR(struct scope) scopes;
	struct op_string_pool paths;
	char *shortcoming;
};

/* Skips ranges at address 0 or 1, where linkers put discarded code. */
static void add_range(const struct op_debug_info *info, struct range range, struct ranges *ranges)
{
	if (range.end > range.start && (range.start > 1 || info->file.module))
		op_vector_push(ranges, range);
}

static void add_ranges(const struct op_debug_info *info, Dwarf_Die *die, size_t owner,
		       struct ranges *ranges)
{
	Dwarf_Addr base;
	Dwarf_Addr start;
	Dwarf_Addr end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		add_range(info, (struct range){ start, end, 0, owner }, ranges);
}

static void add_split_ranges(const struct op_debug_info *info, const struct op_split_unit *unit,
			     Dwarf_Die *die, size_t owner, struct ranges *ranges)
{
	auto_vector struct op_address_ranges found = { 0 };

	op_split_ranges(unit, die, &found);
	op_each (range, &found)
		add_range(info, (struct range){ range->start, range->end, 0, owner }, ranges);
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

	while (dwarf_get_units(info->file.dwarf, cu, &cu, NULL, &type, &die, NULL) == 0) {
		if (type != DW_UT_compile && type != DW_UT_skeleton)
			continue;
		info->is_split |= type == DW_UT_skeleton;
		add_ranges(info, &die, info->units.count, &info->unit_ranges);
		op_vector_push(&info->units, ((struct unit){ .die = die, .contents = die }));
	}
	finish_ranges(&info->unit_ranges);
}

static void explain_unreadable(Elf *elf, struct op_error *err)
{
	GElf_Shdr header;
	Elf_Scn *section = op_elf_section_named(elf, ".debug_info", &header);

	if (section && op_elf_section_is_zstd(section))
		op_error_set(err, 0,
			     "its debug information is compressed with zstd, and this opscope was "
			     "built without that; run objcopy --decompress-debug-sections on it");
	else
		op_error_set(err, 0, "its debug information is damaged");
}

int op_debug_info_shared_fd(const struct op_debug_info *info)
{
	return info->file.shared_fd;
}

struct op_debug_info *op_debug_info_open(int fd, bool with_lines, struct op_error *err)
{
	/* libdw opens .dwo files itself, and silently skips any that it cannot open. */
	op_note_if_out_of_descriptors("debug information");

	struct op_debug_info *info = op_new(struct op_debug_info);

	info->with_lines = with_lines;
	if (op_dwarf_file_init(&info->file, fd, with_lines, err) < 0) {
		op_debug_info_close(info);
		return NULL;
	}
	if (info->file.dwarf)
		index_units(info);
	if (!info->unit_ranges.count) {
		explain_unreadable(info->file.main.elf, err);
		op_debug_info_close(info);
		return NULL;
	}
	info->shortcoming = op_dwarf_file_attach_shared(&info->file, fd, with_lines);
	if (info->is_split)
		op_split_files_init(&info->split_files, fd);
	return info;
}

void op_debug_info_close(struct op_debug_info *info)
{
	if (!info)
		return;
	op_dwarf_file_deinit(&info->file);
	op_split_files_deinit(&info->split_files);
	op_each (unit, &info->units) {
		op_vector_deinit(&unit->functions);
		free(unit->split);
	}
	op_each (scope, &info->scopes)
		op_vector_deinit(&scope->calls);
	op_vector_deinit(&info->units);
	op_vector_deinit(&info->unit_ranges);
	op_vector_deinit(&info->scopes);
	op_string_pool_deinit(&info->paths);
	free(info->shortcoming);
	free(info);
}

bool op_debug_info_is_split(const struct op_debug_info *info)
{
	return info->is_split;
}

void op_debug_info_add_package(struct op_debug_info *info, const char *path)
{
	op_split_files_add(&info->split_files, path);
}

const char *op_debug_info_package(struct op_debug_info *info)
{
	const char *path = NULL;

	op_each (unit, &info->units)
		path = path ?: op_split_files_package_of(&info->split_files, &unit->die);
	return path;
}

const char *op_debug_info_shortcoming(const struct op_debug_info *info)
{
	return info->shortcoming;
}

/* For a kernel module, this also converts *address from section and offset to a DWARF address. */
static struct unit *find_unit(const struct op_debug_info *info, uint64_t *address)
{
	if (!op_dwarf_file_translate(&info->file, address))
		return NULL;

	const struct range *range = find_range(&info->unit_ranges, *address);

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
	struct op_source_frame frame = { 0 };
	int line = 0;

	if (!row || dwarf_lineno(row, &line) < 0)
		return frame;
	frame.file = whole_path(info, unit, dwarf_linesrc(row, NULL, NULL));
	frame.line = (unsigned)line;
	dwarf_linediscriminator(row, &frame.discriminator);
	return frame;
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

/* A search for the scopes with one tag. */
struct search {
	const struct unit *unit;
	int tag;
	size_t caller;
	struct ranges *ranges;
};

static void add_scope(struct op_debug_info *info, const struct search *search, Dwarf_Die *die)
{
	size_t before = search->ranges->count;

	if (search->unit->split)
		add_split_ranges(info, search->unit->split, die, info->scopes.count,
				 search->ranges);
	else
		add_ranges(info, die, info->scopes.count, search->ranges);
	if (search->ranges->count > before)
		op_vector_push(&info->scopes,
			       ((struct scope){ .die = *die, .caller = search->caller }));
}

static void collect_scopes(struct op_debug_info *info, const struct search *search,
			   Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;

	if (depth > MAX_NESTING || dwarf_child(parent, &die) != 0)
		return;
	do {
		int tag = dwarf_tag(&die);

		if (tag == search->tag)
			add_scope(info, search, &die);
		if (may_hold(tag, search->tag))
			collect_scopes(info, search, &die, depth + 1);
	} while (dwarf_siblingof(&die, &die) == 0);
}

static void find_split_contents(struct op_debug_info *info, struct unit *unit)
{
	auto_free struct op_split_unit *split = op_new(struct op_split_unit);
	struct op_error err;

	if (op_split_files_find(&info->split_files, &unit->die, split, &err) == 0) {
		unit->contents = split->contents.die;
		unit->split = op_take(&split);
	} else if (!info->shortcoming) {
		info->shortcoming = op_strdup(err.message);
	}
}

/* Small sections stay uncompressed, so libdw may find a unit but not be able to read its names. */
static bool is_wholly_readable(Dwarf_Die *split)
{
	return split->addr &&
	       !op_elf_needs_decompressing(dwarf_getelf(dwarf_cu_getdwarf(split->cu)));
}

static void index_functions(struct op_debug_info *info, struct unit *unit)
{
	const struct search functions = { unit, DW_TAG_subprogram, 0, &unit->functions };
	Dwarf_Die split;
	uint8_t type;

	unit->is_indexed = true;
	if (dwarf_cu_info(unit->die.cu, NULL, &type, NULL, &split, NULL, NULL, NULL) == 0 &&
	    type == DW_UT_skeleton) {
		if (is_wholly_readable(&split))
			unit->contents = split;
		else
			find_split_contents(info, unit);
	}
	collect_scopes(info, &functions, &unit->contents, 0);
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
			const struct search calls = { unit, DW_TAG_inlined_subroutine, found,
						      &scope.calls };

			collect_scopes(info, &calls, &scope.die, 0);
			finish_ranges(&scope.calls);
			scope.is_expanded = true;
			info->scopes.items[found - 1] = scope;
		}
		range = find_range(&scope.calls, address);
	}
	return found;
}

/* Returns 0 if there is no such attribute. */
static unsigned number_attribute(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number = 0;

	dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number);
	return (unsigned)number;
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
	frame.line = number_attribute(call, DW_AT_call_line);
	frame.discriminator = number_attribute(call, CALL_DISCRIMINATOR);
	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &number) == 0 &&
	    dwarf_getsrcfiles(&unit->die, &files, NULL) == 0)
		frame.file =
			whole_path(info, unit, dwarf_filesrc(files, (size_t)number, NULL, NULL));
	return frame;
}

static const char *function_name(Dwarf_Die *die)
{
	const char *name = text_attribute(die, DW_AT_linkage_name);

	if (!name)
		name = text_attribute(die, DW_AT_MIPS_linkage_name);
	return name ?: text_attribute(die, DW_AT_name);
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
		if (info->with_lines)
			frame.first_line = number_attribute(&scope->die, DW_AT_decl_line);
		number = scope->caller;
		if (number) {
			op_vector_push(frames, frame);
			frame = call_site(info, unit, &scope->die);
		}
	}
	op_vector_push(frames, frame);
}
