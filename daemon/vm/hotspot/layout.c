#include "daemon/vm/hotspot/layout.h"

#include <stddef.h>

/* Indexes into op_runtime.values, which holds the addresses of the symbols below. */
enum {
	FIELDS,
	FIELD_STRIDE,
	FIELD_TYPE_NAME,
	FIELD_NAME,
	FIELD_IS_STATIC,
	FIELD_OFFSET,
	FIELD_ADDRESS,
	TYPES,
	TYPE_STRIDE,
	TYPE_NAME,
	TYPE_SIZE,
	STUB_DESCRIPTIONS,
	SYMBOL_COUNT,
};

static const char *const symbols[SYMBOL_COUNT] = {
	[FIELDS] = "gHotSpotVMStructs",
	[FIELD_STRIDE] = "gHotSpotVMStructEntryArrayStride",
	[FIELD_TYPE_NAME] = "gHotSpotVMStructEntryTypeNameOffset",
	[FIELD_NAME] = "gHotSpotVMStructEntryFieldNameOffset",
	[FIELD_IS_STATIC] = "gHotSpotVMStructEntryIsStaticOffset",
	[FIELD_OFFSET] = "gHotSpotVMStructEntryOffsetOffset",
	[FIELD_ADDRESS] = "gHotSpotVMStructEntryAddressOffset",
	[TYPES] = "gHotSpotVMTypes",
	[TYPE_STRIDE] = "gHotSpotVMTypeEntryArrayStride",
	[TYPE_NAME] = "gHotSpotVMTypeEntryTypeNameOffset",
	[TYPE_SIZE] = "gHotSpotVMTypeEntrySizeOffset",
	[STUB_DESCRIPTIONS] = "_ZN12StubCodeDesc5_listE",
};

enum { OPTIONAL = 0, V17 = 1, V21 = 2, V25 = 4, UP_TO_21 = V17 | V21, ALL = V17 | V21 | V25 };
enum { MOST_ENTRIES = 4096, LONGEST_NAME = 64 };

struct export
{
	const char *type;
	const char *field; /* empty for the size of the type */
	size_t member;
	unsigned versions; /* that must have it */
};

#define AT(member) offsetof(struct op_hotspot_layout, member)

static const struct export exports[] = {
	{ "Abstract_VM_Version", "_vm_major_version", AT(major_version), ALL },
	{ "CodeCache", "_heaps", AT(code_heaps), ALL },
	{ "AbstractInterpreter", "_code", AT(interpreter_code), ALL },
	{ "StubRoutines", "_call_stub_return_address", AT(call_stub_return), ALL },
	{ "JVMFlag", "flags", AT(flags), ALL },
	{ "JVMFlag", "numFlags", AT(flag_count), ALL },
	{ "JVMFlag", "_name", AT(flag_name), ALL },
	{ "JVMFlag", "_addr", AT(flag_address), ALL },
	{ "JVMFlag", "", AT(flag_size), ALL },
	{ "GrowableArrayBase", "_len", AT(array_length), ALL },
	{ "GrowableArray<int>", "_data", AT(array_data), ALL },
	{ "CodeHeap", "_memory", AT(heap_memory), ALL },
	{ "CodeHeap", "_segmap", AT(heap_segment_map), ALL },
	{ "CodeHeap", "_log2_segment_size", AT(heap_segment_bits), ALL },
	{ "VirtualSpace", "_low", AT(space_low), ALL },
	{ "VirtualSpace", "_high_boundary", AT(space_high_boundary), ALL },
	{ "HeapBlock::Header", "_used", AT(block_is_used), ALL },
	{ "HeapBlock", "", AT(block_size), ALL },
	{ "StubQueue", "_stub_buffer", AT(queue_buffer), ALL },
	{ "StubQueue", "_queue_end", AT(queue_end), ALL },
	{ "StubQueue", "_buffer_limit", AT(queue_limit), ALL },

	{ "PerfMemory", "_prologue", AT(counters), OPTIONAL },
	{ "PerfDataPrologue", "entry_offset", AT(counters_first), OPTIONAL },
	{ "PerfDataPrologue", "num_entries", AT(counters_count), OPTIONAL },
	{ "PerfDataEntry", "entry_length", AT(counter_length), OPTIONAL },
	{ "PerfDataEntry", "name_offset", AT(counter_name), OPTIONAL },
	{ "PerfDataEntry", "data_offset", AT(counter_value), OPTIONAL },

	{ "CodeBlob", "_name", AT(blob_name), ALL },
	{ "CodeBlob", "_size", AT(blob_size), ALL },
	{ "CodeBlob", "_frame_size", AT(blob_frame_words), ALL },
	{ "CodeBlob", "_code_begin", AT(blob_code_begin), UP_TO_21 },
	{ "CodeBlob", "_code_end", AT(blob_code_end), UP_TO_21 },
	{ "CodeBlob", "_code_offset", AT(blob_code_offset), V25 },
	{ "CodeBlob", "_data_offset", AT(blob_data_offset), V25 },
	{ "CodeBlob", "_mutable_data", AT(blob_mutable_data), V25 },
	{ "CodeBlob", "_mutable_data_size", AT(blob_mutable_size), V25 },
	{ "CodeBlob", "_relocation_size", AT(blob_relocation_size), V25 },

	{ "CompiledMethod", "_method", AT(nmethod_method), UP_TO_21 },
	{ "CompiledMethod", "_scopes_data_begin", AT(nmethod_scopes_begin), UP_TO_21 },
	{ "CompiledMethod", "_deopt_handler_begin", AT(nmethod_deopt_handler), UP_TO_21 },
	{ "CompiledMethod", "_deopt_mh_handler_begin", AT(nmethod_deopt_handle_handler), UP_TO_21 },
	{ "nmethod", "_method", AT(nmethod_method), V25 },
	{ "nmethod", "_deopt_handler_offset", AT(nmethod_deopt_handler), V25 },
	{ "nmethod", "_deopt_mh_handler_offset", AT(nmethod_deopt_handle_handler), V25 },
	{ "nmethod", "_compile_id", AT(nmethod_compile_id), ALL },
	{ "nmethod", "_orig_pc_offset", AT(nmethod_original_pc_offset), ALL },
	{ "nmethod", "_scopes_pcs_offset", AT(nmethod_pcs_offset), ALL },
	{ "nmethod", "_metadata_offset", AT(nmethod_metadata_offset), UP_TO_21 },
	{ "nmethod", "_dependencies_offset", AT(nmethod_dependencies_offset), UP_TO_21 },
	{ "nmethod", "_immutable_data", AT(nmethod_immutable_data), V25 },
	{ "nmethod", "_immutable_data_size", AT(nmethod_immutable_size), V25 },
	{ "nmethod", "_scopes_data_offset", AT(nmethod_scopes_offset), V25 },
	{ "PcDesc", "_pc_offset", AT(pc_desc_pc), ALL },
	{ "PcDesc", "_scope_decode_offset", AT(pc_desc_scope), ALL },
	{ "PcDesc", "", AT(pc_desc_size), ALL },

	{ "Method", "_constMethod", AT(method_constant_part), ALL },
	{ "ConstMethod", "", AT(constant_part_size), ALL },
	{ "ConstMethod", "_constMethod_size", AT(constant_part_words), ALL },
	{ "ConstMethod", "_constants", AT(constant_part_pool), ALL },
	{ "ConstMethod", "_flags", AT(constant_part_flags), V17 },
	{ "ConstMethod", "_flags._flags", AT(constant_part_flags), V21 | V25 },
	{ "ConstMethod", "_code_size", AT(constant_part_code_size), ALL },
	{ "ConstMethod", "_name_index", AT(constant_part_name), ALL },
	{ "ConstantPool", "", AT(pool_size), ALL },
	{ "ConstantPool", "_pool_holder", AT(pool_holder), ALL },
	{ "ConstantPool", "_cache", AT(pool_cache), ALL },
	{ "ConstantPool", "_source_file_name_index", AT(pool_source_file), ALL },
	{ "ConstantPoolCache", "_constant_pool", AT(cache_pool), ALL },
	{ "ConstantPoolCache", "", AT(cache_size), ALL },
	{ "ConstantPoolCacheEntry", "", AT(cache_entry_size), UP_TO_21 },
	{ "ConstantPoolCacheEntry", "_indices", AT(cache_entry_pool_index), UP_TO_21 },
	{ "ConstantPoolCache", "_resolved_method_entries", AT(cache_methods), V25 },
	{ "Array<ResolvedMethodEntry>", "_data", AT(cache_methods_data), V25 },
	{ "ResolvedMethodEntry", "", AT(cache_entry_size), V25 },
	{ "ResolvedMethodEntry", "_cpool_index", AT(cache_entry_pool_index), V25 },
	{ "Klass", "_name", AT(class_name), ALL },
	{ "Symbol", "_length", AT(symbol_length), ALL },
	{ "Symbol", "_body", AT(symbol_body), ALL },
};

bool op_hotspot_probe(const struct op_runtime_file *file, struct op_runtime *runtime)
{
	for (size_t i = 0; i < SYMBOL_COUNT; i++) {
		runtime->values[i] = op_runtime_symbol(file, symbols[i]).address;
		if (!runtime->values[i] && i != STUB_DESCRIPTIONS)
			return false;
	}
	return true;
}

struct reading {
	struct op_vm_memory *memory;
	struct op_hotspot_layout *layout;
	uint64_t values[SYMBOL_COUNT]; /* of the variables */
	bool is_found[OP_COUNT_OF(exports)];
};

static void take(struct reading *reading, const char *type, const char *field, uint64_t value)
{
	for (size_t i = 0; i < OP_COUNT_OF(exports); i++) {
		if (strcmp(exports[i].field, field) != 0 || strcmp(exports[i].type, type) != 0)
			continue;
		memcpy((char *)reading->layout + exports[i].member, &value, sizeof(value));
		reading->is_found[i] = true;
	}
}

static bool read_name(struct op_vm_memory *memory, uint64_t pointer, char name[LONGEST_NAME])
{
	op_vm_read_text(memory, op_vm_word(memory, pointer), name, LONGEST_NAME);
	return *name;
}

static void read_tables(struct reading *reading)
{
	struct op_vm_memory *memory = reading->memory;
	const uint64_t *values = reading->values;
	char type[LONGEST_NAME];
	char field[LONGEST_NAME];

	for (uint64_t i = 0; i < MOST_ENTRIES; i++) {
		uint64_t entry = values[FIELDS] + i * values[FIELD_STRIDE];

		if (!read_name(memory, entry + values[FIELD_TYPE_NAME], type) ||
		    !read_name(memory, entry + values[FIELD_NAME], field))
			break;

		bool is_static = op_vm_int(memory, entry + values[FIELD_IS_STATIC]);

		take(reading, type, field,
		     op_vm_word(memory, entry + values[is_static ? FIELD_ADDRESS : FIELD_OFFSET]));
	}
	for (uint64_t i = 0; i < MOST_ENTRIES; i++) {
		uint64_t entry = values[TYPES] + i * values[TYPE_STRIDE];

		if (!read_name(memory, entry + values[TYPE_NAME], type))
			break;
		take(reading, type, "", op_vm_word(memory, entry + values[TYPE_SIZE]));
	}
}

static bool read_flag(struct op_vm_memory *memory, const struct op_hotspot_layout *layout,
		      const char *wanted)
{
	uint64_t flags = op_vm_word(memory, layout->flags);
	uint64_t count = OP_MIN(op_vm_word(memory, layout->flag_count), MOST_ENTRIES);
	char name[LONGEST_NAME];

	for (uint64_t i = 0; i < count; i++) {
		uint64_t flag = flags + i * layout->flag_size;

		if (read_name(memory, flag + layout->flag_name, name) && strcmp(name, wanted) == 0)
			return op_vm_number(memory, op_vm_word(memory, flag + layout->flag_address),
					    1);
	}
	return false;
}

/* Returns 0 for a version that is not supported. */
static unsigned version_bit(unsigned version)
{
	switch (version) {
	case 17:
		return V17;
	case 21:
		return V21;
	case 25:
		return V25;
	default:
		return 0;
	}
}

static bool check_version(const struct reading *reading, struct op_runtime *runtime)
{
	unsigned version = reading->layout->version;
	unsigned bit = version_bit(version);

	if (!bit)
		op_runtime_refuse(runtime, "HotSpot %u", version);
	for (size_t i = 0; bit && i < OP_COUNT_OF(exports); i++) {
		if ((exports[i].versions & bit) && !reading->is_found[i])
			op_runtime_refuse(runtime, "a HotSpot that does not export %s %s",
					  exports[i].type, exports[i].field);
	}
	return !*runtime->problem;
}

bool op_hotspot_read_layout(struct op_vm_memory *memory, struct op_runtime *runtime,
			    struct op_hotspot_layout *layout)
{
	struct reading reading = { memory, .layout = layout };

	*layout = (struct op_hotspot_layout){ 0 };
	for (size_t i = 0; i < STUB_DESCRIPTIONS; i++)
		reading.values[i] = op_vm_word(memory, runtime->bias + runtime->values[i]);
	if (runtime->values[STUB_DESCRIPTIONS])
		layout->stub_descriptions = runtime->bias + runtime->values[STUB_DESCRIPTIONS];
	read_tables(&reading);
	layout->describes_all_instructions = read_flag(memory, layout, "DebugNonSafepoints");

	/*
	 * Read the version last and uncached. It is then 0 if the process ended while we were
	 * reading.
	 */
	op_vm_memory_open(memory);
	layout->version = (unsigned)op_vm_int(memory, layout->major_version);
	return layout->version && check_version(&reading, runtime);
}
