#include "libop/image/elf/compressed.h"

#include <sys/mman.h>
#ifdef HAVE_ZSTD
#include <zstd.h>
#endif

#include "libutil/units.h"

#define LARGEST_CONTENT (4 * OP_GIB - 1)
#define LARGEST_ALIGNMENT (2 * OP_MIB)

/* Older systems' elf.h lacks ELFCOMPRESS_ZSTD. */
enum { COMPRESSED_WITH_ZSTD = 2 };

bool op_elf_section_is_zstd(Elf_Scn *section)
{
	GElf_Chdr compression;

	return gelf_getchdr(section, &compression) && compression.ch_type == COMPRESSED_WITH_ZSTD;
}

#ifdef HAVE_ZSTD

/* The buffer grows with what really comes out, since a damaged header can claim any size. */
static bool append_frames(ZSTD_inBuffer input, uint64_t size, struct op_buffer *content)
{
	ZSTD_DStream *stream = ZSTD_createDStream();
	uint64_t end = content->count + size;
	bool is_moving = stream;
	size_t wanted = 1;

	while (is_moving && content->count <= end && (wanted || input.pos < input.size)) {
		op_vector_reserve(content, content->count + ZSTD_DStreamOutSize());

		ZSTD_outBuffer output = { content->items + content->count, ZSTD_DStreamOutSize(),
					  0 };
		size_t before = input.pos;

		wanted = ZSTD_decompressStream(stream, &output, &input);
		is_moving = !ZSTD_isError(wanted) && (output.pos || input.pos > before);
		content->count += output.pos;
	}
	ZSTD_freeDStream(stream);
	return is_moving && content->count == end;
}

static int append_zstd(Elf *elf, Elf_Scn *section, struct op_buffer *content, struct op_error *err)
{
	size_t header_size = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
	Elf_Data *data = elf_rawdata(section, NULL);
	GElf_Chdr header;

	if (!data || data->d_size < header_size || !gelf_getchdr(section, &header))
		return op_fail_damaged(err, "a compressed section is cut short");
	if (header.ch_size > OP_MIN(LARGEST_CONTENT, SIZE_MAX / 4))
		return op_fail_damaged(err, "a compressed section is damaged, or too large");

	ZSTD_inBuffer input = { data->d_buf, data->d_size, header_size };

	if (!append_frames(input, header.ch_size, content))
		return op_fail_damaged(err, "the zstd data of a section is damaged");
	return 0;
}

bool op_elf_needs_decompressing(Elf *elf)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (op_elf_section_is_zstd(section))
			return true;
	}
	return false;
}

#else

static int append_zstd(Elf *elf, Elf_Scn *section, struct op_buffer *content, struct op_error *err)
{
	(void)elf, (void)section, (void)content;
	return op_fail_as(err, OP_ERROR_UNSUPPORTED, "this opscope was built without zstd");
}

bool op_elf_needs_decompressing(Elf *elf)
{
	(void)elf;
	return false;
}

#endif

int op_elf_append_section(Elf *elf, Elf_Scn *section, struct op_buffer *content,
			  struct op_error *err)
{
	GElf_Shdr header;

	if (!gelf_getshdr(section, &header))
		return op_fail_damaged(err, "its section headers are damaged");
	if (header.sh_type == SHT_NOBITS || !header.sh_size)
		return 0;
	if (op_elf_section_is_zstd(section))
		return append_zstd(elf, section, content, err);

	bool is_compressed = header.sh_flags & SHF_COMPRESSED;

	if (is_compressed && elf_compress(section, 0, 0) < 0)
		return op_fail_damaged(err, "a compressed section is damaged");

	Elf_Data *data = is_compressed ? elf_getdata(section, NULL) : elf_rawdata(section, NULL);

	if (!data || !data->d_buf)
		return op_fail_damaged(err, "a section is cut short");
	op_buffer_append(content, data->d_buf, data->d_size);
	return 0;
}

/* libelf borrows content until the copy is written. */
static int copy_section(Elf *elf, Elf_Scn *section, Elf *copy, struct op_buffer *content,
			struct op_error *err)
{
	Elf_Scn *added = elf_newscn(copy);
	Elf_Data *data = added ? elf_newdata(added) : NULL;
	GElf_Shdr header;

	if (!data || !gelf_getshdr(section, &header))
		return op_fail_damaged(err, "its section headers are damaged");
	if ((header.sh_flags & SHF_ALLOC) && header.sh_type != SHT_NOTE)
		header.sh_type = SHT_NOBITS;
	if (header.sh_type == SHT_NOBITS) {
		data->d_size = (size_t)header.sh_size;
	} else {
		if (op_elf_append_section(elf, section, content, err) < 0)
			return -1;
		data->d_buf = content->items;
		data->d_size = content->count;
	}

	/* A module's sections are placed by their alignment. Elsewhere it only adds padding. */
	if (!(header.sh_flags & SHF_ALLOC) || header.sh_addralign > LARGEST_ALIGNMENT)
		header.sh_addralign = sizeof(uint64_t);
	data->d_align = 1;
	header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
	return gelf_update_shdr(added, &header) ? 0 : op_fail(err, "%s", elf_errmsg(-1));
}

/* With very many sections, the first header holds the index of the section that names them. */
static bool copy_headers(Elf *elf, Elf *copy)
{
	GElf_Ehdr header;
	GElf_Shdr first;

	if (!gelf_getehdr(elf, &header) || !gelf_getshdr(elf_getscn(elf, 0), &first))
		return false;
	header.e_phnum = 0;
	header.e_phoff = 0;
	return gelf_update_ehdr(copy, &header) && gelf_update_shdr(elf_getscn(copy, 0), &first);
}

static int write_copy(Elf *elf, int fd, struct op_buffer *contents, struct op_error *err)
{
	auto_elf Elf *copy = elf_begin(fd, ELF_C_WRITE, NULL);

	if (!copy || !gelf_newehdr(copy, gelf_getclass(elf)))
		return op_fail(err, "%s", elf_errmsg(-1));
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (copy_section(elf, section, copy, &contents[elf_ndxscn(section)], err) < 0)
			return -1;
	}
	elf_flagelf(copy, ELF_C_SET, ELF_F_PERMISSIVE);
	if (!copy_headers(elf, copy) || elf_update(copy, ELF_C_WRITE) < 0)
		return op_fail(err, "cannot decompress it: %s", elf_errmsg(-1));
	return 0;
}

int op_elf_decompress(Elf *elf, struct op_error *err)
{
	auto_close int fd = memfd_create("decompressed", MFD_CLOEXEC);
	size_t count;

	if (fd < 0)
		return op_fail_os(err, errno, "cannot decompress it");
	if (elf_getshdrnum(elf, &count) < 0)
		return op_fail_damaged(err, "its section headers are damaged");

	auto_free struct op_buffer *contents = op_alloc(count, sizeof(*contents));
	int result = write_copy(elf, fd, contents, err);

	for (size_t i = 0; i < count; i++)
		op_buffer_deinit(&contents[i]);
	return result < 0 ? -1 : op_take_fd(&fd);
}
