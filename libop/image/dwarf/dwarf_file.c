#include "libop/image/dwarf/dwarf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>

#include "libop/image/dwarf/debug_file.h"
#include "libop/image/elf/compressed.h"
#include "libop/image/elf/module.h"
#include "libutil/text.h"

static int find_no_other_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			      const char *file, const char *link, GElf_Word checksum, char **found)
{
	(void)module, (void)data, (void)name, (void)base, (void)file, (void)link, (void)checksum,
		(void)found;
	return -1;
}

static void open_module(struct op_dwarf_file *file, int fd)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = find_no_other_file,
						  .section_address = dwfl_offline_section_address };
	auto_close int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	Dwarf_Addr bias;
	GElf_Shdr header;

	file->module = dwfl_begin(&callbacks);

	Dwfl_Module *module =
		file->module ? dwfl_report_offline(file->module, "", "module", copy) : NULL;

	if (!module)
		return;
	op_take_fd(&copy);
	dwfl_report_end(file->module, NULL, NULL);
	file->dwarf = dwfl_module_getdwarf(module, &bias);

	Elf *elf = file->dwarf ? dwarf_getelf(file->dwarf) : NULL;

	for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
		const char *name = op_elf_section_name(elf, section, &header);

		if (header.sh_flags & SHF_EXECINSTR)
			op_vector_push(&file->sections,
				       ((struct op_dwarf_module_section){
					       op_module_section_start(name), header.sh_addr }));
	}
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

static int open_readable(struct op_readable_elf *file, int fd, bool with_lines,
			 struct op_error *err)
{
	file->elf = op_elf_open(fd, err);
	if (!file->elf)
		return -1;
	hide_unneeded_sections(file->elf, with_lines);
	if (!op_elf_needs_decompressing(file->elf))
		return 0;
	file->copy_fd = op_elf_decompress(file->elf, err);
	elf_end(file->elf);
	file->elf = file->copy_fd < 0 ? NULL : op_elf_open(file->copy_fd, err);
	return file->elf ? 0 : -1;
}

static void close_readable(struct op_readable_elf *file)
{
	elf_end(file->elf);
	op_close(&file->copy_fd);
}

int op_dwarf_file_init(struct op_dwarf_file *file, int fd, bool with_lines, struct op_error *err)
{
	*file = (struct op_dwarf_file){ .main.copy_fd = -1,
					.shared_fd = -1,
					.shared_file.copy_fd = -1 };
	if (open_readable(&file->main, fd, with_lines, err) < 0)
		return -1;
	if (op_elf_is_module(file->main.elf))
		open_module(file, file->main.copy_fd >= 0 ? file->main.copy_fd : fd);
	else
		file->dwarf = dwarf_begin_elf(file->main.elf, DWARF_C_READ, NULL);
	return 0;
}

void op_dwarf_file_deinit(struct op_dwarf_file *file)
{
	if (file->module)
		dwfl_end(file->module);
	else
		dwarf_end(file->dwarf);
	dwarf_end(file->shared);
	close_readable(&file->shared_file);
	op_close(&file->shared_fd);
	close_readable(&file->main);
	op_vector_deinit(&file->sections);
}

char *op_dwarf_file_attach_shared(struct op_dwarf_file *file, int fd, bool with_lines)
{
	const char *name;
	const void *bytes;
	struct op_error ignored;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(file->dwarf, &name, &bytes);

	if (size <= 0)
		return NULL;

	struct op_image_id id = op_image_id_make(OP_ID_BUILD_ID, bytes, (size_t)size);

	file->shared_fd = op_open_shared_debug_file(fd, name, &id);
	if (file->shared_fd >= 0 &&
	    open_readable(&file->shared_file, file->shared_fd, with_lines, &ignored) == 0)
		file->shared = dwarf_begin_elf(file->shared_file.elf, DWARF_C_READ, NULL);
	if (file->shared)
		dwarf_setalt(file->dwarf, file->shared);
	else if (!dwarf_getalt(file->dwarf))
		return op_format("the dwz file %s is missing", name);
	return NULL;
}

bool op_dwarf_file_translate(const struct op_dwarf_file *file, uint64_t *address)
{
	op_each (section, &file->sections) {
		if (section->start >> 32 == *address >> 32) {
			*address += section->address - section->start;
			return true;
		}
	}
	return !file->module;
}
