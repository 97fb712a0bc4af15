#include "libop/image/elf/elf_file.h"

#include <pthread.h>

#include "libutil/cursor.h"
#include "libutil/io_fault.h"
#include "libutil/units.h"

#define MAX_SECTION_SIZE (512 * OP_MIB)
#define MAX_NOTES_SIZE OP_MIB

static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

Elf *op_elf_open(int fd, struct op_error *err)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, start_libelf);

	/* libelf does not report why a read failed, but errno still has the cause. */
	errno = 0;

	auto_elf Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	GElf_Ehdr header;

	if (!elf || elf_kind(elf) != ELF_K_ELF || !gelf_getehdr(elf, &header)) {
		op_note_io(-1, fd, NULL);
		if (errno == EIO)
			op_error_set(err, errno, "cannot read it");
		else
			op_error_set(err, 0, "it is not an ELF file");
		return NULL;
	}
	return op_take(&elf);
}

static bool is_build_id(const GElf_Nhdr *note, const void *name)
{
	return note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof(ELF_NOTE_GNU) &&
	       memcmp(name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) == 0;
}

static struct op_image_id build_id_in_data(Elf_Data *data)
{
	GElf_Nhdr note;
	size_t name;
	size_t value;

	for (size_t at = 0; data && (at = gelf_getnote(data, at, &note, &name, &value));) {
		const char *bytes = data->d_buf;

		if (is_build_id(&note, bytes + name))
			return op_image_id_make(OP_ID_BUILD_ID, bytes + value, note.n_descsz);
	}
	return (struct op_image_id){ 0 };
}

struct op_image_id op_elf_build_id(Elf *elf)
{
	struct op_image_id id = { 0 };
	GElf_Phdr segment;
	GElf_Shdr header;

	/*
	 * Try PT_NOTE segments first, as the kernel does. Modules and debug files have to be
	 * searched by their note sections.
	 */
	for (int i = 0; !id.kind && i < PN_XNUM && gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_NOTE && segment.p_filesz <= MAX_NOTES_SIZE)
			id = build_id_in_data(elf_getdata_rawchunk(
				elf, (int64_t)segment.p_offset, (size_t)segment.p_filesz,
				segment.p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR));
	}
	for (Elf_Scn *section = NULL; !id.kind && (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE &&
		    header.sh_size <= MAX_NOTES_SIZE)
			id = build_id_in_data(elf_getdata(section, NULL));
	}
	return id;
}

struct op_image_id op_elf_build_id_of_fd(int fd)
{
	struct op_error ignored;
	auto_elf Elf *elf = op_elf_open(fd, &ignored);

	return elf ? op_elf_build_id(elf) : (struct op_image_id){ 0 };
}

struct op_image_id op_build_id_in_notes(const void *notes, size_t size)
{
	struct op_cursor cursor = op_cursor_over(notes, size);

	while (cursor.left) {
		GElf_Nhdr note;

		op_cursor_copy(&cursor, &note, sizeof(note));

		const void *name = op_cursor_take(&cursor, (note.n_namesz + 3ULL) & ~3ULL);
		const void *value = op_cursor_take(&cursor, (note.n_descsz + 3ULL) & ~3ULL);

		if (!cursor.failed && is_build_id(&note, name))
			return op_image_id_make(OP_ID_BUILD_ID, value, note.n_descsz);
	}
	return (struct op_image_id){ 0 };
}

const char *op_elf_section_name(Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
	size_t names;

	*header = (GElf_Shdr){ 0 };
	if (!gelf_getshdr(section, header) || elf_getshdrstrndx(elf, &names) < 0)
		return "";
	return elf_strptr(elf, names, header->sh_name) ?: "";
}

Elf_Scn *op_elf_section_named(Elf *elf, const char *name, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (strcmp(op_elf_section_name(elf, section, header), name) == 0)
			return section;
	}
	return NULL;
}

bool op_elf_is_module(Elf *elf)
{
	GElf_Ehdr header;

	return gelf_getehdr(elf, &header) && header.e_type == ET_REL;
}

bool op_elf_has_dwarf(Elf *elf)
{
	GElf_Shdr header;

	return (op_elf_section_named(elf, ".debug_info", &header) ||
		op_elf_section_named(elf, ".zdebug_info", &header)) &&
	       header.sh_type != SHT_NOBITS;
}

bool op_elf_has_code(Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR) &&
		    header.sh_size)
			return header.sh_type != SHT_NOBITS;
	}
	return true;
}

bool op_elf_is_whole(Elf *elf)
{
	GElf_Ehdr header;
	GElf_Shdr first;

	return gelf_getehdr(elf, &header) &&
	       (!header.e_shoff || gelf_getshdr(elf_nextscn(elf, NULL), &first));
}

bool op_elf_segment_of_type(Elf *elf, GElf_Word type, GElf_Phdr *header)
{
	for (int i = 0; i < PN_XNUM && gelf_getphdr(elf, i, header); i++) {
		if (header->p_type == type)
			return true;
	}
	return false;
}

Elf_Scn *op_elf_section_of_type(Elf *elf, GElf_Word type, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, header) && header->sh_type == type)
			return section;
	}
	return NULL;
}

Elf_Data *op_elf_section_data(Elf_Scn *section)
{
	GElf_Shdr header;

	if (!section || !gelf_getshdr(section, &header) || header.sh_size > MAX_SECTION_SIZE)
		return NULL;

	Elf_Data *data = elf_getdata(section, NULL);

	return data && data->d_buf ? data : NULL;
}
