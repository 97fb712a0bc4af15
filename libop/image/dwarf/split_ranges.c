#include "libop/image/dwarf/split_ranges.h"

#include <dwarf.h>

#include "libop/image/elf/elf_file.h"

static struct op_cursor skip(struct op_cursor cursor, uint64_t size)
{
	op_cursor_take(&cursor, size);
	return cursor;
}

/* libdw has decompressed the sections already. Old tools name compressed ones ".zdebug_". */
static struct op_cursor skeleton_section(Dwarf_Die *skeleton, const char *suffix)
{
	Elf *elf = dwarf_getelf(dwarf_cu_getdwarf(skeleton->cu));
	auto_free char *name = op_format(".debug_%s", suffix);
	auto_free char *old_name = op_format(".zdebug_%s", suffix);
	GElf_Shdr header;
	Elf_Data *data = op_elf_section_data(op_elf_section_named(elf, name, &header) ?:
						     op_elf_section_named(elf, old_name, &header));

	return data ? op_cursor_over(data->d_buf, data->d_size) : op_cursor_over(NULL, 0);
}

static uint64_t offset_attribute(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word offset;

	if (!dwarf_attr(die, name, &attribute))
		return 0;
	return dwarf_formudata(&attribute, &offset) == 0 ? offset : UINT64_MAX;
}

void op_split_unit_link(struct op_split_unit *unit, Dwarf_Die *skeleton)
{
	Dwarf_Addr base;

	dwarf_cu_info(unit->contents.die.cu, &unit->version, NULL, NULL, NULL, NULL,
		      &unit->address_size, &unit->offset_size);
	unit->base_address = dwarf_lowpc(skeleton, &base) == 0 ? base : 0;
	unit->addresses = skip(skeleton_section(skeleton, "addr"),
			       offset_attribute(skeleton, DW_AT_addr_base) ?:
				       offset_attribute(skeleton, DW_AT_GNU_addr_base));
	unit->old_range_lists = skip(skeleton_section(skeleton, "ranges"),
				     offset_attribute(skeleton, DW_AT_GNU_ranges_base));
}

/* If there is no such address, this fails the cursor that the index came from. */
static uint64_t indexed_address(const struct op_split_unit *unit, uint64_t index,
				struct op_cursor *source)
{
	struct op_cursor entry = skip(unit->addresses, index * unit->address_size);
	uint64_t address = op_cursor_fixed(&entry, unit->address_size);

	if (entry.failed || index > UINT32_MAX)
		op_cursor_fail(source);
	return address;
}

static uint64_t read_indexed_address(const struct op_split_unit *unit, struct op_cursor *cursor)
{
	return indexed_address(unit, op_cursor_varint(cursor), cursor);
}

static struct op_cursor value_of(const struct op_split_unit *unit, const Dwarf_Attribute *attribute)
{
	struct op_cursor entries = unit->contents.entries;

	return skip(entries, (uintptr_t)attribute->valp - (uintptr_t)entries.at);
}

/* Returns false if the attribute is damaged, or its form is not that of an address. */
static bool address_attribute(const struct op_split_unit *unit, const Dwarf_Attribute *attribute,
			      uint64_t *address)
{
	struct op_cursor value = value_of(unit, attribute);
	unsigned form = attribute->form;

	if (form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index)
		*address = read_indexed_address(unit, &value);
	else if (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4)
		*address = indexed_address(unit, op_cursor_fixed(&value, form - DW_FORM_addrx1 + 1),
					   &value);
	else
		return false;
	return !value.failed;
}

static void add_single_range(const struct op_split_unit *unit, Dwarf_Die *die,
			     struct op_address_ranges *ranges)
{
	struct op_address_range range;
	Dwarf_Attribute low;
	Dwarf_Attribute high;
	Dwarf_Word length;

	if (!dwarf_attr(die, DW_AT_low_pc, &low) || !dwarf_attr(die, DW_AT_high_pc, &high) ||
	    !address_attribute(unit, &low, &range.start))
		return;
	if (!address_attribute(unit, &high, &range.end)) {
		if (dwarf_formudata(&high, &length) != 0)
			return;
		range.end = range.start + length;
	}
	op_vector_push(ranges, range);
}

/* In DWARF 4 a list has pairs of offsets. A first offset with all bits set gives a new base. */
static void add_old_list(const struct op_split_unit *unit, struct op_cursor list,
			 struct op_address_ranges *ranges)
{
	uint64_t all_bits = unit->address_size == sizeof(uint32_t) ? UINT32_MAX : UINT64_MAX;
	uint64_t base = unit->base_address;

	for (;;) {
		uint64_t start = op_cursor_fixed(&list, unit->address_size);
		uint64_t end = op_cursor_fixed(&list, unit->address_size);

		if (list.failed || (!start && !end))
			return;
		if (start == all_bits)
			base = end;
		else
			op_vector_push(ranges,
				       ((struct op_address_range){ base + start, base + end }));
	}
}

/*
 * Reads an entry of a DWARF 5 list, and returns false at its end. A split unit has no relocations,
 * so the kinds of entry that hold a plain address do not occur.
 */
static bool read_entry(const struct op_split_unit *unit, struct op_cursor *list, uint64_t *base,
		       struct op_address_range *range)
{
	*range = (struct op_address_range){ 0 };
	switch (op_cursor_fixed(list, 1)) {
	case DW_RLE_base_addressx:
		*base = read_indexed_address(unit, list);
		break;
	case DW_RLE_startx_endx:
		range->start = read_indexed_address(unit, list);
		range->end = read_indexed_address(unit, list);
		break;
	case DW_RLE_startx_length:
		range->start = read_indexed_address(unit, list);
		range->end = range->start + op_cursor_varint(list);
		break;
	case DW_RLE_offset_pair:
		range->start = *base + op_cursor_varint(list);
		range->end = *base + op_cursor_varint(list);
		break;
	default:
		return false;
	}
	return !list->failed;
}

static void add_list(const struct op_split_unit *unit, struct op_cursor list,
		     struct op_address_ranges *ranges)
{
	struct op_address_range range;
	uint64_t base = unit->base_address;

	while (read_entry(unit, &list, &base, &range)) {
		if (range.end > range.start)
			op_vector_push(ranges, range);
	}
}

/* A table of offsets follows the header of the range lists, and they count from its start. */
static struct op_cursor indexed_list(const struct op_split_unit *unit, uint64_t index)
{
	enum { HEADER_SIZE_32 = 12, HEADER_SIZE_64 = 20 };
	bool is_64_bit = unit->offset_size == sizeof(uint64_t);
	struct op_cursor table =
		skip(unit->contents.range_lists, is_64_bit ? HEADER_SIZE_64 : HEADER_SIZE_32);
	struct op_cursor entry = skip(table, index * unit->offset_size);
	uint64_t offset = op_cursor_fixed(&entry, unit->offset_size);

	return entry.failed ? entry : skip(table, offset);
}

void op_split_ranges(const struct op_split_unit *unit, Dwarf_Die *die,
		     struct op_address_ranges *ranges)
{
	Dwarf_Attribute attribute;

	if (!dwarf_attr(die, DW_AT_ranges, &attribute)) {
		add_single_range(unit, die, ranges);
		return;
	}

	struct op_cursor value = value_of(unit, &attribute);
	bool is_index = attribute.form == DW_FORM_rnglistx;
	uint64_t place =
		is_index ? op_cursor_varint(&value) : op_cursor_fixed(&value, unit->offset_size);

	if (value.failed || (!is_index && attribute.form != DW_FORM_sec_offset))
		return;
	if (is_index)
		add_list(unit, indexed_list(unit, place), ranges);
	else if (unit->version >= 5)
		add_list(unit, skip(unit->contents.range_lists, place), ranges);
	else
		add_old_list(unit, skip(unit->old_range_lists, place), ranges);
}
