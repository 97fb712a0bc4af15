#include "pp/names/image_files.h"

#include "libop/image/elf/module.h"
#include "libutil/file.h"
#include "libutil/units.h"
#include "pp/names/kinds.h"

#define LARGEST_READ (256 * OP_MIB)

void op_image_files_open(struct op_image_files *files, const struct op_profile *profile,
			 struct op_finder *finder, uint32_t image)
{
	/* Warnings go to a scratch profile, because the real one got them when it was named. */
	op_auto(op_profile_deinit) struct op_profile scratch = { 0 };
	struct op_profile_image copy = profile->images.items[image];
	op_names_finder *find_names = op_naming_kind_of(&copy)->find_names;
	struct op_naming naming = op_naming_for(&scratch, finder, &copy);

	naming.wants_everything = true;
	naming.wants_lines = true;
	if (find_names)
		find_names(&naming);
	*files = (struct op_image_files){ naming.code, naming.dwarf, naming.symtab,
					  naming.address_shift,
					  naming.address_shift - copy.address_shift };
}

void op_image_files_deinit(struct op_image_files *files)
{
	op_found_file_deinit(&files->code);
	op_found_file_deinit(&files->dwarf);
	op_symtab_deinit(&files->symtab);
}

struct op_source_map *op_image_files_source_map(const struct op_image_files *files)
{
	struct op_error ignored;

	return op_source_map_open(op_found_fd(&files->dwarf), op_found_fd(&files->code), true,
				  &ignored);
}

static bool read_within(int fd, struct op_code_segment place, uint64_t address, uint64_t size,
			struct op_buffer *bytes)
{
	uint64_t skipped = address - place.address;

	if (address < place.address || skipped >= place.size)
		return false;
	size = OP_MIN(OP_MIN(size, place.size - skipped), LARGEST_READ);
	op_vector_reserve(bytes, (size_t)size);
	if (op_read_at(fd, bytes->items, (size_t)size, place.offset + skipped) < 0)
		return false;
	bytes->count = (size_t)size;
	return true;
}

char *op_image_files_read(const struct op_image_files *files, uint64_t address, uint64_t size,
			  struct op_buffer *bytes)
{
	struct op_error ignored;
	int fd = files->code.fd;
	auto_elf Elf *elf = files->code.path ? op_elf_open(fd, &ignored) : NULL;
	GElf_Shdr header;
	GElf_Phdr segment;

	bytes->count = 0;
	address += files->profile_shift;
	for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
		const char *name = op_elf_section_name(elf, section, &header);
		struct op_code_segment place = { header.sh_offset, header.sh_size,
						 op_elf_is_module(elf) ?
							 op_module_section_start(name) :
							 header.sh_addr };

		if ((header.sh_flags & SHF_EXECINSTR) && header.sh_type != SHT_NOBITS &&
		    read_within(fd, place, address, size, bytes))
			return op_strdup(name);
	}
	for (int i = 0; elf && i < PN_XNUM && gelf_getphdr(elf, i, &segment); i++) {
		struct op_code_segment place = { segment.p_offset, segment.p_filesz,
						 segment.p_vaddr };

		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
		    read_within(fd, place, address, size, bytes))
			return op_strdup("LOAD");
	}
	return NULL;
}
