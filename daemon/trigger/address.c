#include "daemon/trigger/address.h"

#include <inttypes.h>

#include "daemon/trigger/arch/arch.h"
#include "daemon/trigger/options.h"
#include "libop/image/elf/eh_frame.h"
#include "libutil/file.h"

/* Returns the start of the function that contains address, from symbols or .eh_frame; or 0. */
static uint64_t find_entry(const struct op_code_file *file, int fd, uint64_t address)
{
	op_each (function, &file->functions) {
		if (address - (function->address & ~(uint64_t)op_arch.mode_bit) <
		    OP_MAX(function->size, 1))
			return function->address;
	}

	struct op_error ignored;
	auto_symtab struct op_symtab bounds = { 0 };
	auto_elf Elf *elf = op_elf_open(fd, &ignored);

	/* Skip .eh_frame on 32-bit ARM, since it does not tell ARM code from Thumb code. */
	if (elf && !op_arch.mode_bit)
		op_eh_frame_read_bounds(elf, fd, &bounds);

	const struct op_symbol_range *range = op_symtab_find(&bounds, address);

	return range ? range->start : 0;
}

static bool is_instruction_boundary(uint64_t entry, uint64_t address,
				    const struct op_code_segment *segment, int fd)
{
	struct op_instruction instruction = { .address = (unsigned long)entry };
	size_t length = 1;

	while (length && instruction.address < address) {
		uint64_t offset = (instruction.address & ~op_arch.mode_bit) - segment->address;

		if (pread(fd, instruction.bytes, sizeof(instruction.bytes),
			  (off_t)(segment->offset + offset)) <= 0)
			return false;
		length = op_arch_length(&instruction);
		instruction.address += length;
	}
	return instruction.address == address;
}

int op_check_address(pid_t pid, const struct op_loaded_file *program, const char *text,
		     struct op_checked_address *checked, struct op_error *err)
{
	const struct op_code_file *file = program->file;
	auto_free char *link = op_format("/proc/%d/exe", pid);
	auto_close int fd = op_open_regular(AT_FDCWD, link, 0, NULL);
	uint64_t given;

	if (op_trigger_parse_address(text, &given, err) < 0)
		return -1;

	uint64_t address = given & ~(uint64_t)op_arch.mode_bit;
	const struct op_code_segment *segment = op_symtab_segment(&file->table, address);
	uint64_t entry = segment ? find_entry(file, fd, address) : 0;

	if (!segment) {
		op_error_set(err, 0, "0x%" PRIx64 " is outside the code of %s, which is at", given,
			     file->path);
		op_each (code, &file->table.segments)
			op_error_append(err, " 0x%" PRIx64 "-0x%" PRIx64, code->address,
					code->address + code->size);
		op_error_append(err, ". Give an address as nm prints it");
		return -1;
	}
	if (!entry)
		return op_fail(err,
			       "0x%" PRIx64
			       " is in no function that %s has a symbol%s for, so it may "
			       "not be an instruction. Check it with nm, or install the debug file",
			       given, file->path, op_arch.mode_bit ? "" : " or an unwinding table");
	address |= entry & op_arch.mode_bit;

	/* ARM functions contain literal pools and IT blocks, where a breakpoint would not trap. */
	if (op_arch.mode_bit && address != entry)
		return op_fail(err,
			       "on 32-bit ARM, a trigger must be the start of a function, as "
			       "0x%" PRIx64 " is",
			       entry & ~(uint64_t)op_arch.mode_bit);
	if (!is_instruction_boundary(entry, address, segment, fd))
		return op_fail(err,
			       "0x%" PRIx64
			       " is not the start of an instruction in %s; see objdump -d",
			       given, file->path);
	checked->address = (unsigned long)address + program->bias;
	checked->is_entry = address == entry;
	return 0;
}
