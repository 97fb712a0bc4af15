#include "pp/code/listing.h"

#include <inttypes.h>

#include "libutil/io_fault.h"
#include "pp/code/disassembler.h"
#include "pp/code/targets.h"
#include "pp/names/kinds.h"

enum { LONGEST_INSTRUCTION = 16, DATA_WORD = 4 };

struct op_lister {
	const struct op_profile *profile;
	const struct op_profile_image *image;
	struct op_image_files files;
	struct op_landmarks landmarks;
	struct op_targets targets;
	struct op_elf_machine machine;
	struct op_disassembler *disassembler; /* or NULL, for the reason in failure */
	struct op_error failure;
	struct op_source_map *source_map; /* or NULL */
	struct op_string_pool paths;
	struct op_buffer bytes;
	struct op_buffer text;
};

static const char *why_no_file(const struct op_profile_image *image)
{
	return op_naming_kind_of(image)->why_no_code ?: "it is in no file, and was not kept";
}

static bool read_machine(struct op_lister *lister)
{
	const struct op_jit_code *jit = lister->image->jit;
	const struct op_found_file *code = &lister->files.code;
	auto_elf Elf *elf = code->path ? op_elf_open(code->fd, &lister->failure) : NULL;
	GElf_Ehdr header;

	if (jit && jit->bytes.count) {
		lister->machine =
			(struct op_elf_machine){ jit->machine,
						 jit->machine != EM_386 && jit->machine != EM_ARM,
						 __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ };
		return true;
	}
	if (!elf || !gelf_getehdr(elf, &header))
		return false;
	lister->machine =
		(struct op_elf_machine){ header.e_machine, header.e_ident[EI_CLASS] == ELFCLASS64,
					 header.e_ident[EI_DATA] == ELFDATA2MSB };
	op_landmarks_read(&lister->landmarks, elf);
	return true;
}

static void use_debug_file(struct op_lister *lister)
{
	const struct op_image_files *files = &lister->files;
	struct op_error ignored;

	if (strcmp(files->dwarf.path, files->code.path) != 0) {
		auto_elf Elf *elf = op_elf_open(files->dwarf.fd, &ignored);

		if (elf)
			op_landmarks_read(&lister->landmarks, elf);
	}
}

struct op_lister *op_lister_create(const struct op_profile *profile, struct op_finder *finder,
				   uint32_t image, const char *options)
{
	struct op_lister *lister = op_new(struct op_lister);

	lister->profile = profile;
	lister->image = &profile->images.items[image];
	op_image_files_open(&lister->files, profile, finder, image);
	lister->targets = (struct op_targets){ .image = lister->image,
					       .files = &lister->files,
					       .landmarks = &lister->landmarks,
					       .name_style = finder->query->name_style };
	if (read_machine(lister))
		lister->disassembler =
			op_disassembler_create(lister->machine, options, &lister->failure);
	else if (op_check_io_faults(&lister->failure) == 0)
		op_error_set(&lister->failure, 0, "%s", why_no_file(lister->image));
	if (lister->files.code.path && lister->files.dwarf.path)
		use_debug_file(lister);
	if (lister->files.code.path && finder->query->wants_lines)
		lister->source_map = op_image_files_source_map(&lister->files);
	return lister;
}

void op_lister_destroy(struct op_lister *lister)
{
	if (!lister)
		return;
	op_disassembler_destroy(lister->disassembler);
	op_source_map_close(lister->source_map);
	op_landmarks_deinit(&lister->landmarks);
	op_image_files_deinit(&lister->files);
	op_string_pool_deinit(&lister->paths);
	op_buffer_deinit(&lister->bytes);
	op_buffer_deinit(&lister->text);
	free(lister);
}

const char *op_lister_path(const struct op_lister *lister)
{
	const char *found = lister->files.code.path;

	return found && access(found, F_OK) == 0 ? found : lister->image->label;
}

const char *op_lister_format(const struct op_lister *lister)
{
	return lister->disassembler ? op_disassembler_format(lister->disassembler) : NULL;
}

const char *op_lister_unused_options(const struct op_lister *lister)
{
	return lister->disassembler ? op_disassembler_unused_options(lister->disassembler) : NULL;
}

static struct op_source_line line_at(struct op_lister *lister, uint64_t address)
{
	const struct op_jit_load *load = lister->targets.load;
	const struct op_jit_line *jit =
		load ? op_jit_code_line(lister->image->jit, load, address) : NULL;

	if (jit)
		return (struct op_source_line){ jit->file, jit->line };
	if (!lister->source_map)
		return (struct op_source_line){ 0 };

	struct op_source_frame frame =
		op_source_map_line(lister->source_map, address + lister->files.profile_shift);

	return (struct op_source_line){
		frame.file ? op_string_pool_keep(&lister->paths, frame.file) : NULL, frame.line
	};
}

static size_t decode_word(struct op_lister *lister, const uint8_t *bytes)
{
	uint32_t word = 0;

	for (size_t i = 0; i < DATA_WORD; i++)
		word = word << 8 | bytes[lister->machine.is_big_endian ? i : DATA_WORD - 1 - i];
	lister->text.count = 0;
	op_buffer_printf(&lister->text, ".word\t0x%08" PRIx32, word);
	return DATA_WORD;
}

/*
 * Decodes the instruction at this offset in lister->bytes into lister->text, and returns its
 * length. The address is that of the first of those bytes.
 */
static size_t decode(struct op_lister *lister, uint64_t address, size_t offset)
{
	struct op_targets *targets = &lister->targets;
	uint64_t in_file = address + offset + lister->files.profile_shift;
	enum op_code_mode mode = op_landmarks_mode(&lister->landmarks, in_file);
	const struct op_machine_code code = { lister->bytes.items,   lister->bytes.count, address,
					      mode == OP_CODE_THUMB, op_put_target,	  targets };

	if (mode == OP_CODE_DATA && in_file % DATA_WORD == 0 && code.size - offset >= DATA_WORD)
		return decode_word(lister, code.bytes + offset);
	targets->relocation = NULL;

	size_t length = op_disassemble(lister->disassembler, &code, offset, &lister->text);

	/* Only now is it known where the instruction ends, and so whether it is relocated. */
	targets->relocation =
		op_landmarks_relocation(&lister->landmarks, in_file, in_file + length);
	if (!targets->relocation)
		return length;
	targets->relocation_bias =
		lister->machine.code == EM_X86_64 ?
			(int64_t)(in_file + length - targets->relocation->address) :
			0;
	return op_disassemble(lister->disassembler, &code, offset, &lister->text);
}

static struct op_listed_instruction *add_instruction(struct op_disassembly *listing,
						     uint64_t address, const char *text)
{
	struct op_listed_instruction *instruction = op_vector_add(&listing->instructions);

	instruction->address = address;
	instruction->text = listing->text.count;
	op_buffer_put_string(&listing->text, text);
	return instruction;
}

static bool read_code(struct op_lister *lister, uint64_t address, uint64_t size,
		      struct op_disassembly *listing)
{
	const struct op_jit_load *load = lister->targets.load;

	lister->bytes.count = 0;
	if (!lister->disassembler)
		return false;
	if (load && load->first_byte && address == load->start) {
		op_buffer_append(&lister->bytes,
				 lister->image->jit->bytes.items + load->first_byte - 1,
				 (size_t)size);
	} else if (!load) {
		auto_free char *section =
			op_image_files_read(&lister->files, address, size, &lister->bytes);

		if (section && !listing->section)
			listing->section = op_take(&section);
	}
	return lister->bytes.count;
}

/* Lists the whole function. Returns the first spot that lies beyond what could be listed. */
static const struct op_sampled_address *list_whole(struct op_lister *lister,
						   const struct op_body *body, uint64_t size,
						   struct op_disassembly *listing)
{
	const struct op_sampled_address *spot = body->spots.items;
	const struct op_sampled_address *end = spot + body->spots.count;

	if (!size || !read_code(lister, listing->address, size, listing))
		return spot;
	for (size_t offset = 0; offset < lister->bytes.count;) {
		uint64_t address = listing->address + offset;

		offset += decode(lister, listing->address, offset);

		struct op_listed_instruction *instruction =
			add_instruction(listing, address, op_buffer_text(&lister->text));

		instruction->line = line_at(lister, address);
		instruction->spots = spot;
		for (; spot < end && spot->address < listing->address + offset; spot++)
			instruction->spot_count++;
	}
	return spot;
}

/* Lists only the sampled instruction, since the starts of those around it are unknown. */
static void list_spot(struct op_lister *lister, const struct op_sampled_address *spot,
		      struct op_disassembly *listing)
{
	bool has_code = read_code(lister, spot->address, LONGEST_INSTRUCTION, listing);

	if (has_code)
		decode(lister, spot->address, 0);
	else if (!lister->disassembler)
		listing->why_no_code = lister->failure.message;
	else if (lister->image->jit)
		listing->why_no_code = why_no_file(lister->image);
	else
		listing->why_no_code = "some samples are outside the code in its file";

	struct op_listed_instruction *instruction = add_instruction(
		listing, spot->address, has_code ? op_buffer_text(&lister->text) : "(no code)");

	instruction->line = lister->profile->locations.items[spot->location].line;
	instruction->spots = spot;
	instruction->spot_count = 1;
}

void op_lister_list(struct op_lister *lister, const struct op_body *body,
		    struct op_disassembly *listing)
{
	const struct op_symbol *symbol = &lister->profile->symbols.items[body->symbol];
	const struct op_jit_load *load =
		body->load ? &lister->image->jit->loads.items[body->load - 1] : NULL;

	lister->targets.load = load;
	listing->address = load ? load->start : symbol->address;
	for (const struct op_sampled_address *spot = list_whole(
		     lister, body, load ? load->end - load->start : symbol->size, listing);
	     spot < body->spots.items + body->spots.count; spot++)
		list_spot(lister, spot, listing);
}

void op_disassembly_deinit(struct op_disassembly *listing)
{
	op_vector_deinit(&listing->instructions);
	op_buffer_deinit(&listing->text);
	free(listing->section);
}
