/*
 * The x86-64 decoder of triggers, against libopcodes. It may decline an instruction, since the
 * trigger is then refused. A wrong answer would corrupt the traced program.
 */
#include <inttypes.h>
#include <link.h>

#include "daemon/trigger/arch/arch.h"
#include "libop/image/elf/elf_file.h"
#include "libop/unwind/isa/x86_shape.h"
#include "libutil/cursor.h"
#include "libutil/path.h"
#include "pp/code/disassembler.h"
#include "tests/unit/unit.h"

enum { ESCAPE = 0x0f, FWAIT = 0x9b };

/* The instructions that the tracer recognises by opcode and ModRM byte. */
enum kind { ORDINARY, DIRECT_CALL, INDIRECT_CALL, FAR_CALL, XBEGIN };

/* What either decoder says about one instruction. */
struct facts {
	size_t length;
	enum kind kind;
	bool is_rip_relative;
	bool is_branch;
	uint64_t target; /* of the branch or the RIP-relative operand, or 0 */
};

struct comparison {
	struct op_disassembler *libopcodes;
	struct op_buffer text; /* the last instruction, as libopcodes printed it */
	size_t agreed;
	size_t declined;
	size_t disagreed;
	size_t branches;
	size_t rip_relative;
};

static void start_comparison(struct comparison *comparison)
{
	const struct op_elf_machine x86_64 = { .code = EM_X86_64, .is_64_bit = true };
	struct op_error err;

	*comparison =
		(struct comparison){ .libopcodes = op_disassembler_create(x86_64, NULL, &err) };
	if (!comparison->libopcodes) {
		print_message("skipped: %s\n", err.message);
		skip();
	}
}

static void finish_comparison(struct comparison *comparison)
{
	op_disassembler_destroy(comparison->libopcodes);
	op_buffer_deinit(&comparison->text);
	print_message("%zu instructions agree (%zu branches, %zu RIP-relative); %zu declined\n",
		      comparison->agreed, comparison->branches, comparison->rip_relative,
		      comparison->declined);
	assert_int_equal(comparison->disagreed, 0);
}

static void note_target(void *context, uint64_t address, struct op_buffer *text)
{
	struct facts *facts = context;

	facts->target = address;
	op_buffer_printf(text, "TARGET");
}

static enum kind kind_in_text(const char *text)
{
	if (strstr(text, "xbegin"))
		return XBEGIN;
	if (strstr(text, "lcall"))
		return FAR_CALL;
	if (strstr(text, "call") && strchr(text, '*'))
		return INDIRECT_CALL;
	return strstr(text, "call") && strstr(text, "TARGET") ? DIRECT_CALL : ORDINARY;
}

static struct facts ask_libopcodes(struct comparison *comparison, struct op_machine_code code)
{
	struct facts facts = { 0 };

	/* libopcodes joins FWAIT to the x87 instruction after it, but the CPU runs each alone. */
	if (code.bytes[0] == FWAIT)
		code.size = 1;
	code.put_target = note_target;
	code.context = &facts;
	facts.length = op_disassemble(comparison->libopcodes, &code, 0, &comparison->text);

	const char *text = op_buffer_text(&comparison->text);

	facts.kind = kind_in_text(text);
	facts.is_rip_relative = strstr(text, "(%rip)") || strstr(text, "(%eip)");
	facts.is_branch = strstr(text, "TARGET") && !facts.is_rip_relative;
	return facts;
}

static enum kind kind_of_shape(const struct op_x86_shape *shape, const uint8_t *bytes)
{
	unsigned extension = op_x86_extension(bytes[shape->modrm_at]);

	if (!shape->has_plain_opcode)
		return ORDINARY;
	if (shape->opcode == 0xe8)
		return DIRECT_CALL;
	if (shape->opcode == 0xff && extension == 2)
		return INDIRECT_CALL;
	if (shape->opcode == 0xff && extension == 3)
		return FAR_CALL;
	return shape->opcode == 0xc7 && extension == 7 ? XBEGIN : ORDINARY;
}

static uint64_t read_signed(const uint8_t *bytes, size_t size)
{
	struct op_cursor cursor = op_cursor_over(bytes, size);

	return op_sign_extend(op_cursor_fixed(&cursor, size), 8 * (unsigned)size);
}

static struct facts facts_of_shape(const struct op_x86_shape *shape, struct op_machine_code code)
{
	uint64_t next = code.address + shape->length;
	struct facts facts = { .length = shape->length,
			       .kind = kind_of_shape(shape, code.bytes),
			       .is_rip_relative = shape->is_rip_relative,
			       .is_branch = shape->branch_size };

	if (facts.is_rip_relative)
		facts.target = next + read_signed(code.bytes + shape->modrm_at + 1, 4);
	if (facts.is_branch)
		facts.target = next + read_signed(code.bytes + shape->length - shape->branch_size,
						  shape->branch_size);
	return facts;
}

static bool facts_equal(const struct facts *a, const struct facts *b)
{
	return a->length == b->length && a->kind == b->kind && a->is_branch == b->is_branch &&
	       a->is_rip_relative == b->is_rip_relative && a->target == b->target;
}

static void print_facts(const char *decoder, const struct facts *facts)
{
	print_error("  %s: length %zu, kind %d, RIP-relative %d, branch %d, target %" PRIx64 "\n",
		    decoder, facts->length, facts->kind, facts->is_rip_relative, facts->is_branch,
		    facts->target);
}

static void report_disagreement(struct comparison *comparison, const uint8_t *bytes,
				const struct facts *expected, const struct facts *found)
{
	enum { MAX_REPORTS = 20 };

	if (++comparison->disagreed > MAX_REPORTS)
		return;
	for (size_t i = 0; i < OP_MAX(expected->length, found->length); i++)
		print_error("%02x ", bytes[i]);
	print_error("%s\n", op_buffer_text(&comparison->text));
	print_facts("libopcodes", expected);
	print_facts("ours", found);
}

/*
 * An invalid instruction has no length to agree on, and raises SIGILL wherever it runs. A REX
 * prefix before another prefix is ignored by the CPU, and libopcodes prints it by itself.
 */
static bool is_whole_instruction(const char *text)
{
	const char *space = strrchr(text, ' ');
	const char *last_word = space ? space + 1 : text;

	return !strstr(text, "bad") && !strstr(text, ".byte") && !op_after_prefix(last_word, "rex");
}

/* Compares the first instruction of code, and returns its length according to libopcodes. */
static size_t compare_instruction(struct comparison *comparison, struct op_machine_code code)
{
	struct facts expected = ask_libopcodes(comparison, code);
	const char *text = op_buffer_text(&comparison->text);
	struct op_x86_shape shape;

	if (!is_whole_instruction(text))
		return expected.length;
	if (!op_x86_find_shape(OP_X86_64, code.bytes, code.size, &shape)) {
		comparison->declined++;
		return expected.length;
	}

	struct facts found = facts_of_shape(&shape, code);

	if (facts_equal(&expected, &found)) {
		comparison->agreed++;
		comparison->branches += found.is_branch;
		comparison->rip_relative += found.is_rip_relative;
	} else {
		report_disagreement(comparison, code.bytes, &expected, &found);
	}
	return expected.length;
}

static void compare_section(struct comparison *comparison, const Elf_Data *data, uint64_t address)
{
	assert_non_null(data);
	for (size_t offset = 0; offset < data->d_size;) {
		struct op_machine_code code = { .bytes = (const uint8_t *)data->d_buf + offset,
						.size = data->d_size - offset,
						.address = address + offset };

		offset += compare_instruction(comparison, code);
	}
}

static int find_libc(struct dl_phdr_info *object, size_t size, void *path)
{
	const char *name = op_base_name(object->dlpi_name);

	(void)size;
	if (op_after_prefix(name, "libc.so") || op_after_prefix(name, "ld-musl"))
		*(const char **)path = object->dlpi_name;
	return 0;
}

static const char *path_of_x86_64_libc(void)
{
	const char *path = NULL;

	dl_iterate_phdr(find_libc, (void *)&path);
	if (op_arch.machine != EM_X86_64 || !path) {
		print_message("skipped: this program uses no shared libc for x86-64\n");
		skip();
	}
	return path;
}

TEST(the_x86_decoder_agrees_with_libopcodes_on_all_of_libc)
{
	struct op_error err;
	struct comparison comparison;
	auto_close int fd = op_open_regular(AT_FDCWD, path_of_x86_64_libc(), 0, NULL);
	auto_elf Elf *libc = op_elf_open(fd, &err);
	GElf_Shdr header;

	assert_non_null(libc);
	start_comparison(&comparison);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(libc, section));) {
		if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR))
			compare_section(&comparison, op_elf_section_data(section), header.sh_addr);
	}
	finish_comparison(&comparison);

	/* The bounds allow for musl, which is about a quarter of glibc's size. */
	assert_true(comparison.agreed > 50000);
	assert_true(comparison.branches > 10000);
	assert_true(comparison.rip_relative > 1000);
	assert_true(comparison.declined < comparison.agreed / 1000);
}

/* Tries each opcode after the prefix, with each opcode extension and each form of operand. */
static void compare_opcode_map(struct comparison *comparison, const uint8_t *prefix, size_t size)
{
	/* ModRM bytes: register, RIP-relative, SIB, and bases with 8- and 32-bit displacements. */
	static const uint8_t operands[] = { 0xc0, 0x05, 0x04, 0x41, 0x84 };
	/* What follows serves as a SIB byte with no base, and as negative displacements. */
	enum { FILLER = 0x95 };
	uint8_t bytes[OP_LONGEST_INSTRUCTION];
	struct op_machine_code code = { .bytes = bytes,
					.size = sizeof(bytes),
					.address = 1U << 31 };

	memset(bytes, FILLER, sizeof(bytes));
	memcpy(bytes, prefix, size);
	for (unsigned opcode = 0; opcode < 256; opcode++) {
		/* libopcodes gives a prefix before FWAIT to the instruction after it. */
		if (opcode == FWAIT && size == 1 && prefix[0] != ESCAPE)
			continue;
		for (unsigned extension = 0; extension < 8; extension++) {
			for (size_t i = 0; i < OP_COUNT_OF(operands); i++) {
				bytes[size] = (uint8_t)opcode;
				bytes[size + 1] = (uint8_t)(operands[i] | extension << 3);
				compare_instruction(comparison, code);
			}
		}
	}
}

/* libc uses only a part of the instruction set. */
TEST(the_x86_decoder_agrees_with_libopcodes_on_every_opcode)
{
	static const char *const prefixes[] = {
		"",
		"\x66",
		"\x67",
		"\xf3",
		"\x48",
		"\x66\x48", /* the one-byte map */
		"\x0f",
		"\x66\x0f",
		"\xf2\x0f",
		"\xf3\x0f",
		"\x48\x0f", /* the 0F map */
		"\x0f\x38",
		"\x66\x0f\x38",
		"\xf2\x0f\x38",
		"\xf3\x0f\x38", /* the 0F38 map */
		"\x0f\x3a",
		"\x66\x0f\x3a",
		"\xf3\x0f\x3a", /* the 0F3A map */
		"\xc5\xf8",
		"\xc5\xf9",
		"\xc5\xfa",
		"\xc5\xfb", /* two-byte VEX */
		"\xc4\xe1\xfd",
		"\xc4\xe2\x79",
		"\xc4\xe2\x7b",
		"\xc4\xe3\x79", /* three-byte VEX */
		"\x62\xf1\x7c\x48",
		"\x62\xf1\xfd\x48",
		"\x62\xf2\x7d\x48",
		"\x62\xf3\x7d\x48",
		"\x62\xf5\x7c\x48",
		"\x62\xf6\x7d\x48", /* EVEX */
		"\x8f\xe8\x78", /* XOP */
	};
	struct comparison comparison;

	start_comparison(&comparison);
	for (size_t i = 0; i < OP_COUNT_OF(prefixes); i++)
		compare_opcode_map(&comparison, (const uint8_t *)prefixes[i], strlen(prefixes[i]));
	finish_comparison(&comparison);
	assert_true(comparison.agreed > 50000);
	assert_true(comparison.declined < comparison.agreed / 20);
}

#define DECODE(text, shape) \
	op_x86_find_shape(OP_X86_64, (const uint8_t *)(text), sizeof(text) - 1, shape)

TEST(the_x86_decoder_reports_xbegin_as_a_branch)
{
	struct op_x86_shape shape;

	assert_true(DECODE("\xc7\xf8\x10\0\0\0", &shape));
	assert_int_equal(shape.length, 6);
	assert_int_equal(shape.branch_size, 4);
	assert_false(DECODE("\x66\xc7\xf8\x10\0", &shape)); /* with a 16-bit target */

	assert_true(DECODE("\xc7\xc0\x10\0\0\0", &shape)); /* mov $16, %eax */
	assert_int_equal(shape.branch_size, 0);
}

TEST(the_x86_decoder_declines_branches_whose_length_depends_on_the_vendor)
{
	struct op_x86_shape shape;

	assert_false(DECODE("\x66\xe8\0\0\0\0", &shape)); /* call */
	assert_false(DECODE("\x66\xe9\0\0\0\0", &shape)); /* jmp */
	assert_false(DECODE("\x66\x0f\x84\0\0\0\0", &shape)); /* je */

	/* REX.W overrides the prefix, as in the padded call of __tls_get_addr. */
	assert_true(DECODE("\x66\x66\x48\xe8\0\0\0\0", &shape));
	assert_int_equal(shape.length, 8);
	assert_int_equal(shape.branch_size, 4);
}

TEST(the_x86_decoder_declines_moves_of_control_and_debug_registers)
{
	struct op_x86_shape shape;

	/* The ModRM byte looks RIP-relative, but these ignore its mode and are 3 bytes long. */
	assert_false(DECODE("\x0f\x20\x05\0\0\0\0", &shape));
	assert_false(DECODE("\x0f\x23\x05\0\0\0\0", &shape));
}
