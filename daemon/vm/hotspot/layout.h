/*
 * The offsets, sizes and addresses that HotSpot exports in gHotSpotVMStructs and gHotSpotVMTypes.
 */
#ifndef DAEMON_VM_HOTSPOT_LAYOUT_H
#define DAEMON_VM_HOTSPOT_LAYOUT_H

#include "daemon/script/language.h"
#include "daemon/vm/memory.h"

/* A member that a version does not have is 0. */
struct op_hotspot_layout {
	/* The addresses of static variables. */
	uint64_t major_version;
	uint64_t code_heaps;
	uint64_t interpreter_code;
	uint64_t call_stub_return;
	uint64_t flags;
	uint64_t flag_count;
	uint64_t counters;
	uint64_t stub_descriptions; /* this one is from .symtab, and may be missing */

	uint64_t array_length;
	uint64_t array_data;
	uint64_t heap_memory;
	uint64_t heap_segment_map;
	uint64_t heap_segment_bits;
	uint64_t space_low;
	uint64_t space_high_boundary;
	uint64_t block_is_used;
	uint64_t block_size;
	uint64_t queue_buffer;
	uint64_t queue_end;
	uint64_t queue_limit;
	uint64_t flag_name;
	uint64_t flag_address;
	uint64_t flag_size;
	uint64_t counters_first;
	uint64_t counters_count;
	uint64_t counter_length;
	uint64_t counter_name;
	uint64_t counter_value;

	uint64_t blob_name;
	uint64_t blob_size;
	uint64_t blob_frame_words;
	uint64_t blob_code_begin; /* up to 21 */
	uint64_t blob_code_end;
	uint64_t blob_code_offset; /* from 25 */
	uint64_t blob_data_offset;
	uint64_t blob_mutable_data;
	uint64_t blob_mutable_size;
	uint64_t blob_relocation_size;

	uint64_t nmethod_method;
	uint64_t nmethod_compile_id;
	uint64_t nmethod_original_pc_offset;
	uint64_t nmethod_pcs_offset;
	uint64_t nmethod_deopt_handler; /* an address up to 21, and then an offset */
	uint64_t nmethod_deopt_handle_handler;
	uint64_t nmethod_scopes_begin; /* up to 21 */
	uint64_t nmethod_metadata_offset;
	uint64_t nmethod_dependencies_offset;
	uint64_t nmethod_immutable_data; /* from 25 */
	uint64_t nmethod_immutable_size;
	uint64_t nmethod_scopes_offset;
	uint64_t pc_desc_pc;
	uint64_t pc_desc_scope;
	uint64_t pc_desc_size;

	uint64_t method_constant_part;
	uint64_t constant_part_size;
	uint64_t constant_part_words;
	uint64_t constant_part_pool;
	uint64_t constant_part_flags;
	uint64_t constant_part_code_size;
	uint64_t constant_part_name;
	uint64_t pool_size;
	uint64_t pool_holder;
	uint64_t pool_cache;
	uint64_t pool_source_file;
	uint64_t cache_pool;
	uint64_t cache_size; /* up to 21, its entries follow it */
	uint64_t cache_methods; /* from 25 */
	uint64_t cache_methods_data;
	uint64_t cache_entry_size;
	uint64_t cache_entry_pool_index;
	uint64_t class_name;
	uint64_t symbol_length;
	uint64_t symbol_body;

	unsigned version;
	bool describes_all_instructions; /* -XX:+DebugNonSafepoints */
};

/* Returns whether the file is HotSpot, and records where its tables are. */
bool op_hotspot_probe(const struct op_runtime_file *file, struct op_runtime *runtime);

/* Returns false if the tables cannot be read. If that is permanent, it sets runtime->problem. */
bool op_hotspot_read_layout(struct op_vm_memory *memory, struct op_runtime *runtime,
			    struct op_hotspot_layout *layout);

#endif
