#include "libop/unwind/sources.h"

#include "libop/image/elf/elf_symbols.h"
#include "libop/image/elf/plt.h"
#include "libop/unwind/code/arm_mode.h"
#include "libop/unwind/code/frames.h"
#include "libop/unwind/code/search.h"
#include "libop/unwind/rules/cfi.h"

enum { LARGEST_ENTRY_FUNCTION = 4096 };
enum { LARGEST_CODE_READ_AT_ONCE = 1536 * 1024, MOST_CODE_FOR_A_BYTE_OF_CFI = 64 };

struct lookup {
	struct op_unwind_sources *sources;
	const struct op_unwind_arch *arch;
	uint64_t address;
	bool was_called;

	/*
	 * An address within the instruction. A return address is past its call, and may be past its
	 * function.
	 */
	uint64_t byte;

	/* The FDE that covers it. If there is none, cfi is NULL. */
	const struct op_cfi_table *cfi;
	struct op_fde fde;
	uint64_t lowest_start; /* a lower bound on the function's start, from the FDEs */
};

static void read_wanted_code(struct op_text *text, int fd)
{
	op_text_chunks_read(&text->wanted, fd);
	op_text_add(text, &text->wanted);
}

/*
 * Small segments are read at once, since the process may exit before they are needed, and take its
 * vDSO or a deleted program with it. So is code with hardly any CFI, where reading chunk after
 * chunk on demand would keep samples waiting.
 */
static bool is_read_at_once(const struct op_unwind_sources *sources, uint64_t size)
{
	bool has_little_cfi = !sources->go && sources->cfi[OP_EH_FRAME].section.bytes.count <
						      size / MOST_CODE_FOR_A_BYTE_OF_CFI;

	return size <= (has_little_cfi ? LARGEST_CODE_READ_AT_ONCE : OP_TEXT_CHUNK_SIZE);
}

static void read_first_code(struct op_unwind_sources *sources, int fd)
{
	struct op_text *text = &sources->text;
	uint64_t entry = sources->starts.entry;

	op_each (segment, &text->layout.segments) {
		if (!is_read_at_once(sources, segment->size) ||
		    text->size > LARGEST_CODE_READ_AT_ONCE)
			continue;
		for (uint64_t into = 0; into < segment->size + OP_TEXT_CHUNK_SIZE;
		     into += OP_TEXT_CHUNK_SIZE) {
			op_text_at(text, segment->address + OP_MIN(into, segment->size - 1));
			read_wanted_code(text, fd);
		}
	}
	if (entry && !op_unwind_sources_function(sources, entry).end)
		op_text_at(text, entry);
	read_wanted_code(text, fd);
}

bool op_unwind_sources_load(struct op_unwind_sources *sources, Elf *elf, int fd)
{
	GElf_Ehdr file_header;
	GElf_Shdr header;

	if (gelf_getehdr(elf, &file_header))
		sources->text.arch = op_unwind_arch_find(file_header.e_machine);
	if (!sources->text.arch)
		return false;
	sources->starts.entry = file_header.e_entry;
	op_elf_read_segments(elf, &sources->text.layout);
	op_exidx_load(&sources->exidx, elf, fd);
	sources->go = op_go_table_load(elf, fd);
	op_cfi_table_load(&sources->cfi[OP_EH_FRAME], OP_EH_FRAME, elf, fd);

	/* Go's .debug_frame only repeats its own table. */
	if (!sources->go)
		op_cfi_table_load(&sources->cfi[OP_DEBUG_FRAME], OP_DEBUG_FRAME, elf, fd);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (op_is_plt_section(op_elf_section_name(elf, section, &header)))
			op_vector_push(&sources->stubs,
				       ((struct op_code_range){ header.sh_addr,
								header.sh_addr + header.sh_size }));
	}
	read_first_code(sources, fd);
	return true;
}

void op_unwind_sources_of_jit_code(struct op_unwind_sources *sources,
				   const struct op_unwind_arch *arch, struct op_cursor eh_frame,
				   uint64_t code_size)
{
	enum { ANY_ADDRESS = 1 << 30 };
	struct op_cfi_table *cfi = &sources->cfi[OP_EH_FRAME];
	struct op_code_segment code = { 0, code_size, ANY_ADDRESS };

	sources->text.arch = arch;
	cfi->section.address = ANY_ADDRESS + (code_size + 7) / 8 * 8;
	cfi->section.ident[EI_CLASS] = arch->word_size == 8 ? ELFCLASS64 : ELFCLASS32;
	cfi->section.ident[EI_DATA] = ELFDATA2LSB;
	op_buffer_append(&cfi->section.bytes, eh_frame.at, eh_frame.left);
	op_cfi_table_index(cfi, NULL, -1);

	/*
	 * JIT writers disagree on the distance from the code to its .eh_frame. With a single FDE,
	 * assume that it starts at the code.
	 */
	if (cfi->index.count == 1)
		code.address = cfi->index.items[0].start;
	op_vector_push(&sources->text.layout.segments, code);
}

void op_unwind_sources_deinit(struct op_unwind_sources *sources)
{
	for (size_t i = 0; i < OP_CFI_SECTIONS; i++)
		op_cfi_table_deinit(&sources->cfi[i]);
	op_exidx_deinit(&sources->exidx);
	op_go_table_destroy(sources->go);
	op_vector_deinit(&sources->stubs);
	op_text_deinit(&sources->text);
	op_starts_deinit(&sources->starts);
}

size_t op_unwind_sources_size(const struct op_unwind_sources *sources)
{
	return op_cfi_table_size(&sources->cfi[OP_EH_FRAME]) +
	       op_cfi_table_size(&sources->cfi[OP_DEBUG_FRAME]) + sources->exidx.index.count +
	       sources->exidx.table.count + (sources->go ? op_go_table_size(sources->go) : 0) +
	       sources->text.size + sources->starts.size;
}

static void find_fde(const struct op_unwind_sources *sources, struct lookup *lookup)
{
	for (size_t i = 0; i < OP_CFI_SECTIONS && !lookup->cfi; i++) {
		if (!op_cfi_table_find(&sources->cfi[i], lookup->byte, &lookup->fde))
			continue;
		if (lookup->byte < lookup->fde.end)
			lookup->cfi = &sources->cfi[i];
		lookup->lowest_start = OP_MAX(lookup->lowest_start,
					      lookup->cfi ? lookup->fde.start : lookup->fde.end);
	}
}

struct op_code_range op_unwind_sources_function(const struct op_unwind_sources *sources,
						uint64_t address)
{
	struct lookup lookup = { .byte = address };
	struct op_go_function function;

	if (sources->go && op_go_find_function(sources->go, address, &function))
		return (struct op_code_range){ function.entry, function.end };
	find_fde(sources, &lookup);
	return lookup.cfi ? (struct op_code_range){ lookup.fde.start, lookup.fde.end } :
			    (struct op_code_range){ 0 };
}

static uint64_t decoder_address(const struct lookup *lookup)
{
	if (lookup->was_called)
		return lookup->address;
	return op_guess_arm_mode(&lookup->sources->text, lookup->address);
}

/*
 * Some rules are valid only in a function's body, and not in its epilogues. If a call can be
 * reached from here, this is the body. Otherwise the row is not used.
 */
static bool doubt_outside_body(const struct lookup *lookup, struct op_unwind_row *row)
{
	auto_search struct op_search search = { .text = &lookup->sources->text };

	row->step.trust = OP_DOUBTFUL;
	op_search_begin(&search, decoder_address(lookup));
	while (op_search_next(&search)) {
		if (op_is_call(&search.instruction))
			return true;
	}
	return false;
}

static bool find_cfi_row(const struct lookup *lookup, uint64_t address, struct op_unwind_row *row)
{
	return lookup->cfi &&
	       op_cfi_find_row(lookup->arch, &lookup->cfi->section, &lookup->fde, address, row);
}

static bool describe_by_cfi(const struct lookup *lookup, struct op_unwind_row *row)
{
	if (!find_cfi_row(lookup, lookup->byte, row))
		return false;

	const struct op_eh_frame *section = &lookup->cfi->section;

	/* Only debuggers use .debug_frame, and some compilers are careless with it. */
	if (section->section == OP_DEBUG_FRAME)
		row->step.trust = OP_LIKELY;

	/* A call without a frame is rare. More likely the CFI is careless, or there was no call. */
	if (row->step.kind == OP_FRAME_ORDINARY && lookup->was_called &&
	    op_row_is_frameless(lookup->arch, row))
		row->step.trust = OP_LIKELY;
	if (!lookup->was_called && op_has_link_register(lookup->arch) &&
	    op_step_has_rules(&row->step) && op_cfi_omits_epilogues(section, &lookup->fde))
		return doubt_outside_body(lookup, row);
	return true;
}

/* A cheap test, which avoids reading the code of every function that has CFI. */
static bool may_be_trampoline(const struct lookup *lookup)
{
	if (!lookup->cfi)
		return true;

	/*
	 * Some arm64 kernels have CFI for their trampoline, but it skips the interrupted function.
	 */
	if (lookup->fde.is_signal_frame)
		return op_has_link_register(lookup->arch);
	return lookup->was_called && lookup->byte + 1 == lookup->fde.end;
}

static bool describe_stub(const struct lookup *lookup, struct op_unwind_row *row)
{
	op_each (stubs, &lookup->sources->stubs) {
		if (!lookup->was_called && op_code_range_includes(*stubs, lookup->byte)) {
			op_describe_stub(&lookup->sources->text, stubs->start, lookup->address,
					 row);
			return true;
		}
	}
	return false;
}

static bool describe_by_exidx(const struct lookup *lookup, struct op_unwind_row *row)
{
	if (!op_exidx_find_row(&lookup->sources->exidx, lookup->byte, row))
		return false;
	row->step.trust = OP_LIKELY;
	return lookup->was_called || doubt_outside_body(lookup, row);
}

static struct op_starts_before find_starts(const struct lookup *lookup, uint64_t address)
{
	struct op_unwind_sources *sources = lookup->sources;
	uint64_t thumb_bit = lookup->arch->thumb_bit;
	struct op_starts_before starts =
		op_starts_find(&sources->starts, &sources->text,
			       (lookup->byte & ~thumb_bit) | (address & thumb_bit));

	if (starts.function < lookup->lowest_start)
		starts.function = 0;
	while (starts.label_count && starts.labels[starts.label_count - 1] < lookup->lowest_start)
		starts.label_count--;
	return starts;
}

static bool is_at_entry(const struct lookup *lookup)
{
	uint64_t entry = lookup->sources->starts.entry;
	uint64_t plain_entry = op_plain_address(lookup->arch, entry);

	if (lookup->cfi)
		return lookup->fde.start == plain_entry;
	if (!entry || lookup->byte - plain_entry >= LARGEST_ENTRY_FUNCTION)
		return false;

	struct op_starts_before starts = find_starts(lookup, decoder_address(lookup));

	return starts.function == entry && !starts.label_count;
}

static bool describe_by_table(const struct lookup *lookup, struct op_unwind_row *row)
{
	struct op_unwind_sources *sources = lookup->sources;

	if (may_be_trampoline(lookup) &&
	    op_match_signal_trampoline(&sources->text, lookup->address, lookup->was_called, row))
		return true;
	if (!describe_by_cfi(lookup, row) && !describe_stub(lookup, row) &&
	    !describe_by_exidx(lookup, row))
		*row = (struct op_unwind_row){ 0 };
	row->step.is_at_entry = is_at_entry(lookup);
	return true;
}

/* The cold part of a function has an FDE of its own, which starts with the frame in place. */
static bool fde_starts_function(const struct lookup *lookup)
{
	struct op_unwind_row first;

	return find_cfi_row(lookup, lookup->fde.start, &first) &&
	       op_row_is_frameless(lookup->arch, &first);
}

static bool describe_from_start(const struct lookup *lookup, struct op_unwind_row *row)
{
	struct op_text *text = &lookup->sources->text;
	uint64_t address = decoder_address(lookup);
	struct op_way_in way = { .start = lookup->fde.start | (address & lookup->arch->thumb_bit) };

	if (lookup->cfi && !fde_starts_function(lookup))
		return false;
	if (lookup->cfi && op_follow_from_start(text, way, address, lookup->was_called, row))
		return true;

	struct op_starts_before starts = find_starts(lookup, address);

	if (!lookup->cfi)
		way.start = starts.function;

	/*
	 * If no direct branch leads there, try each label as the target of a switch's indirect
	 * jump.
	 */
	for (size_t i = lookup->cfi ? 1 : 0; way.start && i <= starts.label_count; i++) {
		way.bridge = i ? starts.labels[i - 1] : 0;
		if (op_follow_from_start(text, way, address, lookup->was_called, row)) {
			row->step.trust =
				starts.label_count && !lookup->cfi ? OP_DOUBTFUL : OP_LIKELY;
			return true;
		}
	}
	return false;
}

static bool describe_from_label(const struct lookup *lookup, struct op_unwind_row *row)
{
	if (lookup->cfi)
		return false;

	uint64_t address = decoder_address(lookup);
	struct op_starts_before starts = find_starts(lookup, address);

	for (size_t i = 0; i < starts.label_count; i++) {
		struct op_way_in way = { .start = starts.labels[i] };

		if (op_follow_from_start(&lookup->sources->text, way, address, lookup->was_called,
					 row)) {
			row->step.trust = OP_DOUBTFUL;
			return true;
		}
	}

	/* A leaf function right after _start, which ends in a call, looks like a part of _start. */
	op_row_at_entry(lookup->arch, row);
	row->step.trust = OP_DOUBTFUL;
	return !lookup->was_called && !op_has_link_register(lookup->arch) && is_at_entry(lookup);
}

static bool describe_to_return(const struct lookup *lookup, struct op_unwind_row *row)
{
	return op_follow_to_return(&lookup->sources->text, decoder_address(lookup),
				   lookup->was_called, row);
}

static bool (*const describers[OP_UNWIND_METHODS])(const struct lookup *,
						   struct op_unwind_row *) = {
	[OP_BY_TABLE] = describe_by_table,
	[OP_TO_RETURN] = describe_to_return,
	[OP_FROM_START] = describe_from_start,
	[OP_FROM_LABEL] = describe_from_label,
};

void op_unwind_sources_describe(struct op_unwind_sources *sources, enum op_unwind_method method,
				uint64_t address, bool was_called, struct op_unwind_row *row)
{
	const struct op_unwind_arch *arch = sources->text.arch;
	struct lookup lookup = { sources, arch, address, was_called,
				 .byte = (address & ~(uint64_t)arch->thumb_bit) - was_called };

	/* Go's code is not read, since its table is always right. */
	if (sources->go && op_go_find_row(arch, sources->go, address, was_called, row)) {
		if (method != OP_BY_TABLE)
			*row = (struct op_unwind_row){ 0 };
		return;
	}
	find_fde(sources, &lookup);
	op_text_allow_effort(&sources->text);
	if (!describers[method](&lookup, row) || sources->text.effort_left < 0)
		*row = (struct op_unwind_row){ 0 };
}
