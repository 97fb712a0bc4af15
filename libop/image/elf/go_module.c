#include "libop/image/elf/go_module.h"

#include "libutil/units.h"

/* These bound the work for one file. */
#define MOST_SEARCHED (1024 * OP_MIB)
enum { MOST_CANDIDATES = 16, MOST_FUNCTIONS = 4 * 1024 * 1024, MOST_HEADERS = 64 };
enum { SEARCH_STEP = 64 * 1024, LARGEST_NOTES = 4096 };

enum { GO_BUILD_ID_NOTE = 4 };

/* A pcHeader has a magic number, two zeros and two sizes in its first 8 bytes, and then words. */
enum { HEADER_PADDING = 4, HEADER_INSTRUCTION_UNIT = 6, HEADER_WORD_SIZE = 7, HEADER_PREFIX = 8 };
enum { HEADER_FUNCTION_COUNT = 0 };

/* Positions in moduledata, in words. A slice takes three: its address, length and capacity. */
enum {
	MODULE_HEADER = 0,
	MODULE_FUNCTIONS_LENGTH = 14,
	MODULE_INDEX_LENGTH = 17,
	MODULE_INDEX_CAPACITY = 18,
	MODULE_CODE_START = 20,
	MODULE_CODE_END = 21,
	MODULE_TEXT = 22,
	MODULE_WORDS = 41,
};

/* These follow moduledata's "types", whose own position depends on the format. */
enum { AFTER_TYPES_END = 1, AFTER_TYPES_FUNCTION_DATA = 3 };

static const struct {
	uint32_t magic;
	size_t first_part; /* the word of the pcHeader with the offset of the first part */
	size_t types;
} formats[] = {
	[OP_GO_1_16] = { 0xfffffffa, 2, 35 },
	[OP_GO_1_18] = { 0xfffffff0, 3, 35 },
	[OP_GO_1_20] = { 0xfffffff1, 3, 37 },
};

struct search {
	struct op_go_module *module;
	uint64_t header_address;
	uint64_t bytes_left;
	unsigned candidates_left;
};

/* Tests whether the wanted record is at address. There are at least MODULE_WORDS words at bytes. */
typedef bool record_test(struct search *search, uint64_t address, const uint8_t *bytes);

static bool has_go_note(Elf *elf, const GElf_Phdr *segment)
{
	static const char owner[] = "Go";
	Elf_Data *data = elf_getdata_rawchunk(elf, (int64_t)segment->p_offset,
					      (size_t)segment->p_filesz, ELF_T_NHDR);
	GElf_Nhdr note;
	size_t name;
	size_t value;

	for (size_t at = 0; data && (at = gelf_getnote(data, at, &note, &name, &value));) {
		if (note.n_type == GO_BUILD_ID_NOTE && note.n_namesz >= sizeof(owner) &&
		    memcmp((const char *)data->d_buf + name, owner, sizeof(owner)) == 0)
			return true;
	}
	return false;
}

bool op_elf_is_go(Elf *elf)
{
	GElf_Shdr header;
	GElf_Phdr segment;

	/* Go's linker always makes this section, but its name may be gone. The note is optional. */
	if (op_elf_section_named(elf, ".noptrdata", &header))
		return true;
	for (int i = 0; i < MOST_HEADERS && gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_NOTE && segment.p_filesz <= LARGEST_NOTES &&
		    has_go_note(elf, &segment))
			return true;
	}
	return false;
}

Elf_Scn *op_go_table_section(Elf *elf)
{
	/* Before Go 1.26, an external linker merges the table of a PIE into .data.rel.ro. */
	static const char *const names[] = { ".gopclntab", ".data.rel.ro.gopclntab",
					     ".data.rel.ro" };
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	for (size_t i = 0; !section && i < OP_COUNT_OF(names); i++)
		section = op_elf_section_named(elf, names[i], &header);
	return section;
}

static Elf_Scn *module_data_section(Elf *elf)
{
	GElf_Shdr header;
	Elf_Scn *own = op_elf_section_named(elf, ".go.module", &header);

	return own ?: op_elf_section_named(elf, ".noptrdata", &header);
}

/* Applies test to each aligned word of span, until it succeeds. */
static bool search_span(struct search *search, struct op_elf_span span, record_test *test)
{
	const struct op_elf_memory *memory = &search->module->memory;
	const size_t record_size = MODULE_WORDS * memory->word_size;
	auto_buffer struct op_buffer chunk = { 0 };

	for (uint64_t done = -span.address % memory->word_size; done < span.size;
	     done += SEARCH_STEP) {
		struct op_elf_span next = { span.address + done,
					    OP_MIN(span.size - done, SEARCH_STEP + record_size) };

		if (!search->candidates_left || search->bytes_left < next.size ||
		    !op_elf_memory_read(memory, next, &chunk))
			return false;
		search->bytes_left -= next.size;
		for (size_t at = 0; at < SEARCH_STEP && at + record_size <= chunk.count;
		     at += memory->word_size) {
			if (test(search, next.address + at, chunk.items + at))
				return true;
		}
	}
	return false;
}

/*
 * Searches a section, which may be NULL, and then the segments that have these flags. Section
 * headers may be gone, and llvm-strip mixes up the sections' names in files from older Go.
 */
static bool search_file(struct search *search, Elf_Scn *section, GElf_Word flags, record_test *test)
{
	Elf *elf = search->module->memory.elf;
	GElf_Shdr header;
	GElf_Phdr segment;

	if (section && gelf_getshdr(section, &header) &&
	    search_span(search, (struct op_elf_span){ header.sh_addr, header.sh_size }, test))
		return true;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		struct op_elf_span span = { segment.p_vaddr, segment.p_filesz };

		if (segment.p_type == PT_LOAD && (segment.p_flags & flags) == flags &&
		    search_span(search, span, test))
			return true;
	}
	return false;
}

static bool may_try_candidate(struct search *search)
{
	if (!search->candidates_left)
		return false;
	search->candidates_left--;
	return true;
}

static void use_module_data(struct op_go_module *module, const uint8_t *words)
{
	const struct op_elf_memory *memory = &module->memory;
	size_t types = formats[module->format].types;
	uint64_t types_start = op_elf_memory_word(memory, words, types);
	uint64_t types_end = op_elf_memory_word(memory, words, types + AFTER_TYPES_END);

	module->parts[OP_GO_FUNCTIONS].size =
		op_elf_memory_word(memory, words, MODULE_FUNCTIONS_LENGTH);
	module->code_start = op_elf_memory_word(memory, words, MODULE_CODE_START);
	module->code_end = op_elf_memory_word(memory, words, MODULE_CODE_END);
	if (module->format == OP_GO_1_16)
		return;
	module->text = op_elf_memory_word(memory, words, MODULE_TEXT);

	/* A later version may move these fields and still keep the magic number. */
	if (module->code_end <= types_start && types_start <= types_end)
		module->function_data =
			op_elf_memory_word(memory, words, types + AFTER_TYPES_FUNCTION_DATA);
}

/* Its pointers may need relocating, so a moduledata is recognised by a length at first. */
static bool is_module_data(struct search *search, uint64_t address, const uint8_t *bytes)
{
	struct op_go_module *module = search->module;
	const struct op_elf_memory *memory = &module->memory;
	uint64_t index_length = module->function_count + 1;

	if (op_elf_memory_word(memory, bytes, MODULE_INDEX_LENGTH) != index_length ||
	    op_elf_memory_word(memory, bytes, MODULE_INDEX_CAPACITY) != index_length ||
	    !may_try_candidate(search))
		return false;

	auto_buffer struct op_buffer words = { 0 };

	op_buffer_append(&words, bytes, MODULE_WORDS * memory->word_size);
	op_elf_memory_relocate(memory, address, &words);
	if (op_elf_memory_word(memory, words.items, MODULE_HEADER) != search->header_address)
		return false;
	use_module_data(module, words.items);
	return true;
}

static bool find_format(struct op_go_module *module, const uint8_t *header)
{
	const struct op_elf_memory *memory = &module->memory;
	uint8_t unit = header[HEADER_INSTRUCTION_UNIT];

	if (header[HEADER_WORD_SIZE] != memory->word_size || header[HEADER_PADDING] ||
	    header[HEADER_PADDING + 1] || (unit != 1 && unit != 2 && unit != 4))
		return false;
	for (size_t i = 0; i < OP_COUNT_OF(formats); i++) {
		if (op_elf_memory_number(memory, header, sizeof(uint32_t)) == formats[i].magic) {
			module->format = (enum op_go_format)i;
			module->instruction_unit = unit;
			return true;
		}
	}
	return false;
}

static bool read_header(struct op_go_module *module, uint64_t address, const uint8_t *header)
{
	const struct op_elf_memory *memory = &module->memory;
	const uint8_t *words = header + HEADER_PREFIX;
	uint64_t function_count = op_elf_memory_word(memory, words, HEADER_FUNCTION_COUNT);
	struct op_elf_span *parts = module->parts;

	if (!function_count || function_count > MOST_FUNCTIONS)
		return false;
	module->function_count = (uint32_t)function_count;
	for (size_t i = 0; i < OP_GO_PARTS; i++)
		parts[i].address =
			address +
			op_elf_memory_word(memory, words, formats[module->format].first_part + i);
	for (size_t i = 0; i + 1 < OP_GO_PARTS; i++) {
		if (parts[i + 1].address <= parts[i].address)
			return false;
		parts[i].size = parts[i + 1].address - parts[i].address;
	}
	return true;
}

/* A program may embed other Go programs. Its own header is the one that a moduledata points to. */
static bool is_own_header(struct search *search, uint64_t address, const uint8_t *bytes)
{
	if (!find_format(search->module, bytes) || !read_header(search->module, address, bytes) ||
	    !may_try_candidate(search))
		return false;
	search->header_address = address;
	return search_file(search, module_data_section(search->module->memory.elf), PF_W,
			   is_module_data);
}

bool op_go_module_find(struct op_go_module *module, Elf *elf, int fd)
{
	struct search search = { .module = module,
				 .bytes_left = MOST_SEARCHED,
				 .candidates_left = MOST_CANDIDATES };

	*module = (struct op_go_module){ 0 };
	return op_elf_is_go(elf) && op_elf_memory_init(&module->memory, elf, fd) &&
	       search_file(&search, op_go_table_section(elf), PF_R, is_own_header);
}

bool op_go_module_read(const struct op_go_module *module, enum op_go_part part,
		       struct op_buffer *bytes)
{
	if (!op_elf_memory_read(&module->memory, module->parts[part], bytes))
		return false;
	if (part == OP_GO_NAMES || part == OP_GO_FILES)
		bytes->items[bytes->count - 1] = '\0';

	/* Later formats have offsets where this one has pointers. */
	if (part == OP_GO_FUNCTIONS && module->format == OP_GO_1_16)
		op_elf_memory_relocate(&module->memory, module->parts[part].address, bytes);
	return true;
}
