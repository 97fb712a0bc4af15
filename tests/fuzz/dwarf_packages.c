/* The input is the id of a unit, and then a .dwp package, whose sections may be compressed. */
#include "libop/image/dwarf/split_ranges.h"
#include "libop/image/elf/compressed.h"
#include "tests/fuzz/fuzz.h"

static void read_ranges(const struct op_split_unit *unit, Dwarf_Die *parent, int depth)
{
	enum { DEEPEST = 8 };
	auto_vector struct op_address_ranges ranges = { 0 };
	Dwarf_Die die;

	if (depth > DEEPEST || dwarf_child(parent, &die) != 0)
		return;
	do {
		op_split_ranges(unit, &die, &ranges);
		read_ranges(unit, &die, depth + 1);
	} while (dwarf_siblingof(&die, &die) == 0);
}

/* The input also stands in for the program's own sections. */
static void read_unit(int fd, uint64_t id, struct op_cursor input)
{
	struct op_error err;
	struct op_package *package = op_package_open(fd, &err);
	struct op_split_unit unit = { .addresses = input, .old_range_lists = input };

	if (package && op_package_find(package, id, &unit.contents)) {
		dwarf_cu_info(unit.contents.die.cu, &unit.version, NULL, NULL, NULL, NULL,
			      &unit.address_size, &unit.offset_size);
		read_ranges(&unit, &unit.contents.die, 0);
	}
	op_package_close(package);
}

static void decompress(int fd)
{
	struct op_error err;
	auto_elf Elf *elf = op_elf_open(fd, &err);
	int copy = elf && op_elf_needs_decompressing(elf) ? op_elf_decompress(elf, &err) : -1;

	op_close(&copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct op_cursor input = op_cursor_over(data, size);
	uint64_t id = op_cursor_fixed(&input, sizeof(id));

	if (input.failed)
		return 0;
	write_bytes("package", input.at, input.left);

	auto_close int fd = open("package", O_RDONLY);

	read_unit(fd, id, input);
	decompress(fd);
	return 0;
}
