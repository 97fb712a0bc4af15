#include "pp/code/disassembler.h"

#include <dis-asm.h>
#include <dlfcn.h>
#include <elf.h>

#include "libutil/io_fault.h"
#include "libutil/text.h"

enum { RISCV = 243, LOONGARCH = 258 };

/* bfd's names for the architecture, and for its files in little- and big-endian order. */
static const struct architecture {
	unsigned code;
	bool is_64_bit;
	const char *name;
	const char *formats[2];
} architectures[] = {
	{ EM_X86_64, true, "i386:x86-64", { "elf64-x86-64" } },
	{ EM_X86_64, false, "i386:x64-32", { "elf32-x86-64" } },
	{ EM_386, false, "i386", { "elf32-i386" } },
	{ EM_AARCH64, true, "aarch64", { "elf64-littleaarch64", "elf64-bigaarch64" } },
	{ EM_ARM, false, "arm", { "elf32-littlearm", "elf32-bigarm" } },
	{ RISCV, true, "riscv:rv64", { "elf64-littleriscv" } },
	{ RISCV, false, "riscv:rv32", { "elf32-littleriscv" } },
	{ EM_PPC64, true, "powerpc:common64", { "elf64-powerpcle", "elf64-powerpc" } },
	{ EM_PPC, false, "powerpc:common", { "elf32-powerpcle", "elf32-powerpc" } },
	{ EM_S390, true, "s390:64-bit", { NULL, "elf64-s390" } },
	{ EM_MIPS, true, "mips:isa64r2", { "elf64-tradlittlemips", "elf64-tradbigmips" } },
	{ EM_MIPS, false, "mips:isa32r2", { "elf32-tradlittlemips", "elf32-tradbigmips" } },
	{ LOONGARCH, true, "Loongarch64", { "elf64-loongarch" } },
};

/* The x86 disassembler, unlike the others, silently ignores unknown options, so we check them. */
static const char *const x86_options[] = {
	"att",	   "intel",  "att-mnemonic", "intel-mnemonic", "x86-64", "i386",   "i8086",
	"addr64",  "addr32", "addr16",	     "data32",	       "data16", "suffix", "amd64",
	"intel64", NULL,
};

struct library {
	typeof(bfd_scan_arch) *scan_arch;
	typeof(disassembler) *choose;
	typeof(init_disassemble_info) *init_info;
	typeof(disassemble_init_for_target) *init_target;
	typeof(disassemble_free_target) *free_target;
};

struct op_disassembler {
	struct library library;
	const struct architecture *architecture;
	bool is_big_endian;
	disassembler_ftype decode;
	disassemble_info info;
	char *options[2]; /* without and with Thumb */
	char *unused_options;
	struct op_buffer writable_options;

	const struct op_machine_code *code;
	struct op_buffer *text;
};

static const struct library built_in = { bfd_scan_arch, disassembler, init_disassemble_info,
					 disassemble_init_for_target, disassemble_free_target };

/* Loads the libopcodes that has all architectures. It is never unloaded. */
static bool load_multiarch(struct library *library)
{
#ifdef OP_MULTIARCH_OPCODES
	void *handle = dlopen(OP_MULTIARCH_OPCODES, RTLD_LAZY | RTLD_LOCAL);

	if (!handle) {
		op_note_if_out_of_descriptors(OP_MULTIARCH_OPCODES);
		return false;
	}
	*library = (struct library){ dlsym(handle, "bfd_scan_arch"), dlsym(handle, "disassembler"),
				     dlsym(handle, "init_disassemble_info"),
				     dlsym(handle, "disassemble_init_for_target"),
				     dlsym(handle, "disassemble_free_target") };
	return library->scan_arch && library->choose && library->init_info &&
	       library->init_target && library->free_target;
#else
	(void)library;
	return false;
#endif
}

__attribute__((format(printf, 2, 0))) static int put_text(struct op_disassembler *self,
							  const char *format, va_list arguments)
{
	char piece[256];
	int length;

	/* The x86 disassembler prints each word with this format, and vsnprintf starts slowly. */
	if (strcmp(format, "%.*s") == 0) {
		length = va_arg(arguments, int);

		const char *text = va_arg(arguments, const char *);

		op_buffer_append(self->text, text, strnlen(text, (size_t)length));
		return length;
	}
	length = vsnprintf(piece, sizeof(piece), format, arguments);

	op_buffer_append(self->text, piece, strlen(piece));
	return length;
}

OP_PRINTF(2) static int put_plain(void *self, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	int length = put_text(self, format, arguments);

	va_end(arguments);
	return length;
}

#ifdef HAVE_STYLED_OPCODES
OP_PRINTF(3)
static int put_styled(void *self, enum disassembler_style style, const char *format, ...)
{
	va_list arguments;

	(void)style;
	va_start(arguments, format);

	int length = put_text(self, format, arguments);

	va_end(arguments);
	return length;
}
#endif

static void put_address(bfd_vma address, disassemble_info *info)
{
	const struct op_disassembler *self = info->stream;

	self->code->put_target(self->code->context,
			       self->architecture->is_64_bit ? address : (uint32_t)address,
			       self->text);
}

static void ignore_overrun(int status, bfd_vma address, disassemble_info *info)
{
	(void)status;
	(void)address;
	(void)info;
}

static void split_options(struct op_disassembler *self, const char *options)
{
	bool is_x86 = op_after_prefix(self->architecture->name, "i386");
	auto_words struct op_words given = { 0 };
	auto_words struct op_words used = { 0 };
	auto_words struct op_words unused = { 0 };
	struct op_error ignored;

	op_words_add_list(&given, options ?: "");
	op_each (option, &given) {
		bool is_for_x86 = op_parse_choice(*option, x86_options, &ignored) >= 0;

		op_words_add(is_for_x86 == is_x86 ? &used : &unused, *option);
	}
	self->unused_options = unused.count ? op_words_join(&unused, ",") : NULL;
	self->options[false] = op_words_join(&used, ",");
	op_words_add(&used, "force-thumb");
	self->options[true] = op_words_join(&used, ",");

	/* The ARM disassembler remembers force-thumb, so it has to be turned off explicitly. */
	if (self->architecture->code == EM_ARM) {
		auto_free char *asked = op_take(&self->options[false]);

		self->options[false] = op_format("no-force-thumb%s%s", *asked ? "," : "", asked);
	}
}

/* Some disassemblers modify the options as they parse them, so each use gets a fresh copy. */
static void give_options(struct op_disassembler *self, bool is_thumb)
{
	self->writable_options.count = 0;
	op_buffer_put_string(&self->writable_options, self->options[is_thumb]);
	self->info.disassembler_options =
		*self->options[is_thumb] ? (char *)self->writable_options.items : NULL;
}

static bool start(struct op_disassembler *self)
{
	const bfd_arch_info_type *found = self->library.scan_arch(self->architecture->name);
	disassemble_info *info = &self->info;

	self->decode =
		found ? self->library.choose(found->arch, self->is_big_endian, found->mach, NULL) :
			NULL;
	if (!self->decode)
		return false;
#ifdef HAVE_STYLED_OPCODES
	self->library.init_info(info, self, put_plain, put_styled);
#else
	self->library.init_info(info, self, put_plain);
#endif
	info->arch = found->arch;
	info->mach = found->mach;
	info->endian = self->is_big_endian ? BFD_ENDIAN_BIG : BFD_ENDIAN_LITTLE;
	info->endian_code = info->endian;
	info->print_address_func = put_address;
	info->memory_error_func = ignore_overrun;
	give_options(self, false);
	self->library.init_target(info);
	return true;
}

static const struct architecture *architecture_of(struct op_elf_machine machine)
{
	for (size_t i = 0; i < OP_COUNT_OF(architectures); i++) {
		if (architectures[i].code == machine.code &&
		    architectures[i].is_64_bit == machine.is_64_bit &&
		    architectures[i].formats[machine.is_big_endian])
			return &architectures[i];
	}
	return NULL;
}

struct op_disassembler *op_disassembler_create(struct op_elf_machine machine, const char *options,
					       struct op_error *err)
{
	const struct architecture *architecture = architecture_of(machine);

	if (!architecture) {
		op_error_set(err, 0, "there is no disassembler for its ELF machine, %u",
			     machine.code);
		return NULL;
	}

	struct op_disassembler *self = op_new(struct op_disassembler);

	self->library = built_in;
	self->architecture = architecture;
	self->is_big_endian = machine.is_big_endian;
	split_options(self, options);
	if (start(self) || (load_multiarch(&self->library) && start(self)))
		return self;
	op_disassembler_destroy(self);
	op_error_set(err, 0,
		     "this libopcodes cannot disassemble %s; on Debian and Ubuntu, install "
		     "binutils-multiarch",
		     architecture->name);
	return NULL;
}

void op_disassembler_destroy(struct op_disassembler *self)
{
	if (!self)
		return;
	if (self->decode)
		self->library.free_target(&self->info);
	free(self->options[false]);
	free(self->options[true]);
	free(self->unused_options);
	op_buffer_deinit(&self->writable_options);
	free(self);
}

const char *op_disassembler_format(const struct op_disassembler *self)
{
	return self->architecture->formats[self->is_big_endian];
}

const char *op_disassembler_unused_options(const struct op_disassembler *self)
{
	return self->unused_options;
}

size_t op_disassemble(struct op_disassembler *self, const struct op_machine_code *code,
		      size_t offset, struct op_buffer *text)
{
	self->code = code;
	self->text = text;
	self->info.buffer = (bfd_byte *)code->bytes;
	self->info.buffer_vma = (bfd_vma)code->address;
	self->info.buffer_length = code->size;
	if (self->architecture->code == EM_ARM)
		give_options(self, code->is_thumb);
	text->count = 0;

	int length = self->decode((bfd_vma)(code->address + offset), &self->info);

	if (length <= 0) {
		text->count = 0;
		op_buffer_printf(text, ".byte 0x%02x", code->bytes[offset]);
		return 1;
	}
	while (text->count && text->items[text->count - 1] == ' ')
		text->count--;
	return (size_t)length;
}
