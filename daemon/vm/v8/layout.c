#include "daemon/vm/v8/layout.h"

#include <stddef.h>

#include "libop/image/elf/elf_symbols.h"
#include "libutil/text.h"

_Static_assert(sizeof(struct op_v8_layout) <= sizeof(((struct op_runtime *)0)->values), "room");

/* The offsets that V8 does not publish, for the versions in node 18 to 26. */
static const struct op_v8_layout versions[] = {
	{ 1002, .regexp_kind = 3, .bytecode_positions = 32, .code_data = 16, .code_positions = 24,
	  .literals_index = 2, .shared_index = 6, .inlinings_index = 7 },
	{ 1103, .regexp_kind = 3, .bytecode_positions = 32, .code_data = 16, .code_positions = 24,
	  .code_flags = 48, .code_size = 56 },
	{ 1204, .regexp_kind = 3, .bytecode_positions = 24, .code_data = 8, .code_positions = 16 },
	{ 1306, .regexp_kind = 3, .bytecode_positions = 24, .code_data = 8, .code_positions = 16 },
	{ 1406, .regexp_kind = 4, .bytecode_positions = 24, .code_data = 8, .code_positions = 16,
	  .positions_have_flags = 1 },
};

/*
 * Only the start of each name is matched. The rest is the field's type, which differs between
 * versions.
 */
struct published {
	const char *start;
	size_t member;
};

#define AT(member) offsetof(struct op_v8_layout, member)

static const struct published published[] = {
	{ "type_BytecodeArray__", AT(bytecode_type) },
	{ "type_Code__", AT(code_type) },
	{ "type_InstructionStream__", AT(stream_type) },
	{ "type_InterpreterData__", AT(interpreter_data_type) },
	{ "type_ScopeInfo__", AT(scope_type) },
	{ "type_Script__", AT(script_type) },
	{ "type_SharedFunctionInfo__", AT(shared_type) },
	{ "CodeKindBaseline", AT(baseline_kind) },
	{ "frametype_EntryFrame", AT(entry_frame) },
	{ "frametype_ConstructEntryFrame", AT(construct_entry_frame) },
	{ "frametype_WasmFrame", AT(wasm_frame) },
	{ "class_JSFunction__shared__", AT(closure_shared) },
	{ "class_SharedFunctionInfo__name_or_scope_info__", AT(shared_name) },
	{ "class_SharedFunctionInfo__script", AT(shared_script) },
	{ "class_SharedFunctionInfo__flags__", AT(shared_flags) },
	{ "scopeinfo_idx_first_vars", AT(scope_first_variable) },
	{ "class_BytecodeArray__data__", AT(bytecode_data) },
	{ "class_Code__instruction_start__uintptr_t", AT(stream_instructions) },
	{ "class_InstructionStream__instruction_start__", AT(stream_instructions) },
	{ "class_Code__instruction_size__", AT(code_size) },
	{ "class_Code__flags__", AT(code_flags) },
	{ "DeoptimizationDataLiteralArrayIndex", AT(literals_index) },
	{ "DeoptimizationDataSharedFunctionInfoIndex", AT(shared_index) },
	{ "DeoptimizationDataWrappedSharedFunctionInfoIndex", AT(shared_index) },
	{ "DeoptimizationDataInliningPositionsIndex", AT(inlinings_index) },
};

static uint64_t *member_of(struct op_v8_layout *layout, const struct published *row)
{
	return (uint64_t *)((char *)layout + row->member);
}

#define BYTECODE_SIZES "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE"

/* node has so many symbols that they are gone through only once. */
struct search {
	const struct op_runtime_file *file;
	struct op_v8_layout layout;
	uint32_t tagged_size;
	uint32_t major;
	uint32_t minor;
	struct op_elf_span bytecode_sizes;
};

static void take_symbol(void *context, const char *name, const GElf_Sym *symbol)
{
	struct search *search = context;
	const char *rest = op_after_prefix(name, "v8dbg_");

	if (strcmp(name, "v8dbg_TaggedSize") == 0)
		search->tagged_size = op_runtime_read_int(search->file, symbol->st_value);
	else if (strcmp(name, "_ZN2v88internal7Version6major_E") == 0)
		search->major = op_runtime_read_int(search->file, symbol->st_value);
	else if (strcmp(name, "_ZN2v88internal7Version6minor_E") == 0)
		search->minor = op_runtime_read_int(search->file, symbol->st_value);
	else if (strcmp(name, BYTECODE_SIZES) == 0)
		search->bytecode_sizes = (struct op_elf_span){ symbol->st_value, symbol->st_size };
	for (size_t i = 0; rest && i < OP_COUNT_OF(published); i++) {
		if (op_after_prefix(rest, published[i].start))
			*member_of(&search->layout, &published[i]) =
				op_runtime_read_int(search->file, symbol->st_value);
	}
}

static void complete(struct search *search, struct op_runtime *runtime, struct op_v8_layout layout)
{
	struct op_elf_span sizes = search->bytecode_sizes.address ?
					   search->bytecode_sizes :
					   op_runtime_symbol(search->file, BYTECODE_SIZES);

	search->layout.stream_type = search->layout.stream_type ?: search->layout.code_type;
	for (size_t i = 0; i < OP_COUNT_OF(published); i++) {
		uint64_t *member = member_of(&layout, &published[i]);

		*member = *member_of(&search->layout, &published[i]) ?: *member;
		if (!*member)
			op_runtime_refuse(runtime, "a V8 without v8dbg_%s", published[i].start);
	}
	layout.bytecode_sizes = sizes.address;
	layout.bytecode_count = sizes.size / V8_OPERAND_SCALES;
	memcpy(runtime->values, &layout, sizeof(layout));
}

bool op_v8_probe(const struct op_runtime_file *file, struct op_runtime *runtime)
{
	struct search search = { .file = file };
	const struct op_v8_layout *known = NULL;

	op_elf_each_definition(file->memory.elf, SHT_DYNSYM, take_symbol, &search);
	if (!search.tagged_size)
		return false;
	for (size_t i = 0; i < OP_COUNT_OF(versions); i++) {
		if (versions[i].version == 100 * (uint64_t)search.major + search.minor)
			known = &versions[i];
	}
	if (!known)
		op_runtime_refuse(runtime, "V8 %u.%u", search.major, search.minor);
	else if (search.tagged_size != sizeof(uint64_t))
		op_runtime_refuse(runtime, "a V8 with pointer compression");
	else
		complete(&search, runtime, *known);
	return true;
}
